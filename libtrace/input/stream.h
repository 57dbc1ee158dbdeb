/* The bytes of one file, pipe or archive member, with any compression undone. */
#ifndef INPUT_STREAM_H
#define INPUT_STREAM_H

#include <sys/types.h>

#include "base/error.h"
#include "base/text.h"

#define STREAM_HEAD_SIZE 4096

struct stream;

/* How the bytes ended, once stream_read() has come up short. From best to worst. */
enum stream_ending {
	STREAM_WHOLE,
	STREAM_TRAILING,     /* something else follows the compressed data */
	STREAM_CUT,          /* the compressed data stops early */
	STREAM_BAD_CHECKSUM, /* or it stops making sense: some of what was unpacked may be wrong */
};

/* It takes over the descriptor, even if it fails. NULL is a failure. */
struct stream *stream_open(int fd, struct error *error);
/* `stream` may be NULL. */
void stream_close(struct stream *stream);

/* "gzip", "xz" and so on, or NULL. */
const char *stream_compression(const struct stream *stream);

/* The first STREAM_HEAD_SIZE bytes, or all if there are fewer. It consumes nothing. */
struct text stream_head(const struct stream *stream);

/* The next bytes: fewer than `size` only at the end. -1 is a failure of the system, not damage. */
ssize_t stream_read(struct stream *stream, void *bytes, size_t size, struct error *error);
enum stream_ending stream_ending(const struct stream *stream);

/* Makes stream_rewind() possible, by spooling if need be. Call it before the first read. */
int stream_hold(struct stream *stream, struct error *error);
/* Undoes one stream_hold(). Only bytes that are read under no hold are lost. */
void stream_let_go(struct stream *stream);
/* Back to the first byte. Before the first read it always succeeds. */
int stream_rewind(struct stream *stream, struct error *error);

/* Whether stream_size() and stream_read_at() work: for a plain file, or after stream_unpack(). */
bool stream_is_random(const struct stream *stream);
/* Gives random access, by spooling all the bytes if need be; stream_ending() is then known. */
int stream_unpack(struct stream *stream, struct error *error);
uint64_t stream_size(const struct stream *stream);
/* How many bytes there are, once all have been read or unpacked. */
uint64_t stream_extent(const struct stream *stream);
/* Exactly `size` bytes within stream_size(); a file that shrank fails. Safe on many threads. */
int stream_read_at(const struct stream *stream, uint64_t offset, void *bytes, size_t size,
		   struct error *error);

/* Whether another process has locked any of these bytes for writing. */
bool stream_is_locked(const struct stream *stream, off_t offset, off_t size);

/*
 * For a progress bar: how much of the source stream_read() has used, and its size or 0.
 * Call it where stream_read() is called.
 */
void stream_progress(const struct stream *stream, uint64_t *done, uint64_t *total);

#endif
