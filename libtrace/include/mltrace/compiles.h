/* Where compile time goes. See compilestats(1). */
#ifndef MLTRACE_COMPILES_H
#define MLTRACE_COMPILES_H

#include <mltrace/table.h>

#ifdef __cplusplus
extern "C" {
#endif

struct mltrace_compiles_options {
	size_t size;
	const char *by;    /* frame, phase and rank, between commas; NULL: phase */
	const char *frame; /* a regular expression that the start of a frame's id must match */
};

/* Every column that the table can have; NULL past the last. */
const struct mltrace_column *mltrace_compiles_column(size_t index);

/* One row per key, largest total first. It has no rows if nothing was compiled. */
int mltrace_compiles(struct mltrace *handle, const struct mltrace_compiles_options *options,
		     struct mltrace_table **table);

#ifdef __cplusplus
}
#endif

#endif
