/*
 * A hash table from any 64-bit key to a 64-bit value; all zeros is empty. Its hash is random, so
 * no file can be made to collide in it, and the order of its entries must never reach output.
 */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
	uint64_t key;
	uint64_t value;
};

struct map {
	struct map_entry *slots; /* key 0 marks a free one */
	size_t capacity;
	size_t count;
	uint64_t seed[2];
	bool has_zero;
	uint64_t zero_value;
};

/* The key's value, until the next insertion; NULL if it has none. */
const uint64_t *map_find(const struct map *map, uint64_t key);
/* The key's value, added as 0 if it is new. NULL if memory is short. */
uint64_t *map_insert(struct map *map, uint64_t key);
/* Steps through the entries. `cursor` starts at 0. */
bool map_next(const struct map *map, size_t *cursor, struct map_entry *entry);
void map_release(struct map *map);

/* Asks for the memory that inserting a key will need. */
void map_prefetch(const struct map *map, uint64_t key);

#endif
