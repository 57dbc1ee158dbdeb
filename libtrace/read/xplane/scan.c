/* Reads an XSpace plane by plane: its metadata first, wherever that lies, and then its events. */
#include "base/xplane_tags.h"
#include "read/format.h"
#include "read/tuning.h"
#include "read/xplane/events.h"
#include "read/xplane/programs.h"
#include "read/xplane/stats.h"

static int read_plane(const struct plane_outline *outline, struct window *window,
		      struct programs *programs, struct trace *trace, const struct sink *sink)
{
	struct plane plane = { .programs = programs };
	struct stretches stretches = { 0 };
	int status = plane_load(&plane, outline, window, trace, sink);

	if (!status && (sink->reads_ops || sink->reads_setting))
		status = programs_load(programs, outline, window, trace, sink);
	if (!status)
		status = lines_divide(&stretches, &plane, outline, window, trace, sink);
	if (!status)
		status = events_deliver(&stretches, &plane, outline->extent.cut, window->stream,
					trace, sink);
	array_release(&stretches.list);
	plane_release(&plane);
	return status;
}

static int xplane_scan(struct trace *trace, struct stream *stream, const struct sink *sink)
{
	struct window window = { .stream = stream, .reach = tuning_chunk_size() };
	struct outline outline = { 0 };
	struct programs programs = { 0 };
	int status = outline_read(&outline, &window, trace, sink);

	/* Planes with no lines come first: they hold the programs, and when the clock started. */
	for (int with_lines = 0; with_lines < 2; with_lines++)
		for (size_t i = 0; i < outline.planes.count && !status; i++)
			if (!outline.planes.items[i].lines == !with_lines)
				status = read_plane(&outline.planes.items[i], &window, &programs,
						    trace, sink);
	if (!status && sink->reads_setting && sink->header && trace->setting.programs.size)
		status = sink->header(
			sink->context, NULL,
			&(struct arg){ .key = TEXT(PROGRAMS_KEY),
				       .type = ARG_JSON,
				       .text = buffer_text(&trace->setting.programs) });
	array_release(&outline.planes);
	window_release(&window);
	programs_release(&programs);
	return status;
}

/* Takes a field whose payload may run past the bytes at hand. */
static bool next_in_head(struct wire *wire, struct wire_field *field)
{
	bool may_be_cut = wire->end - wire->at < WIRE_HEAD_MAX;

	if (!wire_head(wire, field)) {
		wire->broken = !may_be_cut;
		return false;
	}

	uint64_t left = (uint64_t)(wire->end - wire->at);
	uint64_t size = (field->tag & 7) == WIRE_BYTES ? field->value : 0;

	field->bytes = (struct text){ wire->at, size < left ? size : left };
	wire->at += field->bytes.size;
	return true;
}

static int bid_for_plane(struct text plane)
{
	struct wire wire = wire_over(plane);
	struct wire_field field;
	int bid = 0;

	while (next_in_head(&wire, &field)) {
		uint32_t number = field.tag >> 3;

		if (number <= 6 && (field.tag & 7) != (number == 1 ? WIRE_VARINT : WIRE_BYTES))
			return 0;
		if (field.tag == XPLANE_NAME &&
		    (text_starts(field.bytes, "/") || text_is(field.bytes, "Task Environment")))
			return 80;
		if (number >= 2 && number <= 6)
			bid = 20;
	}
	return wire.broken ? 0 : bid;
}

/* There is no magic number, so the first fields must have the right types. */
static int xplane_bid(struct text head)
{
	struct wire wire = wire_over(head);
	struct wire_field field;
	int best = 0;

	while (best < 80 && next_in_head(&wire, &field)) {
		if (field.tag >> 3 <= 4 && (field.tag & 7) != WIRE_BYTES)
			return 0;

		int bid = field.tag == XSPACE_PLANE ? bid_for_plane(field.bytes) : 0;

		best = bid > best ? bid : best;
	}
	return wire.broken ? 0 : best;
}

const struct format format_xplane = {
	.name = "xplane",
	.bid = xplane_bid,
	.traits = FORMAT_SEEKS | FORMAT_HAS_XEVENTS,
	.scan = xplane_scan,
	.read_facts = xplane_read_facts,
	.each_arg = xplane_each_arg,
};
