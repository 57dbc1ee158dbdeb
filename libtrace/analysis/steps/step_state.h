/* Step totals in a saved state. */
#ifndef ANALYSIS_STEPS_STEP_STATE_H
#define ANALYSIS_STEPS_STEP_STATE_H

#include "analysis/steps/step_totals.h"
#include "result/state.h"

void step_totals_save(struct step_totals *totals, struct buffer *out);
int step_totals_add_state(struct step_totals *totals, struct state_reader *reader);

#endif
