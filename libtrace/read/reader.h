/* A trace joined to the stream and the format that its passes read. */
#ifndef READ_READER_H
#define READ_READER_H

#include "input/walk.h"
#include "read/format.h"

struct reader {
	struct trace trace;
	struct stream *stream; /* borrowed */
	const struct format *format;
	const char *name;
};

/* Release it with trace_release(). It must not move. */
void reader_init(struct reader *reader, struct mltrace *session, const struct found *file,
		 const struct format *format, size_t index);

#endif
