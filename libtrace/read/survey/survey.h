/*
 * Settles which files of the inputs are read, before any question reads them, so that each thing
 * that ran counts once. A glance at each is enough for the folders that profilers write. Only
 * where that leaves a doubt are the traces read through.
 */
#ifndef READ_SURVEY_SURVEY_H
#define READ_SURVEY_SURVEY_H

#include "base/map.h"
#include "read/survey/look.h"

/* All zeros is empty. */
struct survey {
	struct looks looks; /* it owns them */
	struct arena arena; /* for remarks */
	struct spool parts; /* of sets, unless they are plain files */
	struct map ranks;   /* that a trace records */
	int64_t rank_ceiling;
};

/*
 * Lists the first input, and as many after it as can be opened without waiting. Each file then has
 * its look, and those that are not to be read are dropped.
 */
int survey_inputs(struct survey *survey, struct mltrace *session, struct input *inputs,
		  size_t count);
/* The first rank from `least` on that no trace records. */
int64_t survey_spare_rank(const struct survey *survey, int64_t least, const struct look *look);
void survey_release(struct survey *survey);

#endif
