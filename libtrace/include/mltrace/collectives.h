/* Whether collectives are slow, or wait. See commstats(1). */
#ifndef MLTRACE_COLLECTIVES_H
#define MLTRACE_COLLECTIVES_H

#include <mltrace/table.h>

#ifdef __cplusplus
extern "C" {
#endif

struct mltrace_collectives_options {
	size_t size;
	const char *by; /* keys between commas; NULL: collective,group,ranks,bytes; "": one row */
	size_t layer_depth; /* the most parts of a layer's path; 0: all */
	bool each;          /* a row for each call, in order */
	bool short_names;   /* of kernels */
};

/* Every column that the table can have; NULL past the last. */
const struct mltrace_column *mltrace_collectives_column(size_t index);

/* One row per key, longest transfer first. Give the traces of all ranks. */
int mltrace_collectives(struct mltrace *handle, const struct mltrace_collectives_options *options,
			struct mltrace_table **table);

#ifdef __cplusplus
}
#endif

#endif
