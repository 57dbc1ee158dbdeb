/* Finds the XPlane in the profiler's reply as that streams by, in pieces of any size. */
#ifndef CAPTURE_REPLY_H
#define CAPTURE_REPLY_H

#include "base/error.h"
#include "base/wire.h"

/* A reply may hold the trace in two places. The higher is the better. */
enum reply_source {
	REPLY_NO_TRACE,
	REPLY_TOOL_DATA, /* early TensorFlow 2 */
	REPLY_XSPACE,
};

enum reply_payload {
	REPLY_PAYLOAD_SKIPPED,
	REPLY_PAYLOAD_TOOL_NAME,
	REPLY_PAYLOAD_TRACE,
};

/* Set the first three fields and zero the rest. */
struct reply {
	void *context;
	/* A trace begins, and replaces any before it. */
	int (*begin)(void *context, struct error *error);
	int (*write)(void *context, struct text bytes, struct error *error);

	enum reply_source source;
	uint64_t trace_size;
	bool says_empty;

	uint64_t offset;
	char head[WIRE_HEAD_MAX]; /* of the next field, as far as it has come */
	size_t head_size;
	enum reply_payload payload;
	uint64_t payload_left;
	uint64_t tool_end; /* where the tool's entry that we are in ends; else 0 */
	char tool_name[16];
	size_t tool_name_size;
};

int reply_feed(struct reply *reply, struct text bytes, struct error *error);
/* Fails if the last field was not whole. */
int reply_finish(const struct reply *reply, struct error *error);

#endif
