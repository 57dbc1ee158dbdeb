/* Kernel totals in a saved state. */
#ifndef ANALYSIS_KERNEL_STATE_H
#define ANALYSIS_KERNEL_STATE_H

#include "analysis/kernels/kernel_totals.h"

/* Adds every input, trace or saved state, and makes a state if the session keeps them. */
int kernel_totals_gather(struct kernel_totals *totals, struct mltrace *session);

#endif
