/* The kinds of compression. */
#ifndef INPUT_CODEC_H
#define INPUT_CODEC_H

#include "input/source.h"

struct codec {
	const char *name;
	struct text magic;
	/* The source borrows `packed`. NULL is a failure. */
	struct source *(*open)(const struct codec *codec, struct stream *packed,
			       struct error *error);
};

/* The codec of a stream that begins with `head`, or NULL. */
const struct codec *codec_find(struct text head);

struct source *gzip_open(const struct codec *codec, struct stream *packed, struct error *error);
struct source *zstd_open(const struct codec *codec, struct stream *packed, struct error *error);
bool zstd_begins(struct text head);

#endif
