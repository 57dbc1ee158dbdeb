/* A hash that is the same in every run, for telling contents apart. Tables seed their own. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include "base/text.h"

uint64_t hash_text(struct text text, uint64_t seed);

/* While a table is small, room is cheap and a second probe is not. */
static inline bool hash_table_is_full(size_t count, size_t capacity)
{
	return capacity <= 1 << 15 ? count * 4 >= capacity : count * 5 >= capacity * 3;
}

#endif
