/* Memory that never moves and is freed all at once; all zeros is empty. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/text.h"

struct arena {
	struct arena_block *block;
	size_t used;
};

/* Aligned for any type, and not zeroed. NULL if memory is short. */
void *arena_alloc(struct arena *arena, size_t size);
/* A copy with a NUL after it. Its `data` is NULL if memory is short. */
struct text arena_copy(struct arena *arena, struct text text);
/* Forgets the content, but keeps a block for what comes next. */
void arena_clear(struct arena *arena);
void arena_release(struct arena *arena);

#endif
