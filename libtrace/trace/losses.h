/* What a trace is known to lack. Every copy says so too, in lines of text that readers know. */
#ifndef TRACE_LOSSES_H
#define TRACE_LOSSES_H

#include "trace/trace.h"

/* The top-level list that has them in JSON. In an XPlane they are among its warnings. */
#define LOSSES_KEY "mltraceLosses"

enum loss {
	LOSS_DROPPED_EVENTS,
	LOSS_THINNED_EVENTS,
	LOSS_THINNED_FRAMES,
	LOSS_COUNT,
};

#define LOSS_BIT(loss) (1U << (loss))

struct text loss_line(enum loss loss);

/* Whether a line is one of those. If so, the trace gets its warning. */
bool loss_note(struct trace *trace, struct text line);

/* The LOSS_BIT()s that the trace has had warnings of. */
unsigned losses_of(const struct trace *trace);

/* Appends a comma and LOSSES_KEY with its list, unless there are none. */
void losses_add_member(struct buffer *json, unsigned losses);
/* Appends them to an XSpace, as its warnings. */
void losses_add_warnings(struct buffer *space, unsigned losses);

#endif
