#include "read/chunks.h"

#include "read/json/lex.h"
#include "read/tuning.h"

struct chunks chunks_of(struct stream *stream)
{
	return (struct chunks){ .stream = stream,
				.size = tuning_chunk_size(),
				.is_random = stream_is_random(stream) };
}

int chunks_claim(struct chunks *chunks, struct chunk *chunk, struct error *error)
{
	size_t size = chunks->size;

	if (chunks->is_random) {
		chunk->total = stream_size(chunks->stream);
		if (size > chunk->total - chunks->claimed)
			size = (size_t)(chunk->total - chunks->claimed);
		chunk->done = chunks->claimed + size;
	}
	if (chunks->exhausted || !size)
		return 0;
	chunk->bytes = buffer_room_to_read(&chunk->memory, size + JSON_PADDING, chunks->claimed);
	if (!chunk->bytes)
		return fail_memory(error);
	if (!chunks->is_random) {
		ssize_t got = stream_read(chunks->stream, chunk->bytes, size, error);

		if (got < 0)
			return -1;
		chunks->exhausted = (size_t)got < size;
		size = (size_t)got;
		stream_progress(chunks->stream, &chunk->done, &chunk->total);
	}
	chunk->size = size;
	chunk->offset = chunks->claimed;
	chunks->claimed += size;
	return 1;
}

int chunks_fill(const struct chunks *chunks, struct chunk *chunk, struct error *error)
{
	memset(chunk->bytes + chunk->size, 0, JSON_PADDING);
	return chunks->is_random ? stream_read_at(chunks->stream, chunk->offset, chunk->bytes,
						  chunk->size, error)
				 : 0;
}
