/* A trace joined to the stream and the format that its passes read. */
#ifndef READ_READER_H
#define READ_READER_H

#include "input/walk.h"
#include "read/format.h"

struct reader {
	struct trace trace;
	struct stream *stream; /* borrowed */
	const struct format *format;
};

/* Release it with trace_release(). It must not move. */
void reader_init(struct reader *reader, struct mltrace *session, const struct found *file,
		 const struct format *format, size_t index);

enum probe {
	PROBE_FAILED = -1, /* the system is at fault */
	PROBE_FOREIGN,
	PROBE_UNREADABLE, /* the session's error says why */
	PROBE_NO_EVENTS,
	PROBE_TRACE,
};

/* Reads up to the first event, and consumes nothing. */
enum probe reader_probe(struct mltrace *session, const struct found *file,
			const struct format *format);

#endif
