#include "base/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_text(struct text text, uint64_t seed)
{
	return XXH64(text.size ? text.data : "", text.size, seed);
}
