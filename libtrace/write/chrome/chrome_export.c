#include "write/chrome/chrome_export.h"

struct writing {
	struct chrome_writer *writer;
	const struct lanes *lanes;
};

static int take(void *context, void *memory, const struct event *event)
{
	const struct writing *writing = context;
	const struct chrome_writer *writer = writing->writer;
	struct chrome_part *part = memory;
	uint32_t lane = lanes_seat(writing->lanes, event->offset, &part->seat_hint)->lane;
	struct launch_note note;
	struct event kernel;

	if (event->kind == KIND_METADATA && chrome_tracks_covers(event))
		return 0;
	if (!part->out.size)
		chrome_part_begin(part, writer);

	int is_paired = writer->layout.adds_flows ? launch_note_of(&note, event, lane) : 0;

	if (is_paired < 0)
		return -1;
	if (is_paired && !array_push(&part->notes, note))
		return fail_memory(writer->error);
	if (writer->layout.settles_stand_ins && (event->flags & EVENT_STAND_IN)) {
		kernel = *event;
		kernel.name = event_kernel_name(event);
		kernel.portable_category = event->flags & EVENT_STATIC
						   ? TEXT("paddle_static_kernel")
						   : TEXT("paddle_dygraph_kernel");
		event = &kernel;
	}
	return record_write(&part->records, event,
			    chrome_tracks_address(&writer->tracks, event->track->index, lane));
}

static int commit(void *writing, void *part)
{
	return chrome_part_commit(((struct writing *)writing)->writer, part);
}

static int take_header(void *writing, const struct process *process, const struct arg *arg)
{
	return chrome_add_header(((struct writing *)writing)->writer, process, arg);
}

static int name_tracks(struct chrome_tracks *tracks, const struct lanes *lanes)
{
	size_t count;
	const struct seat *seats = lanes_seats(lanes, &count);
	int status = chrome_tracks_name_all(tracks);

	for (size_t i = 0; i < count && !status; i++)
		status = chrome_tracks_name(tracks, tracks->trace->tracks.items[seats[i].track],
					    seats[i].lane);
	return status;
}

static int seat_derived(struct lanes *lanes, const struct derived *derived)
{
	for (size_t i = 0; i < derived->slices.count; i++) {
		const struct derived_slice *slice = &derived->slices.items[i];
		struct span span = { .start = slice->start,
				     .duration = slice->duration,
				     .offset = i,
				     .track = slice->track };

		if (lanes_add(lanes, &span, false) < 0)
			return -1;
	}
	return lanes_assign(lanes);
}

static int add_derived(struct chrome_writer *writer, const struct export *export)
{
	const struct derived *derived = &export->derived;
	struct lanes *lanes = NULL;
	int status = 0;

	if (export->lanes && derived->slices.count) {
		lanes = lanes_new(LANES_JSON, export->trace, false);
		status = lanes ? seat_derived(lanes, derived) : -1;
	}
	for (size_t i = 0; i < derived->slices.count && !status; i++) {
		struct event event = derived_event(derived, i);

		status = chrome_add_event(writer, &event,
					  lanes_seat(lanes, i, &(size_t){ 0 })->lane);
	}
	lanes_free(lanes);
	return status;
}

int chrome_add_export(struct chrome_writer *writer, struct export *export,
		      const struct chrome_layout *layout)
{
	struct writing writing = { writer, export->lanes };
	struct sink sink = { .context = &writing,
			     .facts = layout->adds_flows ? FACT(CORRELATION) : 0,
			     .take = take,
			     .commit = commit,
			     .release = chrome_part_release,
			     .part_size = sizeof(struct chrome_part),
			     .header = take_header };

	if (chrome_begin_trace(writer, export->trace, layout) < 0 ||
	    name_tracks(&writer->tracks, export->lanes) < 0 || export_scan(export, &sink) < 0 ||
	    add_derived(writer, export) < 0)
		return -1;
	return chrome_end_trace(writer);
}

int export_as_chrome(struct export *export)
{
	struct chrome_layout layout = { .shift = export->shift,
					.adds_flows = export_adds_flows(export) };
	struct chrome_writer writer;

	chrome_open(&writer, export->output, export->trace->error);

	int status = chrome_add_export(&writer, export, &layout) < 0
			     ? -1
			     : chrome_finish(&writer, export_base_ns(export));

	chrome_release(&writer);
	return status;
}
