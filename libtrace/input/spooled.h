/* A file that was put in a spool, to be read as a stream later. */
#ifndef INPUT_SPOOLED_H
#define INPUT_SPOOLED_H

#include "base/spool.h"
#include "input/stream.h"

struct spooled {
	uint64_t begin;
	uint64_t end;
	enum stream_ending ending;
};

/* NULL is a failure. */
struct stream *stream_open_spooled(const struct spool *spool, struct spooled bytes,
				   struct error *error);

#endif
