/* Nesting, which a trace only implies by time, and the self time of kernels that nest. */
#ifndef SPANS_NESTING_H
#define SPANS_NESTING_H

#include "trace/cover.h"
#include "trace/details.h"

/* What self_times_add() wants to find in its `details`. */
#define DETAILS_CLOCK (DETAIL_BIT(DETAIL_CLOCK_START) | DETAIL_BIT(DETAIL_CLOCK_DURATION))

/* Kernels with EVENT_NESTS, in any order and in bounded memory. All zeros is empty. */
struct self_times {
	struct sorter *sorter;
};

/* With a NULL `tag` the kernel is not reported, but still takes its time from its parent. */
int self_times_add(struct self_times *times, const struct event *kernel,
		   const struct details *details, const uint32_t *tag);

typedef int self_time_visitor(void *context, uint32_t tag, picos self_time);

/* Reports each tagged kernel, on its device's clock. No self time is negative. */
int self_times_finish(struct self_times *times, self_time_visitor *visit, void *context,
		      struct error *error);
void self_times_release(struct self_times *times);

#endif
