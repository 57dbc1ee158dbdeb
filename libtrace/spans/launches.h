/* Pairs each device event with the launch that shares its correlation id, in bounded memory. */
#ifndef SPANS_LAUNCHES_H
#define SPANS_LAUNCHES_H

#include "trace/facts.h"
#include "trace/trace.h"

/* One end of a pair. */
struct launch_end {
	wide_picos start;
	picos duration;
	uint32_t track; /* in trace->tracks */
	uint32_t lane;
};

/* A launch or some device work, with what joins the two. */
struct launch_note {
	struct launch_end end;
	int64_t id;
	uint32_t rank;
	bool is_work;
};

/* All zeros is empty. */
struct launches {
	struct sorter *sorter;
};

typedef int launch_visitor(void *context, const struct launch_end *launch,
			   const struct launch_end *work);

/* Whether a runtime call of this name should have a kernel. */
bool launch_asks_for_kernels(struct text name);

/* Whether it takes its grid in threads, which Kineto then passes on as if they were blocks. */
static inline bool launch_counts_threads(struct text name)
{
	return text_starts(name, "hipExtModuleLaunchKernel") ||
	       text_starts(name, "hipHccModuleLaunchKernel");
}

/* With HSA traced too, ROCm's work has the id of such a call, and its launch lies around that. */
static inline bool launch_is_nested_call(struct text name)
{
	return text_starts(name, "hsa_");
}

/* Not for work whose id is below that of every launch: it was queued before recording began. */
extern const struct cause cause_no_launch;

/* On any thread: 1 if an event is one end of a pair, 0 or -1. */
int launch_note_of(struct launch_note *note, const struct event *event, uint32_t lane);
int launches_add(struct launches *launches, const struct launch_note *note, struct error *error);
/*
 * Once, after the last addition. Work without a launch is left out, and so is the reverse. Where an
 * id is used again, work has the latest launch before it.
 */
int launches_each_pair(struct launches *launches, launch_visitor *visit, void *context,
		       struct error *error);
void launches_release(struct launches *launches);

#endif
