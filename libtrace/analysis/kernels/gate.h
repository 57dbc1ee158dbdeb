/* The verdict of --max-regression. */
#ifndef ANALYSIS_KERNELS_GATE_H
#define ANALYSIS_KERNELS_GATE_H

#include <mltrace/diff.h>

#include "analysis/kernels/comparison.h"

/* The rest are those of enum step_measure, from MEASURE_STEP on. */
enum {
	MEASURE_KERNEL,
	MEASURE_STEP,
	MEASURES = MEASURE_STEP + STEP_MEASURES,
};

/* Each time is -1 if its run has nothing to compare. */
struct measured {
	wide_picos times[MEASURES][SIDES];
	bool per_step;
	bool is_of_host;
};

/* "step length" and so on. */
const char *measure_title(const struct measured *measured, size_t measure);
/* Infinite for growth from nothing, and NaN if the second run has nothing to compare. */
double growth_pct(const wide_picos times[SIDES]);

/* Sets `chosen` to a bit for each measure that the gate names, which may be none. */
int gate_parse(const struct mltrace_diff_gate *gate, unsigned *chosen, struct error *error);
int gate_judge(struct mltrace_diff_gate *gate, unsigned chosen, const struct measured *measured,
	       struct error *error);

#endif
