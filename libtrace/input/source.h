/* What a stream draws its bytes from, unless it is a plain file. Each kind embeds this first. */
#ifndef INPUT_SOURCE_H
#define INPUT_SOURCE_H

#include "input/stream.h"

struct source {
	/* The next bytes, as many as are at hand; 0 at the end, or -1. */
	ssize_t (*read)(struct source *source, void *bytes, size_t size, struct error *error);
	void (*close)(struct source *source);
	enum stream_ending ending; /* set by the time that `read` gives 0 */
};

/* Like stream_open(). It takes over the source, even if it fails. */
struct stream *stream_open_source(struct source *source, struct error *error);

#endif
