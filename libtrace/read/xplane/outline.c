#include "read/xplane/outline.h"

#include "base/map.h"
#include "base/xplane_tags.h"
#include "read/dialect.h"
#include "read/format.h"
#include "trace/losses.h"

enum {
	HOST_PID = 701,
	FIRST_SPARE_PID = 1001,
};

static const struct cause cause_cut = {
	SEVERITY_PARTIAL,
	"the file is cut short; a plane's names follow its events, so the last plane may be lost whole"
};
static const struct cause cause_broken = {
	SEVERITY_PARTIAL, "skipped the rest of a message that is not valid protobuf"
};
static const struct cause cause_error = { SEVERITY_NOTICE, "the profiler reported an error" };
static const struct cause cause_warning = { SEVERITY_NOTICE, "the profiler warned" };

void xplane_note_broken(struct trace *trace, uint64_t offset)
{
	trace_note(trace, &cause_broken, offset, TEXT(""));
}

static int outline_plane(struct plane_outline *plane, struct window *window, struct trace *trace)
{
	struct extent rest = plane->extent;
	struct located_field field;
	struct text name;
	int status;

	while ((status = window_next(window, &rest, &field, trace->error)) > 0) {
		plane->lines += field.tag == XPLANE_LINE;
		plane->event_entries += field.tag == XPLANE_EVENT_METADATA;
		plane->stat_entries += field.tag == XPLANE_STAT_METADATA;
		if (field.payload.cut && !rest.cut)
			xplane_note_broken(trace, field.offset);
		plane->extent.cut |= field.payload.cut;
		if (field.tag == XPLANE_ID)
			plane->id = (int64_t)field.value;
		if (field.tag == XPLANE_NAME &&
		    (window_payload(window, &field, XPLANE_TEXT_LIMIT, &name, trace->error) < 0 ||
		     trace_keep(trace, name, &plane->name) < 0))
			return -1;
	}
	if (rest.broken && !rest.cut)
		xplane_note_broken(trace, rest.at);
	plane->extent.cut |= rest.broken;
	return status;
}

static int add_plane(struct outline *outline, struct extent extent, struct window *window,
		     struct trace *trace)
{
	struct plane_outline plane = { .extent = extent, .name = TEXT("") };

	if (outline->planes.count >= TRACKS_LIMIT)
		return fail(trace->error, "more than %d planes, which is the limit", TRACKS_LIMIT);
	if (outline->planes.count) {
		const struct plane_outline *last =
			&outline->planes.items[outline->planes.count - 1];

		plane.lines_before = last->lines_before + last->lines;
	}
	if (outline_plane(&plane, window, trace) < 0)
		return -1;
	return array_push(&outline->planes, plane) ? 0 : fail_memory(trace->error);
}

static int report_text(const struct located_field *field, struct window *window,
		       struct trace *trace, const struct sink *sink)
{
	struct arg arg = { .type = ARG_STRING,
			   .key = field->tag == XSPACE_HOSTNAME ? TEXT("hostnames")
				  : field->tag == XSPACE_ERROR  ? TEXT("errors")
								: TEXT("warnings") };

	if (window_payload(window, field, XPLANE_TEXT_LIMIT, &arg.text, trace->error) < 0)
		return -1;
	if (field->tag != XSPACE_HOSTNAME && !loss_note(trace, arg.text))
		trace_note(trace,
			   text_find(arg.text, "dropped") ? &cause_dropped_events
			   : field->tag == XSPACE_ERROR   ? &cause_error
							  : &cause_warning,
			   NO_OFFSET, arg.text);
	return sink->header ? sink->header(sink->context, NULL, &arg) : 0;
}

/* jax.profiler exports one family of devices: the first of these that the file has. */
static const char *exported_family(const struct outline *outline)
{
	static const char *const families[] = { "/device:GPU:", "/device:TPU:", "/device:CUSTOM:" };

	for (size_t family = 0; family < COUNT_OF(families); family++)
		for (size_t i = 0; i < outline->planes.count; i++)
			if (text_starts(outline->planes.items[i].name, families[family]))
				return families[family];
	return families[0];
}

/* Gives a plane the process of this pid, unless another plane has it. */
static int try_pid(struct plane_outline *plane, int64_t pid, struct map *taken, struct trace *trace)
{
	uint64_t *is_taken = map_insert(taken, (uint64_t)pid);

	if (!is_taken)
		return fail_memory(trace->error);
	if (*is_taken)
		return 0;
	*is_taken = true;
	plane->process = trace_process(trace, (struct track_id){ .number = pid });
	if (!plane->process)
		return -1;
	plane->process->sort_index = pid;
	return dialect_name_process(trace, plane->process, plane->name);
}

static int assign_pids(struct outline *outline, struct trace *trace)
{
	const char *family = exported_family(outline);
	struct map taken = { 0 };
	int64_t spare = FIRST_SPARE_PID;
	int status = 0;

	for (size_t i = 0; i < outline->planes.count && !status; i++) {
		struct plane_outline *plane = &outline->planes.items[i];

		if (text_is(plane->name, "/host:CPU"))
			status = try_pid(plane, HOST_PID, &taken, trace);
		else if (text_starts(plane->name, family))
			status = try_pid(plane, (uint32_t)(1 + (uint64_t)plane->id), &taken, trace);
	}
	for (size_t i = 0; i < outline->planes.count; i++)
		while (!status && !outline->planes.items[i].process)
			status = try_pid(&outline->planes.items[i], spare++, &taken, trace);
	map_release(&taken);
	return status;
}

int outline_read(struct outline *outline, struct window *window, struct trace *trace,
		 const struct sink *sink)
{
	struct extent rest = { .end = stream_size(window->stream) };
	struct located_field field = { 0 };
	int status;

	while ((status = window_next(window, &rest, &field, trace->error)) > 0) {
		if (field.tag == XSPACE_PLANE)
			status = add_plane(outline, field.payload, window, trace);
		else if (field.tag == XSPACE_ERROR || field.tag == XSPACE_WARNING ||
			 field.tag == XSPACE_HOSTNAME)
			status = report_text(&field, window, trace, sink);
		if (status < 0)
			return -1;
	}
	if (status < 0 || trace_check_ending(trace, rest.end) < 0)
		return -1;
	if (field.payload.cut && stream_ending(window->stream) != STREAM_CUT)
		trace_note(trace, &cause_cut, rest.end, TEXT(""));
	if (rest.broken)
		xplane_note_broken(trace, rest.at);
	return assign_pids(outline, trace);
}
