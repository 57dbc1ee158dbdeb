/* Spots events that a producer wrote twice, if the copies are near each other in the file. */
#ifndef TRACE_REPEATS_H
#define TRACE_REPEATS_H

#include "trace/event.h"

/* All zeros to begin with. */
struct repeats {
	uint64_t recent[512];
};

/* Warns if the event is a span or the start of a flow that it has just seen. */
void repeats_watch(struct repeats *repeats, const struct event *event);

#endif
