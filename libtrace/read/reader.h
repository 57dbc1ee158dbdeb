/* Joining a trace to the stream and the format that its passes read. */
#ifndef READ_READER_H
#define READ_READER_H

#include "input/walk.h"
#include "read/format.h"

/* Release it with trace_release(). It must not move. */
void reader_open(struct trace *trace, struct mltrace *session, const struct found *file,
		 const struct format *format);

#endif
