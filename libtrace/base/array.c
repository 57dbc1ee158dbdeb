#include "base/array.h"

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = *capacity + *capacity / 2 + 8;

	if (grown < wanted)
		grown = wanted;

	void *moved = reallocarray(items, grown, item_size);

	if (!moved)
		return items;
	*capacity = grown;
	return moved;
}
