#include "base/dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static bool holds(const struct cached_name *cached, struct text text)
{
	return cached->size == text.size && cached->data &&
	       (!text.size || !memcmp(cached->data, text.data, text.size));
}

int dictionary_number(struct dictionary *dictionary, struct name_cache *cache, struct text text,
		      uint32_t *number, struct error *error)
{
	/* Names that are made to collide here only miss the cache. */
	struct cached_name *pair =
		cache->pairs[XXH3_64bits(text.data, text.size) % COUNT_OF(cache->pairs)];

	for (size_t way = 0; way < 2; way++) {
		if (holds(&pair[way], text)) {
			*number = pair[way].number;
			return 0;
		}
	}
	pthread_mutex_lock(&dictionary->lock);

	int status = names_intern(&dictionary->names, text, number, error);

	if (status >= 0 && text.size <= UINT32_MAX) {
		pair[1] = pair[0];
		pair[0] = (struct cached_name){ names_text(&dictionary->names, *number).data,
						(uint32_t)text.size, *number };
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
