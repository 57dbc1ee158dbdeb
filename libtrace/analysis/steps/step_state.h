/* Step totals in a saved state. */
#ifndef ANALYSIS_STEP_STATE_H
#define ANALYSIS_STEP_STATE_H

#include "analysis/steps/step_totals.h"

/* How many of the longest gaps are listed, or saved, unless the user says. */
#define GAPS_DEFAULT 10

/*
 * Adds every input, trace or saved state. If the session keeps states it makes one, and first
 * widens the settings, so that the state serves every view. `step_marker` is that of the settings
 * as it was typed, or NULL.
 */
int step_totals_gather(struct step_totals *totals, const char *step_marker,
		       struct mltrace *session);

#endif
