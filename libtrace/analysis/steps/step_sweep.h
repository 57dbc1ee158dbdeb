/* One walk along each device's work, which measures its unions and explains its gaps. */
#ifndef ANALYSIS_STEP_SWEEP_H
#define ANALYSIS_STEP_SWEEP_H

#include "analysis/steps/step_totals.h"

/* Adds the rows, gaps and host waits of one trace. */
int step_sweep(struct step_totals *totals, const struct device_work *work);

#endif
