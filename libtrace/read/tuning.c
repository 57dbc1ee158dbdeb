#include "read/tuning.h"

#include <stdlib.h>

#include "base/platform.h"
#include "base/text.h"

size_t tuning_chunk_size(void)
{
	const char *given = trusted_variable("MLTRACE_CHUNK_BYTES");
	uint64_t size;

	if (given && text_to_u64(text_of(given), &size) && size >= 64 && size <= EVENT_SIZE_LIMIT)
		return size;
	return 256 << 10;
}

bool tuning_is_portable(void)
{
	const char *given = trusted_variable("MLTRACE_SIMD");

	return given && !strcmp(given, "portable");
}

bool tuning_learns_shapes(void)
{
	const char *given = trusted_variable("MLTRACE_SHAPES");

	return !given || strcmp(given, "off") != 0;
}
