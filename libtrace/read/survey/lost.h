/* Traces that a folder should hold, and does not. */
#ifndef READ_SURVEY_LOST_H
#define READ_SURVEY_LOST_H

#include "read/survey/look.h"

/* Of the files that are no traces, expects those that were meant to be, and drops the rest. */
int lost_find_broken(const struct looks *looks, struct error *error);
/* Remarks on `top` if the traces are of several ranks, but not of all that their job had. */
int lost_find_ranks(const struct looks *looks, struct entry *top, struct arena *arena,
		    struct error *error);

#endif
