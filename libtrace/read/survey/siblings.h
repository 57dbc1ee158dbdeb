/*
 * The files that a vendor's profiler writes for one run, known by their names: a set of CSV files
 * is one trace, and of several formats one is read.
 */
#ifndef READ_SURVEY_SIBLINGS_H
#define READ_SURVEY_SIBLINGS_H

#include "read/survey/look.h"

/*
 * Drops those that are not to be read, and gives each file of a set its `lead`, but the lead
 * itself. 1 if there is a set, 0 or -1.
 */
int siblings_choose(const struct looks *looks, struct arena *arena, struct error *error);

#endif
