/*
 * Collectives, matched across ranks. All members finish one together, so the member that spent the
 * least time in it waited for nobody: that time is the transfer, and the others' extra is waiting.
 */
#ifndef ANALYSIS_STEPS_COLLECTIVES_H
#define ANALYSIS_STEPS_COLLECTIVES_H

#include "analysis/steps/device_work.h"

struct member_id {
	int64_t rank;
	int64_t device; /* or NO_NUMBER */
};

int member_compare(const struct member_id *a, const struct member_id *b);

/* The earliest and the latest of some moments, each on its own member's clock. */
struct spread {
	wide_picos earliest;
	wide_picos latest;
};

/* One collective, over the members so far. */
struct meeting {
	wide_picos total;
	struct spread starts;
	struct spread ends;
	picos shortest;
	struct member_id last; /* whose stay that was; of several, the lowest */
	bool is_selected;
};

struct series {
	size_t first; /* its meetings */
	size_t count;
	bool lacks_group; /* the trace does not name it */
};

/* One member's part in a series. */
struct attendance {
	struct member_id member;
	uint32_t series;
	bool opens_recording; /* it begins with the member's first collective */
	picos first_stay;
	wide_picos
		recorded; /* for how long the member had been when that stay ended; 0 if unknown */
	wide_picos total;
};

/* A stay that the selection leaves out, unless it takes another member's. */
struct absence {
	struct member_id member;
	uint32_t series;
	uint32_t place;
	picos duration;
};

/* All zeros is empty. */
struct matching {
	struct names keys; /* of the series; the same on every machine */
	ARRAY(struct series) series;
	ARRAY(struct meeting) meetings;
	ARRAY(struct attendance) attendances;
	ARRAY(struct absence) absences;
};

/* All zeros is empty. Sizes tell collectives apart only if every input records them. */
struct collectives {
	struct matching by_size;
	struct matching by_order;
	bool lacks_sizes;
	int64_t world_size; /* the largest that an input records, or 0 */
};

#define NO_SERIES UINT32_MAX

/* Where one stay went. A send or a receive is in no series. */
struct placement {
	uint32_t span;
	struct turn {
		uint32_t series;
		uint32_t place;
	} by_size, by_order;
	bool is_selected;
};

struct placements {
	ARRAY(struct placement) list;
};

void collectives_add_needs(struct needs *needs);
/* `placements` may be NULL; else the trace's stays are appended to it. */
int collectives_add(struct collectives *collectives, const struct device_work *work,
		    struct placements *placements);
void collectives_release(struct collectives *collectives);

/* The matching that counts, once every input is in. */
static inline struct matching *collectives_matching(struct collectives *collectives)
{
	return collectives->lacks_sizes ? &collectives->by_order : &collectives->by_size;
}

/*
 * Sorts the attendances by member, and counts each series' members: 0 if one came twice, so that
 * the inputs are not one job. The caller frees the result, which is NULL if memory is short.
 */
uint32_t *matching_count_members(struct matching *matching);

/* Finds or adds a series, and merges `series.count` meetings into it. */
int matching_merge_series(struct matching *matching, struct text key, struct series series,
			  const struct meeting *meetings, uint32_t *number, struct error *error);

#endif
