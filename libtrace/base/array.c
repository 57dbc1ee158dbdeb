#include "base/array.h"

#include <stdint.h>

#include "base/platform.h"

void *prefer_huge_pages(void *block, size_t size)
{
	if (block && size >= 2 * HUGE_PAGE)
		wish_for_huge_block(block);
	return block;
}

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = *capacity + *capacity / 2 + 8;

	if (grown < wanted)
		grown = wanted;

	void *moved = reallocarray(items, grown, item_size);

	if (!moved)
		return items;
	*capacity = grown;
	return prefer_huge_pages(moved, grown * item_size);
}
