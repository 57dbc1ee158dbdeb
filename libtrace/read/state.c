/* A saved state among the inputs. It has no events: result/state.c reads its bytes. */
#include "result/state.h"
#include "read/format.h"

static int state_bid(struct text head)
{
	return text_starts(head, STATE_MAGIC) ? 100 : 0;
}

static int state_scan(struct trace *trace, struct stream *stream, const struct sink *sink)
{
	(void)stream;
	(void)sink;
	return fail(trace->error,
		    "a saved state and not a trace; only the tool that saved it can read it");
}

const struct format format_state = {
	.name = "state",
	.traits = FORMAT_IS_STATE,
	.bid = state_bid,
	.scan = state_scan,
};
