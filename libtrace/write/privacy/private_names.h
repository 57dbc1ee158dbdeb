/* The names of the users and hosts that a trace gives away, and where they occur in text. */
#ifndef WRITE_PRIVACY_PRIVATE_NAMES_H
#define WRITE_PRIVACY_PRIVATE_NAMES_H

#include "trace/trace.h"

#define PRIVATE_NAME_MAX 255

/* Set `error`, and zero the rest. */
struct private_names {
	struct error *error;
	struct names values; /* whole, of keys that are private */
	struct names names;  /* to look for in any text; all but the short ones in lower case */
	bool has_initial[256];
	bool has_size[PRIVATE_NAME_MAX + 1];
	size_t longest;
};

void private_names_release(struct private_names *names);

/* Whether a key's value says who ran the job, or where. */
bool key_is_private(struct text key);

/* A pass that learns them all. It also names the tracks, and another pass may follow it. */
int private_names_learn(struct private_names *names, struct trace *trace);

/* Whether a name can begin or end between two bytes. */
bool private_name_has_edge(char before, char after);

/*
 * The size of the longest name at `at`, or 0. `is_code` says that the text is a key or a function's
 * name, where a short word such as "mm" is surely no user's.
 */
size_t private_name_at(const struct private_names *names, struct text text, size_t at,
		       bool is_code);

#endif
