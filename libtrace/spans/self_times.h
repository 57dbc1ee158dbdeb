/* The self time of kernels that nest. */
#ifndef SPANS_SELF_TIMES_H
#define SPANS_SELF_TIMES_H

#include "spans/span.h"

/* Kernels with EVENT_NESTS, in any order and in bounded memory. All zeros is empty. */
struct self_times {
	struct sorter *sorter;
};

/* It needs FACTS_CLOCK. With a NULL `tag` the kernel is not reported, but still takes its time from
 * its parent. */
int self_times_add(struct self_times *times, const int64_t *facts, const struct span *kernel,
		   const uint32_t *tag, struct error *error);

typedef int self_time_visitor(void *context, uint32_t tag, picos self_time);

/* Reports each tagged kernel, on its device's clock. No self time is negative. */
int self_times_finish(struct self_times *times, self_time_visitor *visit, void *context,
		      struct error *error);
void self_times_release(struct self_times *times);

#endif
