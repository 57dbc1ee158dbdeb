/* Reading archives and compressed data through libarchive. */
#ifndef INPUT_UNPACKER_H
#define INPUT_UNPACKER_H

#include <time.h>

#include "input/stream.h"

struct unpacker;

struct member {
	const char *name; /* until the next member */
	struct timespec modified;
	const char *target;      /* of a link, or NULL; as long as `name` */
	bool target_is_relative; /* to the link's folder, not to the archive's root */
	bool is_empty;
	bool is_directory;
	const char *obstacle; /* why its bytes cannot be had, or NULL */
};

/*
 * `kind` is "tar", "zip", or the name of a codec, whose data is one member. It borrows `packed`,
 * which must be at its start. NULL is a failure.
 */
struct unpacker *unpacker_open(const char *kind, struct stream *packed, struct error *error);
/* `unpacker` may be NULL. */
void unpacker_close(struct unpacker *unpacker);

/* 1 for the next member, 0 if no more can be found, or -1. */
int unpacker_next(struct unpacker *unpacker, struct member *member, struct error *error);
/* Whether damage, rather than the end of the archive, is why no more can be found. */
bool unpacker_is_broken(const struct unpacker *unpacker);
/* Before a member's first read: why its bytes cannot be had although they may be sound, or NULL. */
const char *unpacker_try(struct unpacker *unpacker);
/* Some of the member's bytes; 0 at their end, with `ending` set; or -1. */
ssize_t unpacker_read(struct unpacker *unpacker, void *bytes, size_t size,
		      enum stream_ending *ending, struct error *error);

#endif
