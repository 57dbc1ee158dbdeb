/* How long each step takes, on the host and its devices together. */
#ifndef ANALYSIS_STEPS_STEP_LENGTHS_H
#define ANALYSIS_STEPS_STEP_LENGTHS_H

#include "spans/store.h"

struct step_length {
	wide_picos length;
	bool follows;     /* the step before it is in the trace */
	wide_picos pause; /* the part from the end of that to its own marker */
};

/*
 * By step. A step ends when its marker and all its work have, and begins where the one before it
 * ended. With none before it, it lasts as long as its marker or its work. The selection plays no
 * part. The caller frees the result; NULL is a failure.
 */
struct step_length *step_lengths_find(const struct store *store);

#endif
