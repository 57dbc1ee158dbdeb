#include "base/arena.h"

#include <stdalign.h>
#include <stdlib.h>

#include "base/array.h"

enum {
	FIRST_BLOCK = 4096,
	LARGEST_BLOCK = 16 << 20,
};

struct arena_block {
	struct arena_block *previous;
	size_t size;
	alignas(max_align_t) char bytes[];
};

static void *take(struct arena *arena, size_t size, size_t alignment)
{
	size_t at = (arena->used + alignment - 1) & ~(alignment - 1);
	struct arena_block *block = arena->block;

	if (size > SIZE_MAX / 2)
		return NULL;
	if (!block || at + size > block->size) {
		size_t usual = !block                        ? FIRST_BLOCK
			       : block->size < LARGEST_BLOCK ? 2 * block->size
							     : LARGEST_BLOCK;
		size_t block_size = size > usual ? size : usual;

		block = prefer_huge_pages(malloc(sizeof(*block) + block_size), block_size);
		if (!block)
			return NULL;
		block->previous = arena->block;
		block->size = block_size;
		arena->block = block;
		at = 0;
	}
	arena->used = at + size;
	return block->bytes + at;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	return take(arena, size, alignof(max_align_t));
}

struct text arena_copy(struct arena *arena, struct text text)
{
	char *copy = take(arena, text.size + 1, 1);

	if (!copy)
		return (struct text){ 0 };
	if (text.size)
		memcpy(copy, text.data, text.size);
	copy[text.size] = '\0';
	return (struct text){ copy, text.size };
}

static void free_blocks(struct arena_block *block)
{
	while (block) {
		struct arena_block *previous = block->previous;

		free(block);
		block = previous;
	}
}

void arena_clear(struct arena *arena)
{
	if (arena->block) {
		free_blocks(arena->block->previous);
		arena->block->previous = NULL;
	}
	arena->used = 0;
}

void arena_release(struct arena *arena)
{
	free_blocks(arena->block);
	*arena = (struct arena){ 0 };
}
