/* rocprof cuts "ts" and "dur" to whole microseconds, and has the true times in arguments. */
#ifndef READ_CHROME_ROCPROF_TIMES_H
#define READ_CHROME_ROCPROF_TIMES_H

#include "trace/trace.h"

/* For a span with MARK_ROCPROF, in order. It keeps the times that it has if they cannot be read. */
void rocprof_time_span(struct event *span, struct text args);
/* Moves the head of a flow into the work that begins in its microsecond. */
void rocprof_time_flow(struct event *flow);

#endif
