/* Spots events that a producer wrote twice, if the copies are near each other in the file. */
#ifndef SPANS_REPEATS_H
#define SPANS_REPEATS_H

#include "spans/rows.h"

/* A hash of an event, and the place of its span among some rows. */
struct print {
	uint64_t hash;
	size_t span;
};

/* All zeros to begin with. */
struct repeats {
	uint64_t recent[512];
	uint64_t count;
	uint64_t first_offset;
	char first_name[300];
};

/* Nested scopes can be alike, and on a coarse clock so can spans of no length. */
static inline bool repeats_can_tell(const struct event *event)
{
	return !(event->flags & EVENT_UNTIMED) && event->kind != KIND_DERIVED &&
	       (event->duration || event->phase == 's');
}

uint64_t repeats_print(const struct event *event);
void repeats_watch(struct repeats *repeats, const struct rows *rows, const struct print *prints,
		   size_t count);
/* Warns, once the pass is over. */
void repeats_report(const struct repeats *repeats, struct trace *trace);

#endif
