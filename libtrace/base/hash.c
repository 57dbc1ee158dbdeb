#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_text(struct text text, uint64_t seed)
{
	return text.data ? XXH64(text.data, text.size, seed) : XXH64("", 0, seed);
}
