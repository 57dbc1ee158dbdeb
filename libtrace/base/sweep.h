/* A loop over the items of an array, in ranges that threads take side by side. */
#ifndef BASE_SWEEP_H
#define BASE_SWEEP_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct sweep {
	void *context;
	/* Where each range begins, and then where the last ends. NULL: one every `step` of `count`
	 * items. */
	const uint32_t *cuts;
	size_t count; /* of the items, or with `cuts` of the ranges */
	size_t step;
	/* Many at a time. `part` is memory for a range's results: at first zeros, later as it was
	 * left. */
	int (*work)(void *context, void *part, uint32_t from, uint32_t to);
	size_t part_size;
	/* Optional: one at a time, in the order of the ranges. */
	int (*commit)(void *context, void *part);
	void (*release)(void *part); /* optional */
};

/* A failing callback sets the error itself. */
int sweep_run(const struct sweep *sweep, unsigned threads, struct error *error);

#endif
