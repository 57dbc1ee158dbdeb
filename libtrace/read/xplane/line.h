/*
 * A plane's lines. A line's display name and id follow its events, so each is first hopped over,
 * which also divides it into stretches that threads can read.
 */
#ifndef READ_XPLANE_LINE_H
#define READ_XPLANE_LINE_H

#include "read/xplane/plane.h"

/* Whole fields of one line. */
struct stretch {
	uint64_t at;
	uint64_t end;
	struct track *track;
	int64_t timestamp_ns;
};

struct stretches {
	ARRAY(struct stretch) list;
};

/* Gives each line its track, and lists the stretches that can hold what the sink wants. */
int lines_divide(struct stretches *stretches, const struct plane *plane,
		 const struct plane_outline *outline, struct window *window, struct trace *trace,
		 const struct sink *sink);

/* It leaves out an empty one. */
int stretches_add(struct stretches *stretches, uint64_t at, uint64_t end, struct error *error);

#endif
