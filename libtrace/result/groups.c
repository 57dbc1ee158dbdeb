#include "result/groups.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/random.h"

#define DIRECT_MIN 16384

struct group_slot {
	uint32_t hash;
	uint32_t number; /* the row plus 1; 0 marks a free slot */
};

/* The seed is random, so that no file can be made to collide. */
static inline uint32_t hash_of(const struct groups *groups, const int64_t *key)
{
	uint64_t hash = groups->seed;

	for (size_t i = 0; i < groups->key_count; i++) {
		wide_natural product =
			(wide_natural)(hash ^ (uint64_t)key[i]) * 0x9E3779B97F4A7C15U;

		hash = (uint64_t)(product >> 64) ^ (uint64_t)product;
	}
	return (uint32_t)((hash * (groups->seed | 1)) >> 32);
}

/* Where the key is, or belongs. */
static inline struct group_slot *probe(const struct groups *groups, const int64_t *key,
				       uint32_t hash)
{
	for (size_t at = hash;; at++) {
		struct group_slot *slot = &groups->slots[at & (groups->slot_count - 1)];
		size_t same = 0;

		if (!slot->number)
			return slot;
		if (slot->hash != hash)
			continue;
		for (const int64_t *known = groups_key(groups, slot->number - 1);
		     same < groups->key_count && known[same] == key[same];)
			same++;
		if (same == groups->key_count)
			return slot;
	}
}

static bool grow(struct groups *groups)
{
	size_t count = groups->slot_count ? 2 * groups->slot_count : 64;
	struct group_slot *slots =
		prefer_huge_pages(calloc(count, sizeof(*slots)), count * sizeof(*slots));

	if (!slots)
		return false;
	if (!groups->slot_count)
		random_fill(&groups->seed, sizeof(groups->seed));
	for (size_t i = 0; i < groups->slot_count; i++) {
		size_t at = groups->slots[i].hash & (count - 1);

		if (!groups->slots[i].number)
			continue;
		while (slots[at].number)
			at = (at + 1) & (count - 1);
		slots[at] = groups->slots[i];
	}
	free(groups->slots);
	groups->slots = slots;
	groups->slot_count = count;
	return true;
}

static __attribute__((noinline)) int add_row(struct groups *groups, const int64_t *key,
					     uint32_t *row, struct error *error)
{
	size_t width = groups->key_count + groups->type.size / sizeof(int64_t);

	if (groups->count >= NAMES_LIMIT)
		return fail(error, "more than %d rows, which is the limit", NAMES_LIMIT);
	bool is_direct = groups->key_count == 1 && (uint64_t)*key < 4 * groups->count + DIRECT_MIN;

	if ((is_direct ? !array_extend(&groups->direct, (size_t)*key + 1)
		       : hash_table_is_full(groups->hashed, groups->slot_count) && !grow(groups)) ||
	    !array_extend(&groups->cells, (groups->count + 1) * width + 1))
		return fail_memory(error);

	*row = (uint32_t)groups->count++;
	memcpy(groups_key(groups, *row), key, groups->key_count * sizeof(*key));
	if (is_direct) {
		groups->direct.items[*key] = *row + 1;
	} else {
		uint32_t hash = hash_of(groups, key);

		groups->hashed++;
		*probe(groups, key, hash) = (struct group_slot){ hash, *row + 1 };
	}
	return 0;
}

bool groups_find(const struct groups *groups, const int64_t *key, uint32_t *row)
{
	uint32_t number = groups->direct.count && (uint64_t)*key < groups->direct.count
				  ? groups->direct.items[*key]
				  : 0;

	*row = (!number && groups->hashed ? probe(groups, key, hash_of(groups, key))->number
					  : number) -
	       1;
	return *row != UINT32_MAX;
}

int groups_row(struct groups *groups, const int64_t *key, uint32_t *row, struct error *error)
{
	return groups_find(groups, key, row) ? 0 : add_row(groups, key, row, error);
}

void groups_clear(struct groups *groups)
{
	if (groups->hashed)
		memset(groups->slots, 0, groups->slot_count * sizeof(*groups->slots));
	groups->count = groups->hashed = groups->cells.count = groups->direct.count = 0;
	map_release(&groups->histograms.counts);
}

void groups_release(struct groups *groups)
{
	array_release(&groups->cells);
	array_release(&groups->direct);
	free(groups->slots);
	names_release(&groups->texts);
	map_release(&groups->histograms.counts);
	groups->slots = NULL;
	groups->count = groups->hashed = groups->slot_count = 0;
}

int groups_number(struct groups *groups, struct text text, int64_t *value, struct error *error)
{
	uint32_t number = 0;

	if (text.size && names_intern(&groups->texts, text, &number, error) < 0)
		return -1;
	*value = text.size ? number : NO_NUMBER;
	return 0;
}

int groups_place(const struct groups *groups, const char *name)
{
	for (size_t i = 0; i < groups->key_count; i++)
		if (!strcmp(groups->keys[i].name, name))
			return (int)i;
	return -1;
}

void figures_merge(const struct row_type *type, void *into, const void *from)
{
	for (size_t i = 0; i < type->measure_count; i++) {
		const struct measure *measure = &type->measures[i];
		void *to = (char *)into + measure->offset;
		const void *more = (const char *)from + measure->offset;
		uint64_t *number = to;

		if (measure->rule == RULE_SUM)
			*(wide_picos *)to += *(const wide_picos *)more;
		else if (measure->rule == RULE_DISTRIBUTION)
			distribution_merge(to, more);
		else if (measure->rule == RULE_COUNT)
			*number += *(const uint64_t *)more;
		else if (measure->rule == RULE_BITS)
			*number |= *(const uint64_t *)more;
		else if (measure->rule == RULE_MOST ? *(const uint64_t *)more > *number : !*number)
			*number = *(const uint64_t *)more;
	}
}

int groups_add(struct groups *groups, uint32_t row, const void *from, struct error *error)
{
	char *into = groups_figures(groups, row);

	for (size_t i = 0; i < groups->type.measure_count; i++) {
		const struct measure *measure = &groups->type.measures[i];

		if (measure->rule == RULE_DISTRIBUTION &&
		    !histograms_prepare_merge(&groups->histograms, row,
					      (const void *)(into + measure->offset),
					      (const void *)((const char *)from + measure->offset)))
			return fail_memory(error);
	}
	figures_merge(&groups->type, into, from);
	return 0;
}

int groups_merge(struct groups *into, const struct groups *from, key_mapper *map, void *context,
		 struct error *error)
{
	uint32_t *targets = calloc(from->count + 1, sizeof(*targets));
	int status = targets ? 0 : fail_memory(error);
	int64_t key[GROUP_KEYS_MAX];

	for (size_t row = 0; row < from->count && !status; row++)
		if ((map && map(context, groups_key(from, row), key) < 0) ||
		    groups_row(into, map ? key : groups_key(from, row), &targets[row], error) < 0 ||
		    groups_add(into, targets[row], groups_figures(from, row), error) < 0)
			status = -1;
	if (!status && !histograms_merge(&into->histograms, &from->histograms, targets))
		status = fail_memory(error);
	free(targets);
	return status;
}
