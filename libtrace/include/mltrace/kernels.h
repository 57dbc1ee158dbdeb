/* Which kernels take the time? See kstats(1). */
#ifndef MLTRACE_KERNELS_H
#define MLTRACE_KERNELS_H

#include <mltrace/table.h>

#ifdef __cplusplus
extern "C" {
#endif

struct mltrace_kernels_options {
	size_t size;
	const char *by;      /* keys between commas; NULL: "name" */
	const char *columns; /* names between commas; those given on request are added */
	bool short_names;    /* demangle, and trim templates and parameters, before grouping */
	size_t layer_depth;  /* the most parts of a layer's path; 0: all */
};

/* Every column that the table can have; NULL past the last. */
const struct mltrace_column *mltrace_kernels_column(size_t index);

/* One row per key, largest total first. Selects kernels unless the selection names kinds. */
int mltrace_kernels(struct mltrace *handle, const struct mltrace_kernels_options *options,
		    struct mltrace_table **table);

#ifdef __cplusplus
}
#endif

#endif
