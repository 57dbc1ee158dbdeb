/* Finding the traces of a folder whose events are those of other traces in it. */
#ifndef READ_SURVEY_COPIES_H
#define READ_SURVEY_COPIES_H

#include "read/survey/look.h"

/* Whether anything short of their events leaves it open. 1, 0 or -1. */
int copies_are_possible(const struct looks *looks, struct error *error);

/* Once the traces have been read: drops those that have the very same spans as another. */
int copies_drop_twins(const struct looks *looks, struct arena *arena, struct error *error);

/* That one trace holds some of another's samples. */
struct overlap {
	struct look *sampled;
	struct look *holder;
	uint64_t samples; /* as bits */
	bool is_same_rank;
};

struct overlaps {
	ARRAY(struct overlap) list;
};

/* Fewer different spans than this could agree by chance, as in traces written by a script. */
#define SAMPLES_SURE 12

/* Drops the traces that others hold: merges before their sources, parts before the whole. */
int copies_drop_held(struct overlaps *overlaps, struct arena *arena, struct error *error);

/* For qsort() on pointers to looks: the likelier copy comes first. */
int copies_compare_suspicion(const void *left, const void *right);
/* The traces that were read to their end, with the likeliest copies first. */
int copies_sort_traces(struct looks *sorted, const struct looks *looks, struct error *error);

#endif
