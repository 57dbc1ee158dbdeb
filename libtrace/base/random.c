#include "base/random.h"

#include <stdint.h>
#include <string.h>
#include <time.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/platform.h"

/* Stretches the 16 random bytes that the kernel gives every process: no call here can fail. */
void random_fill(void *bytes, size_t size)
{
	const void *secret = process_secret();
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);

	uint64_t state = (uint64_t)now.tv_nsec ^ (uint64_t)now.tv_sec << 32;

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
	/* A seeded search must take the same paths each time. */
	secret = "sixteen bytes...";
	state = 0;
#endif
	for (size_t at = 0; at < size; at += sizeof(state)) {
		state = XXH3_64bits_withSeed(secret, 16, state);
		memcpy((char *)bytes + at, &state,
		       size - at < sizeof(state) ? size - at : sizeof(state));
	}
}
