/* Warns of launches and device work that lack each other, in bounded memory. */
#ifndef ANALYSIS_UNPAIRED_H
#define ANALYSIS_UNPAIRED_H

#include "base/sorter.h"
#include "trace/trace.h"

/* All zeros is empty. */
struct unpaired {
	struct sorter *sorter;
	bool has_nested_calls; /* then no launch has the id of its kernels */
};

/* The order of the events that share an id. */
enum pair_end {
	END_NESTED_CALL, /* see launch_is_nested_call() */
	END_CALL,
	END_KERNEL_LAUNCH,
	END_WORK,
};

/* The key is the rank as its process records it, the correlation id, and an enum pair_end. */
int unpaired_add(struct unpaired *unpaired, struct sort_key key, uint64_t offset,
		 struct error *error);
/* Once, after the last addition. */
int unpaired_report(struct unpaired *unpaired, struct trace *trace);
void unpaired_release(struct unpaired *unpaired);

#endif
