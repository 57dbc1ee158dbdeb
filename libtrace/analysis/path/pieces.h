/* A step's critical path, with the host's legs split by what it was doing. */
#ifndef ANALYSIS_PATH_PIECES_H
#define ANALYSIS_PATH_PIECES_H

#include "analysis/path/builder.h"
#include "analysis/steps/host_activity.h"

/* As graph_walk(), but a host's leg comes in pieces, in order of time, each with the span that
 * names it. */
int pieces_walk(const struct builder *builder, struct host_activity *activity,
		const struct path_step *step, leg_visitor *visit, void *context);

#endif
