/*
 * Names that several threads number at once. Which name gets which number depends on timing, so the
 * order of the numbers must never reach output.
 */
#ifndef BASE_DICTIONARY_H
#define BASE_DICTIONARY_H

#include <pthread.h>

#include "base/names.h"
#include "base/platform.h"

struct dictionary {
	pthread_mutex_t lock;
	struct names names; /* read it directly only while no thread adds to it */
};

#define DICTIONARY_EMPTY ((struct dictionary){ .lock = BRIEF_MUTEX_INITIALIZER })

/* The names that one thread met lately, which it numbers without the lock. All zeros is empty. */
struct name_cache {
	struct cached_name {
		const char *data;
		uint16_t size;
		uint16_t tag; /* more of its hash */
		uint32_t number;
	} pairs[4096][2];
};

int dictionary_number(struct dictionary *dictionary, struct name_cache *cache, struct text text,
		      uint32_t *number, struct error *error);
/* It never moves, and a NUL follows it. */
struct text dictionary_text(struct dictionary *dictionary, uint32_t number);

#endif
