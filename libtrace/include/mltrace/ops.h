/* PyTorch's key_averages(), from a saved trace. See opstats(1). */
#ifndef MLTRACE_OPS_H
#define MLTRACE_OPS_H

#include <mltrace/table.h>

#ifdef __cplusplus
extern "C" {
#endif

struct mltrace_ops_options {
	size_t size;
	const char *by;       /* keys between commas; the name is always one */
	unsigned stack_depth; /* split by this many innermost frames; 0: 5 if `by` has "stack" */
	/* The most that the "table" format gives each of these columns; 0: as in PyTorch. */
	unsigned name_width;
	unsigned shape_width;
	unsigned stack_width;
	bool top_level;     /* only spans that no other of the selected kinds encloses */
	bool total;         /* all names in one row, named "Total" */
	size_t layer_depth; /* the most parts of a layer's path; 0: all */
};

/* Every column that the table can have; NULL past the last. */
const struct mltrace_column *mltrace_ops_column(size_t index);

/* One row per key, largest self time on the host first. */
int mltrace_ops(struct mltrace *handle, const struct mltrace_ops_options *options,
		struct mltrace_table **table);

#ifdef __cplusplus
}
#endif

#endif
