/* Who waits for whom, once every member's collectives are in. */
#ifndef ANALYSIS_STEPS_STRAGGLERS_H
#define ANALYSIS_STEPS_STRAGGLERS_H

#include "analysis/steps/collectives.h"

struct straggler {
	struct member_id member;
	uint64_t matched;
	uint64_t unmatched;
	uint64_t last_count;
	wide_picos total; /* these three are over the matched */
	wide_picos transfer;
	wide_picos caused_wait;
};

struct stragglers {
	ARRAY(struct straggler) members; /* by rank, then device */
	size_t ranks;                    /* that have collectives, selected or not */
	wide_picos blamed;               /* the sum of their `caused_wait` */
	wide_picos excused;              /* waiting for a member whose recording began late */
	/* The part of `blamed` in collectives of no known group that do not end together. */
	wide_picos doubted;
};

/* Sorts the attendances, and fills an empty list. The caller releases it even if this fails. */
int stragglers_find(struct stragglers *result, struct collectives *collectives,
		    struct error *error);
/* The member that the others wait for most, or NULL if none waits. */
const struct straggler *stragglers_worst(const struct stragglers *stragglers);

/* Warns of what the inputs lack for the answer to be sure. */
int stragglers_warn(struct collectives *collectives, struct mltrace *session);

#endif
