/* What changed between two runs? See mltrace-diff(1). */
#ifndef MLTRACE_DIFF_H
#define MLTRACE_DIFF_H

#include <mltrace/table.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A limit on how much slower the second run may be. */
struct mltrace_diff_gate {
	double max_pct;
	const char *measures; /* as for --gate; NULL: its default */
	char reason[256];     /* set to what grew by more than that; empty if the run passes */
};

struct mltrace_diff_options {
	size_t size;
	const char *by;                 /* keys between commas; NULL: "name" */
	bool short_names;               /* as for mltrace_kernels() */
	bool per_step;                  /* compare the means of a step, not the totals */
	struct mltrace_diff_gate *gate; /* optional */
	size_t layer_depth;             /* the most parts of a layer's path; 0: all */
};

/* Every column that the table can have; NULL past the last. With `per_step`, counts are real. */
const struct mltrace_column *mltrace_diff_column(size_t index);

/*
 * One row per key, largest change first. Each handle has its own selection and warnings; an error
 * goes to `before`. `change_pct`, unless NULL, gets the change of the total: infinite if `before`
 * has no time and `after` has, and NaN if `after` has nothing to compare.
 */
int mltrace_diff(struct mltrace *before, struct mltrace *after,
		 const struct mltrace_diff_options *options, struct mltrace_table **table,
		 double *change_pct);

#ifdef __cplusplus
}
#endif

#endif
