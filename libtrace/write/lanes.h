/*
 * Perfetto needs the slices of a track to nest. Lanes are extra tracks for those that do not: each
 * slice gets the first lane where it nests or follows. Any order of events, in bounded memory.
 */
#ifndef WRITE_LANES_H
#define WRITE_LANES_H

#include "spans/span.h"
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
	uint64_t offset;
	uint32_t track;
	uint32_t lane;
	/* A flow event has the lane of the slice that it binds to. LANES_NATIVE also says which. */
	bool is_bound;
	struct extent slice;
};

struct lanes;

/* NULL is a failure. If events come track by track and in order of time, they need no sorting. */
struct lanes *lanes_new(enum lanes_rule rule, struct trace *trace, bool expects_order);
void lanes_free(struct lanes *lanes);

/* `binds_next` is FACT_BINDS_NEXT. */
int lanes_add(struct lanes *lanes, const struct span *span, bool binds_next);
/* After the last addition, and before the rest. 1 if they did not come in the order that was
 * expected. */
int lanes_assign(struct lanes *lanes);

/*
 * The seat of the event at an offset. Any thread may ask, and `lanes` may be NULL. `hint` starts as
 * 0, and spares the search for events that come in order.
 */
const struct seat *lanes_seat(const struct lanes *lanes, uint64_t offset, size_t *hint);
/* Those that are not all zeros, by offset. */
const struct seat *lanes_seats(const struct lanes *lanes, size_t *count);

struct extent lanes_extent(enum lanes_rule rule, wide_picos start, picos duration);

#endif
