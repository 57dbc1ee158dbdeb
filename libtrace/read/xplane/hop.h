/*
 * Finding where the events of a line begin. Each says only where the next does, and a line can be
 * most of a file, so threads guess at a piece each, and the guesses are checked in order.
 */
#ifndef READ_XPLANE_HOP_H
#define READ_XPLANE_HOP_H

#include "base/xplane_tags.h"
#include "read/xplane/line.h"

/* Passes the events from `at` on that lie whole before `end` and begin before `limit`. */
static inline size_t hop_events(const char *bytes, size_t at, size_t limit, size_t end)
{
	while (at < limit && at + 3 <= end && bytes[at] == XLINE_EVENT) {
		size_t low = (unsigned char)bytes[at + 1];
		size_t high = (unsigned char)bytes[at + 2];
		size_t next = at + (low < 0x80 ? 2 + low : 3 + (low & 0x7F) + (high << 7));

		if ((low & high & 0x80) || next > end)
			break;
		at = next;
	}
	return at;
}

/* Adds stretches for the events at the front of `rest`, as far as they are plain, and passes them.
 */
int hop_long_line(struct stretches *stretches, struct extent *rest, const struct window *window,
		  struct trace *trace);

#endif
