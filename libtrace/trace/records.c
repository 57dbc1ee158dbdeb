#include "trace/records.h"

static const char *const names[COLLECTIVES] = {
	[COLLECTIVE_UNKNOWN] = "",
	[COLLECTIVE_REDUCE_SCATTER] = "reducescatter",
	[COLLECTIVE_ALL_REDUCE] = "allreduce",
	[COLLECTIVE_ALL_GATHER] = "allgather",
	[COLLECTIVE_ALL_TO_ALL] = "alltoall",
	[COLLECTIVE_BROADCAST] = "broadcast",
	[COLLECTIVE_PERMUTE] = "permute",
	[COLLECTIVE_SEND_RECV] = "sendrecv",
	[COLLECTIVE_BARRIER] = "barrier",
	[COLLECTIVE_GATHER] = "gather",
	[COLLECTIVE_SCATTER] = "scatter",
	[COLLECTIVE_REDUCE] = "reduce",
};

struct text collective_name(enum collective collective)
{
	return text_of(names[collective]);
}

enum collective collective_named(struct text name)
{
	char letters[128];
	struct text plain = { letters, 0 };

	/* What follows a parenthesis is the types of a kernel's parameters. */
	for (size_t i = 0; i < name.size && plain.size < sizeof(letters) &&
			   (name.data[i] != '(' || text_starts(text_from(name, i), "(anonymous"));
	     i++)
		if ((name.data[i] | 0x20) >= 'a' && (name.data[i] | 0x20) <= 'z')
			letters[plain.size++] = (char)(name.data[i] | 0x20);
	for (enum collective collective = COLLECTIVE_UNKNOWN + 1; collective < COLLECTIVES;
	     collective++)
		if (text_find(plain, names[collective]))
			return collective;
	return text_find(plain, "send") || text_find(plain, "recv") ? COLLECTIVE_SEND_RECV
								    : COLLECTIVE_UNKNOWN;
}
