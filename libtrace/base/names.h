/*
 * Interned byte strings, numbered from 0 in order of arrival; all zeros is empty. They also serve
 * as a hash table with compound keys: intern the key's bytes, and index an array with the number.
 */
#ifndef BASE_NAMES_H
#define BASE_NAMES_H

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"

#define NAMES_LIMIT 50000000

struct names {
	ARRAY(struct text) texts;
	struct name_slot *slots;
	size_t capacity;
	size_t indexed; /* how many of the texts have slots */
	struct arena arena;
	unsigned char *secret;
};

/* 1 if the text is new, 0 if it is known, -1 on failure. */
int names_intern(struct names *names, struct text text, uint32_t *id, struct error *error);
bool names_find(const struct names *names, struct text text, uint32_t *id);
void names_release(struct names *names);

static inline size_t names_count(const struct names *names)
{
	return names->texts.count;
}

/* It never moves, and a NUL follows it. It is not aligned: copy a compound key out to read it. */
static inline struct text names_text(const struct names *names, uint32_t id)
{
	return names->texts.items[id];
}

/* For a text that is known to be new. names_find() misses it until the next names_intern(). */
int names_append(struct names *names, struct text text, uint32_t *id, struct error *error);

#endif
