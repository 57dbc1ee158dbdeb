/* Warns of launches and device work that lack each other, in bounded memory. */
#ifndef ANALYSIS_UNPAIRED_H
#define ANALYSIS_UNPAIRED_H

#include "trace/trace.h"

/* All zeros is empty. */
struct unpaired {
	struct sorter *sorter;
};

/* Takes a launch or device work, with its correlation id. */
int unpaired_add(struct unpaired *unpaired, const struct event *event, int64_t id);
/* Once, after the last addition. */
int unpaired_report(struct unpaired *unpaired, struct trace *trace);
void unpaired_release(struct unpaired *unpaired);

#endif
