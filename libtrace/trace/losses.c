#include "trace/losses.h"

#include "base/wire_write.h"
#include "base/xplane_tags.h"

static const struct cause cause_thinned_events = {
	SEVERITY_NOTICE,
	"this copy was thinned by --max-size, so totals are low and gaps may not be idle; ask the original"
};
static const struct cause cause_thinned_frames = {
	SEVERITY_NOTICE, "this copy was thinned by --max-size, and lacks its Python frames"
};

/* The lines are written into copies, so they can never change. */
static const struct {
	struct text line;
	const struct cause *cause;
} known[LOSS_COUNT] = {
	[LOSS_DROPPED_EVENTS] = { TEXT_INIT("events were dropped"), &cause_dropped_events },
	[LOSS_THINNED_EVENTS] = { TEXT_INIT("thinned: short events are left out"),
				  &cause_thinned_events },
	[LOSS_THINNED_FRAMES] = { TEXT_INIT("thinned: Python frames are left out"),
				  &cause_thinned_frames },
};

struct text loss_line(enum loss loss)
{
	return known[loss].line;
}

bool loss_note(struct trace *trace, struct text line)
{
	for (enum loss loss = 0; loss < LOSS_COUNT; loss++) {
		if (!text_equal(line, known[loss].line))
			continue;
		/* Each copy of a copy may repeat it. */
		if (!(losses_of(trace) & LOSS_BIT(loss)))
			trace_note(trace, known[loss].cause, NO_OFFSET, TEXT(""));
		return true;
	}
	return false;
}

unsigned losses_of(const struct trace *trace)
{
	unsigned losses = 0;

	for (size_t i = 0; i < trace->notes.count; i++)
		for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
			if (trace->notes.items[i].cause == known[loss].cause)
				losses |= LOSS_BIT(loss);
	return losses;
}

void losses_add_member(struct buffer *json, unsigned losses)
{
	const char *before = ",\n\"" LOSSES_KEY "\":[";

	for (enum loss loss = 0; loss < LOSS_COUNT; loss++) {
		if (!(losses & LOSS_BIT(loss)))
			continue;
		buffer_printf(json, "%s\"%.*s\"", before, TEXT_ARGS(known[loss].line));
		before = ",";
	}
	if (losses)
		buffer_add_byte(json, ']');
}

void losses_add_warnings(struct buffer *space, unsigned losses)
{
	for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
		if (losses & LOSS_BIT(loss))
			wire_put_bytes(space, XSPACE_WARNING >> 3, known[loss].line);
}
