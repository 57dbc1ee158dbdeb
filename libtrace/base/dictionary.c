#include "base/dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static bool holds(const struct cached_name *cached, struct text text, uint16_t tag)
{
	return cached->tag == tag && cached->size == text.size && cached->data &&
	       (!text.size || !memcmp(cached->data, text.data, text.size));
}

int dictionary_number(struct dictionary *dictionary, struct name_cache *cache, struct text text,
		      uint32_t *number, struct error *error)
{
	/* Names that are made to collide here only miss the cache. */
	uint64_t hash = XXH3_64bits(text.data, text.size);
	struct cached_name *pair = cache->pairs[hash % COUNT_OF(cache->pairs)];
	uint16_t tag = (uint16_t)(hash >> 48);

	for (size_t way = 0; way < 2; way++) {
		if (holds(&pair[way], text, tag)) {
			*number = pair[way].number;
			return 0;
		}
	}
	pthread_mutex_lock(&dictionary->lock);

	int status = names_intern(&dictionary->names, text, number, error);

	if (status >= 0 && text.size <= UINT16_MAX) {
		pair[1] = pair[0];
		pair[0] = (struct cached_name){ names_text(&dictionary->names, *number).data,
						(uint16_t)text.size, tag, *number };
	}
	pthread_mutex_unlock(&dictionary->lock);
	return status < 0 ? -1 : 0;
}

struct text dictionary_text(struct dictionary *dictionary, uint32_t number)
{
	pthread_mutex_lock(&dictionary->lock);

	struct text text = names_text(&dictionary->names, number);

	pthread_mutex_unlock(&dictionary->lock);
	return text;
}
