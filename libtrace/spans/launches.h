/* Pairs each device event with the launch that shares its correlation id, in bounded memory. */
#ifndef SPANS_LAUNCHES_H
#define SPANS_LAUNCHES_H

#include "trace/details.h"
#include "trace/trace.h"

/* One end of a pair. */
struct launch_end {
	wide_picos start;
	picos duration;
	uint32_t track; /* in trace->tracks */
	uint32_t lane;
};

/* All zeros is empty. */
struct launches {
	struct sorter *sorter;
	struct details details;
};

typedef int launch_visitor(void *context, const struct launch_end *launch,
			   const struct launch_end *work);

/* Whether an event could be one end of a pair. */
static inline bool launches_want(const struct event *event)
{
	return KIND_BIT(event->kind) & (KINDS_DEVICE | KIND_BIT(KIND_LAUNCH)) &&
	       !(event->flags & EVENT_UNTIMED);
}

/* Whether a runtime call of this name should have a kernel. */
bool launch_asks_for_kernels(struct text name);

/* Whether it takes its grid in threads, which Kineto then passes on as if they were blocks. */
static inline bool launch_counts_threads(struct text name)
{
	return text_starts(name, "hipExtModuleLaunchKernel") ||
	       text_starts(name, "hipHccModuleLaunchKernel");
}

/*
 * Whether a flow is one end of an arrow from a host's span to its device work, in a trace that has
 * no other link between the two: 1, 0 or -1. `details` is for scratch.
 */
int arrow_read(const struct event *flow, struct details *details, int64_t *id, bool *is_tail);

/* Not for work whose id is below that of every launch: it was queued before recording began. */
extern const struct cause cause_no_launch;

/* Takes such an event, once `launches->details` has been read for DETAIL_CORRELATION. */
int launches_add(struct launches *launches, const struct event *event, uint32_t lane);
/*
 * Once, after the last addition. Work without a launch is left out, and so is the reverse. Where an
 * id is used again, work has the latest launch before it.
 */
int launches_each_pair(struct launches *launches, launch_visitor *visit, void *context,
		       struct error *error);
void launches_release(struct launches *launches);

#endif
