/*
 * A record as the audit has put it right. A copy that leaves events out may lack the ones that
 * showed the fault, so it cannot leave the repair to its readers.
 */
#ifndef WRITE_FILTER_AMENDED_H
#define WRITE_FILTER_AMENDED_H

#include "model/trace.h"

static inline bool event_is_amended(const struct event *event)
{
	return event->flags & (EVENT_RETIMED | EVENT_GRID_IN_THREADS);
}

/* Appends one Chrome record of the event. `is_end` says that it is the E of a pair. */
void amended_json(struct buffer *out, const struct event *event, struct text record, bool is_end);
/* Appends an XEvent, as a field of its line. */
void amended_xevent(struct buffer *out, struct text payload, const struct amendment *amendment);

#endif
