#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/buffer.h"
#include "fuzz.h"

enum {
	CHECKSUM_SIZE = 8
};

/* The checksum is put right, or nothing behind it would be reached. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buffer state = { 0 };

	if (!data || size < CHECKSUM_SIZE)
		return 0;

	uint64_t checksum = XXH64(data, size - CHECKSUM_SIZE, 0);

	buffer_add(&state, data, size - CHECKSUM_SIZE);
	for (int i = 0; i < CHECKSUM_SIZE; i++)
		buffer_add_byte(&state, (char)(checksum >> 8 * i));
	fuzz_state(buffer_text(&state));
	buffer_release(&state);
	return 0;
}
