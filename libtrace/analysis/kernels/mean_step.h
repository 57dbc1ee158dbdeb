/* A run's mean step: how long it takes, and how much of that is idle or exposed communication. */
#ifndef ANALYSIS_KERNELS_MEAN_STEP_H
#define ANALYSIS_KERNELS_MEAN_STEP_H

#include "trace/session.h"

enum step_measure {
	STEP_LENGTH,
	STEP_IDLE,
	STEP_EXPOSED_COMM,
	STEP_MEASURES,
};

/* What lies between steps has its own mean, or a run of fewer steps would seem faster. */
struct step_sum {
	wide_picos inside;
	uint64_t steps;
	wide_picos between;
	uint64_t joints;
};

/* All zeros is empty. */
struct mean_step {
	struct step_sum sums[STEP_MEASURES];
};

/* A further round of visits. Of the selection, only steps, devices and the time window apply. */
int mean_step_read(struct mean_step *mean, struct mltrace *session);

/* The time between steps counts if both runs have some. -1 if `mean` has no steps with work. */
wide_picos mean_step_time(const struct mean_step *mean, const struct mean_step *other,
			  enum step_measure measure);

#endif
