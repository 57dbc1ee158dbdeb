/* A stream of text, cut into padded chunks for the jobs of a pipeline. */
#ifndef READ_CHUNKS_H
#define READ_CHUNKS_H

#include "base/buffer.h"
#include "input/stream.h"

struct chunks {
	struct stream *stream;
	size_t size;
	bool is_random;
	/* The claims'. */
	uint64_t claimed;
	bool exhausted;
};

/* It starts as zeros. Release `memory` at the end. */
struct chunk {
	struct buffer memory;
	char *bytes;
	size_t size;
	uint64_t offset;
	uint64_t done; /* for progress */
	uint64_t total;
};

struct chunks chunks_of(struct stream *stream);
/* For a pipeline's `claim`: 1, 0 at the end, or -1. */
int chunks_claim(struct chunks *chunks, struct chunk *chunk, struct error *error);
/* For its `work`. Afterwards the bytes are there, with JSON_PADDING after them. */
int chunks_fill(const struct chunks *chunks, struct chunk *chunk, struct error *error);

#endif
