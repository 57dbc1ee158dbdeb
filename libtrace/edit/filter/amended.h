/*
 * A record with what the rest of its trace says of it, such as its true times or its op. A copy
 * that leaves some of that rest out cannot count on its readers to find the same.
 */
#ifndef EDIT_FILTER_AMENDED_H
#define EDIT_FILTER_AMENDED_H

#include "trace/trace.h"

static inline bool event_is_amended(const struct event *event)
{
	return event->flags & (EVENT_RETIMED | EVENT_GRID_IN_THREADS);
}

/* Appends one Chrome record of the event. `is_end` says that it is the E of a pair. */
void amended_json(struct buffer *out, const struct event *event, struct text record, bool is_end);
/*
 * Appends an XEvent, as a field of its line. `amendment` may be NULL. Unless `op` is empty it
 * becomes a stat, whose name amended_add_op_key() gives to the plane.
 */
void amended_xevent(struct buffer *out, struct text payload, const struct amendment *amendment,
		    struct text op);
void amended_add_op_key(struct buffer *plane);

#endif
