/* A first look at all the traces of a merge: where each goes on the one clock. */
#ifndef EDIT_MERGE_MERGE_PLAN_H
#define EDIT_MERGE_MERGE_PLAN_H

#include "base/map.h"
#include "write/period.h"

struct merge_input {
	const char *path;
	int64_t rank;
	bool has_unix_time;
	struct period period; /* on its own clock */
	wide_picos shift;     /* from that to the output's */
};

/* All zeros is empty. */
struct merge_plan {
	ARRAY(struct merge_input) inputs;
	int64_t base_ns; /* the Unix time of the output's zero, or NO_NUMBER */
	bool has_device_work;

	struct mltrace *session;
	struct arena paths;
	struct map offsets; /* by rank, in nanoseconds */
	struct map ranks;   /* each with the place of its first input, plus 1 */
	size_t unranked;    /* inputs that record no rank */
};

/* One round over the traces, with warnings of what looks wrong. Release the plan in any case. */
int merge_plan_make(struct merge_plan *plan, struct mltrace *session, const char *offsets);
void merge_plan_release(struct merge_plan *plan);

#endif
