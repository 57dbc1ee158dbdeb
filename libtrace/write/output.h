/*
 * Buffered bytes on their way to standard output or a file, compressed if its name ends in .gz,
 * .xz, .zst or .bz2. A regular file appears whole or not at all, and never replaces an input.
 *
 *	struct output output;
 *	int status = output_open(&output, session, path, 0);
 *
 *	while (status == 0 && more) {
 *		buffer_add_string(&output.buffer, "...");
 *		status = output_flush_if_full(&output);
 *	}
 *	return output_close(&output, status);
 *
 * One thread at a time may use an output. Errors go to the session.
 */
#ifndef WRITE_OUTPUT_H
#define WRITE_OUTPUT_H

#include "base/buffer.h"

#define OUTPUT_BUFFER_FULL ((size_t)256 << 10)

enum output_flags {
	OUTPUT_BINARY = 1 << 0, /* refuse a terminal */
	OUTPUT_GZIP = 1 << 1,   /* unless the name asks for another compression */
};

struct output {
	struct buffer buffer; /* append here; a flush notices if that failed */
	uint64_t flushed;     /* the bytes that have left the buffer, before compression */
	bool is_terminal;     /* then no control character passes but line feeds and tabs */
	struct output_state *state;
};

/* A `path` of NULL or "-" is standard output. Close the output even if this fails. */
int output_open(struct output *output, struct mltrace *session, const char *path, unsigned flags);

/* What OUTPUT_BINARY does, for a caller that learns its format only later. */
int output_check_binary(const struct output *output);

/* Empties the buffer. Where flushes fall has no effect on the bytes that are written. */
int output_flush(struct output *output);

static inline int output_flush_if_full(struct output *output)
{
	bool has_room = output->buffer.size < OUTPUT_BUFFER_FULL && !output->buffer.failed;

	return has_room ? 0 : output_flush(output);
}

/* Appends and flushes if full, but spares a large block the copy into the buffer. */
int output_write(struct output *output, struct text bytes);

/*
 * Frees the output, which may be all zeros. If `status` is negative the file is discarded and the
 * result is -1; otherwise the rest is written and the file gets its name.
 */
int output_close(struct output *output, int status);

/* The path less any suffix of compression, for choosing a format by the suffix before it. */
struct text output_plain_name(const char *path);

#endif
