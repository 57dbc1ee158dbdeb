/*
 * Collectives, matched across ranks. All members leave one together, so the shortest stay is the
 * transfer, its rank came last, and the others' excess is waiting. That needs no common clock.
 *
 * A series is the collectives of one name and process group in one step, in order of launch. Its
 * length is part of its key, so a rank that lacks one of them is never matched one place off.
 */
#ifndef ANALYSIS_COLLECTIVES_H
#define ANALYSIS_COLLECTIVES_H

#include "analysis/steps/device_work.h"

struct member_id {
	int64_t rank;
	int64_t device; /* or NO_NUMBER */
};

/* One collective, over the members so far. */
struct meeting {
	wide_picos total;
	picos shortest;
	struct member_id last; /* whose stay that was; of several, the lowest */
};

struct series {
	size_t first; /* its meetings */
	size_t count;
};

/* One member's part in a series. */
struct attendance {
	struct member_id member;
	uint32_t series;
	wide_picos total;
};

/* All zeros is empty. */
struct collectives {
	struct names keys; /* of the series; the same on every machine */
	ARRAY(struct series) series;
	ARRAY(struct meeting) meetings;
	ARRAY(struct attendance) attendances;
};

struct straggler {
	struct member_id member;
	uint64_t matched;
	uint64_t unmatched;
	uint64_t last_count;
	wide_picos total; /* these three are over the matched */
	wide_picos transfer;
	wide_picos caused_wait;
};

/* By rank, then device. */
struct stragglers {
	ARRAY(struct straggler) members;
};

int collectives_add(struct collectives *collectives, const struct device_work *work);
/* Finds or adds a series, and merges `count` meetings into it. */
int collectives_merge_series(struct collectives *collectives, struct text key,
			     const struct meeting *meetings, size_t count, uint32_t *series,
			     struct error *error);
void collectives_release(struct collectives *collectives);

/* Sorts the attendances, and fills an empty list. The caller releases it even if this fails. */
int collectives_judge(struct collectives *collectives, struct stragglers *result,
		      struct error *error);
/* The member that the others wait for most, or NULL if none waits. */
const struct straggler *stragglers_worst(const struct stragglers *stragglers);

#endif
