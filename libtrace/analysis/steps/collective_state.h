/* Collectives in a saved state. */
#ifndef ANALYSIS_STEPS_COLLECTIVE_STATE_H
#define ANALYSIS_STEPS_COLLECTIVE_STATE_H

#include "analysis/steps/collectives.h"
#include "result/state.h"

void collectives_save(struct buffer *out, const struct collectives *collectives);
int collectives_add_state(struct collectives *collectives, struct state_reader *reader);

#endif
