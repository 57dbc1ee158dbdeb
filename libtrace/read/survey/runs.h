/*
 * A profiler writes each run of a job into the folder that it is given, beside the runs before.
 * A run is over when all its processes fall silent, and others then take their ranks or hosts.
 */
#ifndef READ_SURVEY_RUNS_H
#define READ_SURVEY_RUNS_H

#include "read/survey/look.h"

/* From a glance at each trace. 1, 0 or -1. */
int runs_are_possible(const struct looks *looks, struct error *error);
/* Once the traces have been read. `has_older_folders` is as in struct listing. */
int runs_drop_older(const struct looks *looks, bool has_older_folders, struct arena *arena,
		    struct error *error);

#endif
