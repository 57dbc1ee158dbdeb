/*
 * Perfetto needs the slices of a track to nest. Lanes are extra tracks for those that do not: each
 * slice gets the first lane where it nests or follows. Any order of events, in bounded memory.
 */
#ifndef WRITE_LANES_H
#define WRITE_LANES_H

#include "trace/trace.h"

#define LANES_LIMIT 4096 /* for one track */

/* Overlap is judged on the whole nanoseconds that Perfetto will see. */
enum lanes_rule {
	LANES_NONE,
	LANES_JSON,   /* it rounds the start and the duration, and confuses some tracks */
	LANES_NATIVE, /* we round the start and the end */
};

/* A slice's extent, in nanoseconds. */
struct extent {
	wide_picos start;
	int64_t length;
};

/* Where an event goes. All zeros is its own track. */
struct seat {
	uint32_t lane;
	/* For a flow event: whether it binds to a slice, whose lane it then has, and to which. */
	bool is_bound;
	struct extent slice;
};

struct lanes;

/* NULL if memory is short. */
struct lanes *lanes_new(enum lanes_rule rule, struct error *error);
void lanes_free(struct lanes *lanes);

/* Add every event of one pass, assign, then take a seat for each of them in the same order. */
int lanes_add(struct lanes *lanes, const struct event *event);
int lanes_assign(struct lanes *lanes);
int lanes_next(struct lanes *lanes, struct seat *seat);

struct extent lanes_extent(enum lanes_rule rule, wide_picos start, picos duration);

#endif
