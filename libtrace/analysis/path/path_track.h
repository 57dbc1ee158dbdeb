/* The critical path as slices, for a viewer. */
#ifndef ANALYSIS_PATH_PATH_TRACK_H
#define ANALYSIS_PATH_PATH_TRACK_H

#include "spans/derived.h"

/* Adds a track to the process that runs each rank's steps. It leaves the trace ready for another
 * pass. */
int path_track_load(struct derived *derived, struct trace *trace);

#endif
