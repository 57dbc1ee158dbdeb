/* How much runs as a compiled graph, and what is left in eager mode? See modestats(1). */
#ifndef MLTRACE_MODES_H
#define MLTRACE_MODES_H

#include <mltrace/table.h>

#ifdef __cplusplus
extern "C" {
#endif

struct mltrace_modes_options {
	size_t size;
	const char *by;     /* keys between commas; NULL: one row in all */
	const char *clock;  /* "host" or "device"; NULL: the host's for Paddle, else the device's if
			       any */
	size_t layer_depth; /* the most parts of a layer's path; 0: all */
};

/* Every column that the table can have; NULL past the last. */
const struct mltrace_column *mltrace_modes_column(size_t index);

/* One row per key. By name or op, the most time in eager mode comes first. */
int mltrace_modes(struct mltrace *handle, const struct mltrace_modes_options *options,
		  struct mltrace_table **table);

#ifdef __cplusplus
}
#endif

#endif
