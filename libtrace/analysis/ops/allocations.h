/* [memory] events, to ask how much was allocated, less freed, over a stretch of time. */
#ifndef ANALYSIS_ALLOCATIONS_H
#define ANALYSIS_ALLOCATIONS_H

#include "spans/store.h"

struct net_bytes {
	wide_picos host;
	wide_picos device;
};

struct allocation {
	wide_picos time;
	struct net_bytes bytes; /* once sealed, the sum up to and including this one */
	int64_t rank;
};

/* All zeros is empty. */
struct allocations {
	ARRAY(struct allocation) events;
};

/* From a span with FACTS_MEMORY. */
struct allocation allocation_of(const struct store *store, const struct span *span);
/* After the last is added, and before the first question. */
int allocations_seal(struct allocations *allocations, struct bulk bulk);
void allocations_release(struct allocations *allocations);

/* As in PyTorch, both ends are included, and every thread of the rank counts. */
struct net_bytes allocations_between(const struct allocations *allocations, int64_t rank,
				     wide_picos start, wide_picos end);

#endif
