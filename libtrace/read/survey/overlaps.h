/*
 * Which traces hold which others' samples. A span that has a sample's name and duration votes for
 * the shift between the two clocks; a copy has one shift for all of them, whoever wrote it.
 */
#ifndef READ_SURVEY_OVERLAPS_H
#define READ_SURVEY_OVERLAPS_H

#include "base/map.h"
#include "read/survey/copies.h"

/* All zeros is empty. */
struct overlap_search {
	struct looks sampled;
	struct map last_by_hash; /* index into `wanted`, plus 1 */
	ARRAY(struct wanted) wanted;
	struct overlaps found;
};

/* From traces that have been read. */
int overlaps_begin(struct overlap_search *search, const struct looks *looks, struct error *error);
/* Reads one of them again, and adds to `found`. */
int overlaps_search(struct overlap_search *search, struct look *holder, struct mltrace *session,
		    const struct found *file);
void overlaps_release(struct overlap_search *search);

#endif
