/* How high memory goes, and who holds it. See memstats(1). */
#ifndef MLTRACE_MEMORY_H
#define MLTRACE_MEMORY_H

#include <mltrace/table.h>

#ifdef __cplusplus
extern "C" {
#endif

enum mltrace_memory_view {
	MLTRACE_MEMORY_POOLS,    /* a row for each rank and pool */
	MLTRACE_MEMORY_AT_PEAK,  /* what is live at each pool's peak, by owner */
	MLTRACE_MEMORY_TIMELINE, /* the level over time */
	MLTRACE_MEMORY_GROWTH,   /* what stays from step to step, by owner */
};

struct mltrace_memory_options {
	size_t size;
	size_t view;        /* an enum mltrace_memory_view */
	const char *by;     /* the keys that make an owner, between commas; NULL: op */
	size_t layer_depth; /* the most parts of a layer's path; 0: all */
	size_t points;      /* the most rows of one pool's timeline; 0: 1000 */
};

/* Every column that a view can have; NULL past the last. */
const struct mltrace_column *mltrace_memory_column(enum mltrace_memory_view view, size_t index);

int mltrace_memory(struct mltrace *handle, const struct mltrace_memory_options *options,
		   struct mltrace_table **table);

#ifdef __cplusplus
}
#endif

#endif
