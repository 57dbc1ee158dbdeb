#include "base/map.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/random.h"

static size_t home_of(const struct map *map, uint64_t key)
{
	uint64_t hash = key * map->seed[0];

	return (hash ^ hash >> 32) * map->seed[1] >> __builtin_clzll(map->capacity - 1);
}

void map_prefetch(const struct map *map, uint64_t key)
{
	if (map->capacity)
		__builtin_prefetch(&map->slots[home_of(map, key)], 1);
}

/* Where the key is, or belongs. */
static struct map_entry *probe(const struct map *map, uint64_t key)
{
	for (size_t at = home_of(map, key);; at = (at + 1) & (map->capacity - 1))
		if (map->slots[at].key == key || !map->slots[at].key)
			return &map->slots[at];
}

static bool grow(struct map *map)
{
	struct map old = *map;
	size_t capacity = old.capacity ? 2 * old.capacity : 16;
	struct map_entry *slots =
		prefer_huge_pages(calloc(capacity, sizeof(*slots)), capacity * sizeof(*slots));

	if (!slots)
		return false;
	if (!old.capacity) {
		random_fill(map->seed, sizeof(map->seed));
		map->seed[0] |= 1;
		map->seed[1] |= 1;
	}
	map->slots = slots;
	map->capacity = capacity;
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].key)
			*probe(map, old.slots[i].key) = old.slots[i];
	free(old.slots);
	return true;
}

const uint64_t *map_find(const struct map *map, uint64_t key)
{
	if (!key)
		return map->has_zero ? &map->zero_value : NULL;
	if (!map->capacity)
		return NULL;

	const struct map_entry *entry = probe(map, key);

	return entry->key ? &entry->value : NULL;
}

uint64_t *map_insert(struct map *map, uint64_t key)
{
	if (!key) {
		map->count += !map->has_zero;
		map->has_zero = true;
		return &map->zero_value;
	}
	if (hash_table_is_full(map->count, map->capacity) && !grow(map))
		return NULL;

	struct map_entry *entry = probe(map, key);

	map->count += !entry->key;
	entry->key = key;
	return &entry->value;
}

bool map_next(const struct map *map, size_t *cursor, struct map_entry *entry)
{
	while (*cursor < map->capacity) {
		*entry = map->slots[(*cursor)++];
		if (entry->key)
			return true;
	}
	*entry = (struct map_entry){ 0, map->zero_value };
	return (*cursor)++ == map->capacity && map->has_zero;
}

void map_release(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}
