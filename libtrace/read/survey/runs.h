/*
 * A profiler writes each run of a job into the folder that it is given, beside the runs before.
 * A run is over when one rank or host falls silent, and another process then takes its place.
 */
#ifndef READ_SURVEY_RUNS_H
#define READ_SURVEY_RUNS_H

#include "read/survey/look.h"

/* From a glance at each trace. 1, 0 or -1. */
int runs_are_possible(const struct looks *looks, struct error *error);
/* Once the traces have been read. */
int runs_drop_older(const struct looks *looks, struct arena *arena, struct error *error);

#endif
