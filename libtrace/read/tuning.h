/* Sizes that the readers share, and the environment's switches for testing them. */
#ifndef READ_TUNING_H
#define READ_TUNING_H

#include <stdbool.h>
#include <stddef.h>

#define EVENT_SIZE_LIMIT (16 << 20)
#define EVENT_SIZE_LIMIT_TEXT "16 MiB"
/* Of one aggregate. It keeps sums of counts from overflowing. */
#define OCCURRENCES_LIMIT UINT32_MAX

/* How much one thread reads at a time: MLTRACE_CHUNK_BYTES, or what suits a core's cache. */
size_t tuning_chunk_size(void);

/* Whether MLTRACE_SIMD=portable asks for the scanner in plain C. */
bool tuning_is_portable(void);

/* False with MLTRACE_SHAPES=off, which leaves every JSON event to the full parser. */
bool tuning_learns_shapes(void);

#endif
