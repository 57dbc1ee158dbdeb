/* A saved state among the inputs. It has no events: result/state.c takes its bytes. */
#include "result/state.h"
#include "read/format.h"

enum {
	STEP = 64 << 10
};

static int state_bid(struct text head)
{
	return text_starts(head, STATE_MAGIC) ? 100 : 0;
}

static int state_scan(struct trace *trace, struct stream *stream, const struct sink *sink)
{
	struct buffer *bytes = sink->saved_state;

	if (!bytes)
		return fail(
			trace->error,
			"a saved state and not a trace; only the tool that saved it can read it");
	for (ssize_t got = STEP; got == STEP; bytes->size += (size_t)got) {
		if (bytes->size > STATE_SIZE_LIMIT)
			return fail(trace->error,
				    "the saved state is over 2 GiB, which is the limit");

		char *room = buffer_room(bytes, STEP);

		got = room ? stream_read(stream, room, STEP, trace->error)
			   : fail_memory(trace->error);
		if (got < 0)
			return -1;
	}
	return format_check_ending(trace, stream, bytes->size);
}

const struct format format_state = {
	.name = "state",
	.bid = state_bid,
	.scan = state_scan,
};
