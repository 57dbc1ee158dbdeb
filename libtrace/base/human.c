#include "base/human.h"

#include "base/array.h"

struct unit {
	const char *name;
	int64_t size;
};

static void add_scaled(struct buffer *out, wide_picos amount, const struct unit *units,
		       size_t count)
{
	wide_picos magnitude = amount < 0 ? -amount : amount;
	wide_picos hundredths = magnitude * 100;
	size_t at = 0;

	/* Rounding comes first, so that 999,999 ns is "1.00 ms" and not "1000.00 us". */
	while (at + 1 < count &&
	       hundredths * units[at].size >= (wide_picos)100 * units[at + 1].size) {
		at++;
		hundredths = (magnitude * 100 + units[at].size / 2) / units[at].size;
	}
	if (amount < 0)
		buffer_add_byte(out, '-');
	buffer_add_u64(out, (uint64_t)(hundredths / 100));
	if (at) {
		int fraction = (int)(hundredths % 100);

		buffer_add_byte(out, '.');
		buffer_add_byte(out, (char)('0' + fraction / 10));
		buffer_add_byte(out, (char)('0' + fraction % 10));
	}
	buffer_add_byte(out, ' ');
	buffer_add_string(out, units[at].name);
}

void human_time(struct buffer *out, wide_picos time)
{
	static const struct unit units[] = {
		{ "ns", 1 }, { "us", 1000 }, { "ms", 1000000 }, { "s", 1000000000 }
	};

	add_scaled(out, picos_round_ns(time), units, COUNT_OF(units));
}

void human_time_like_pytorch(struct buffer *out, wide_picos time)
{
	double us = (double)picos_round_ns(time) / 1e3;

	if (us >= 1e6)
		buffer_printf(out, "%.3fs", us / 1e6);
	else if (us >= 1e3)
		buffer_printf(out, "%.3fms", us / 1e3);
	else
		buffer_printf(out, "%.3fus", us);
}

void human_bytes(struct buffer *out, int64_t bytes)
{
	static const struct unit units[] = { { "B", 1 },           { "KiB", 1LL << 10 },
					     { "MiB", 1LL << 20 }, { "GiB", 1LL << 30 },
					     { "TiB", 1LL << 40 }, { "PiB", 1LL << 50 } };

	add_scaled(out, bytes, units, COUNT_OF(units));
}

void human_count(struct buffer *out, int64_t count)
{
	uint64_t rest = count < 0 ? -(uint64_t)count : (uint64_t)count;
	char text[32];
	size_t first = sizeof(text);

	do {
		if ((sizeof(text) - first) % 4 == 3)
			text[--first] = ',';
		text[--first] = (char)('0' + rest % 10);
		rest /= 10;
	} while (rest);
	if (count < 0)
		text[--first] = '-';
	buffer_add(out, text + first, sizeof(text) - first);
}
