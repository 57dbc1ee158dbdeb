#include "base/names.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/hash.h"
#include "base/random.h"

enum {
	SECRET_SIZE = 192
};

struct name_slot {
	uint32_t hash;
	uint32_t number; /* the id plus 1; 0 marks a free slot */
};

/* The secret is random, so that no file can be made to collide. */
static uint32_t hash_of(const struct names *names, struct text text)
{
	return (uint32_t)XXH3_64bits_withSecret(text.data, text.size, names->secret, SECRET_SIZE);
}

/* Where the text is, or belongs. */
static struct name_slot *probe(const struct names *names, struct text text, uint32_t hash)
{
	for (size_t at = hash;; at++) {
		struct name_slot *slot = &names->slots[at & (names->capacity - 1)];

		if (!slot->number ||
		    (slot->hash == hash && text_equal(names_text(names, slot->number - 1), text)))
			return slot;
	}
}

static bool grow(struct names *names)
{
	size_t capacity = names->capacity ? 2 * names->capacity : 64;

	if (!names->secret) {
		names->secret = arena_alloc(&names->arena, SECRET_SIZE);
		if (!names->secret)
			return false;
		random_fill(names->secret, SECRET_SIZE);
	}

	struct name_slot *slots =
		prefer_huge_pages(calloc(capacity, sizeof(*slots)), capacity * sizeof(*slots));

	if (!slots)
		return false;
	for (size_t i = 0; i < names->capacity; i++) {
		size_t at = names->slots[i].hash & (capacity - 1);

		if (!names->slots[i].number)
			continue;
		while (slots[at].number)
			at = (at + 1) & (capacity - 1);
		slots[at] = names->slots[i];
	}
	free(names->slots);
	names->slots = slots;
	names->capacity = capacity;
	return true;
}

int names_append(struct names *names, struct text text, uint32_t *id, struct error *error)
{
	if (names_count(names) >= NAMES_LIMIT)
		return fail(error, "more than %d distinct names, which is the limit", NAMES_LIMIT);

	struct text copy = arena_copy(&names->arena, text);

	*id = (uint32_t)names_count(names);
	return copy.data && array_push(&names->texts, copy) ? 0 : fail_memory(error);
}

int names_intern(struct names *names, struct text text, uint32_t *id, struct error *error)
{
	while (hash_table_is_full(names_count(names), names->capacity))
		if (!grow(names))
			return fail_memory(error);
	for (; names->indexed < names_count(names); names->indexed++) {
		struct text appended = names_text(names, (uint32_t)names->indexed);
		uint32_t hash = hash_of(names, appended);

		*probe(names, appended, hash) =
			(struct name_slot){ hash, (uint32_t)names->indexed + 1 };
	}

	uint32_t hash = hash_of(names, text);
	struct name_slot *slot = probe(names, text, hash);

	*id = slot->number - 1;
	if (slot->number)
		return 0;
	if (names_append(names, text, id, error) < 0)
		return -1;
	*slot = (struct name_slot){ hash, (uint32_t)++names->indexed };
	return 1;
}

bool names_find(const struct names *names, struct text text, uint32_t *id)
{
	uint32_t number = names->capacity ? probe(names, text, hash_of(names, text))->number : 0;

	if (number)
		*id = number - 1;
	return number;
}

void names_release(struct names *names)
{
	array_release(&names->texts);
	free(names->slots);
	arena_release(&names->arena);
	*names = (struct names){ 0 };
}
