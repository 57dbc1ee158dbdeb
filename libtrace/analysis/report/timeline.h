/* How full each device is over time, coarsely enough to draw. */
#ifndef ANALYSIS_TIMELINE_H
#define ANALYSIS_TIMELINE_H

#include "analysis/steps/device_work.h"
#include "result/table.h"

/* All zeros is empty. */
struct timeline {
	struct mltrace_table *table; /* one row for each of the first devices; not finished */
	wide_picos origin;           /* the first row's start, in Unix time if that is known */
};

int device_timeline_add(struct timeline *timeline, const struct device_work *work);

#endif
