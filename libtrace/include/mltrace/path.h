/* What bounds each step, and what a change would gain. See pathstats(1). */
#ifndef MLTRACE_PATH_H
#define MLTRACE_PATH_H

#include <mltrace/table.h>

#ifdef __cplusplus
extern "C" {
#endif

enum mltrace_path_view {
	MLTRACE_PATH_STEPS,  /* each step's length, by the parts of its critical path */
	MLTRACE_PATH_PIECES, /* the time on the path, by keys */
	MLTRACE_PATH_GAINS,  /* the mean step under each of a standard list of changes */
	MLTRACE_PATH_SYNCS,  /* the calls that block the host */
};

struct mltrace_path_options {
	size_t size;
	size_t view;    /* an enum mltrace_path_view */
	const char *by; /* keys between commas, for pieces and syncs; NULL: the usual ones */
	/* For steps: changes such as "comm=0", which are replayed together. */
	const char *const *what_if;
	size_t what_if_count;
	double peak_tflops; /* these two as for mltrace_roofline() */
	double peak_gb_per_s;
	size_t layer_depth; /* the most parts of a layer's path; 0: all */
	bool short_names;   /* of kernels */
};

/* Every column that a view can have; NULL past the last. */
const struct mltrace_column *mltrace_path_column(enum mltrace_path_view view, size_t index);

/* Given the traces of several ranks, it replays them together. */
int mltrace_path(struct mltrace *handle, const struct mltrace_path_options *options,
		 struct mltrace_table **table);

#ifdef __cplusplus
}
#endif

#endif
