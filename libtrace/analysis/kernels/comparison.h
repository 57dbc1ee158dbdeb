/* Two runs' times under the same keys, with how each varies from step to step. */
#ifndef ANALYSIS_COMPARISON_H
#define ANALYSIS_COMPARISON_H

#include "analysis/kernels/kernel_totals.h"
#include "analysis/kernels/mean_step.h"

enum side {
	BEFORE,
	AFTER,
	SIDES,
};

struct tally {
	uint64_t count;
	wide_picos total;
	/* The part that lies in steps: its count, and the time of each step that has any. */
	uint64_t stepped_count;
	struct distribution per_step;
	uint64_t steps; /* that it could have run in: all, or those of its rank or device */
};

struct step_counts {
	uint64_t all;
	struct map of_rank;
	struct map of_marker; /* by a hash of the text, and of the rank if that is a key */
};

struct run {
	ARRAY(struct tally) rows;   /* numbered as the comparison's keys */
	struct tally all;           /* where spans of the host nest, it has their time once */
	struct mean_step mean_step; /* once comparison_read_steps() has run */
	struct step_counts counts;
	struct names devices; /* each rank and device that has work, as two int64_t */
	unsigned kinds_seen;
};

/* Set `grouping`, and zero the rest. */
struct comparison {
	const struct grouping *grouping;
	struct groups keys; /* its rows have no figures */
	struct run runs[SIDES];
	/* Neither run has kernels, so the times are the self times of host spans. */
	bool is_of_host;
};

/* An error goes to the first session. */
int comparison_read(struct comparison *comparison, struct mltrace *const sessions[SIDES]);
int comparison_read_steps(struct comparison *comparison, struct mltrace *const sessions[SIDES]);
void comparison_release(struct comparison *comparison);

/* The standard deviation of a tally's time from step to step; steps without any count as 0. */
picos tally_spread(const struct tally *tally);

#endif
