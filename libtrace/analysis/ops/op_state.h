/* Operator totals in a saved state. */
#ifndef ANALYSIS_OP_STATE_H
#define ANALYSIS_OP_STATE_H

#include "analysis/ops/op_totals.h"

/* Adds every input, trace or saved state, and makes a state if the session keeps them. */
int op_totals_gather(struct op_totals *totals, struct mltrace *session);

#endif
