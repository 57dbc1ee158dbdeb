#include "read/xplane/line.h"

#include "base/xplane_tags.h"
#include "read/tuning.h"
#include "read/xplane/hop.h"

/* Above the pids of planes, and with room for TRACKS_LIMIT below 2^31. */
#define SHARER_PIDS_FROM 2000000000

struct line {
	uint64_t id;
	uint64_t display_id;
	int64_t timestamp_ns;
	struct text name;
	struct text display_name;
};

struct divider {
	struct stretches *stretches;
	const struct plane *plane;
	const struct plane_outline *outline;
	struct process *process;    /* of the line at hand */
	struct text line_processes; /* of those that follow */
	struct map sharers;         /* by their number there: a process's index, plus 1 */
	struct window *window;
	struct trace *trace;
	const struct sink *sink;
	int64_t position;    /* of the line in its plane, from 1 */
	struct map line_ids; /* by tid */
	uint64_t spare_tid;
};

static int read_field(struct divider *divider, struct line *line, const struct located_field *field)
{
	struct trace *trace = divider->trace;
	struct text text;

	if (field->tag == XLINE_ID)
		line->id = field->value;
	else if (field->tag == XLINE_DISPLAY_ID)
		line->display_id = field->value;
	else if (field->tag == XLINE_TIMESTAMP_NS)
		line->timestamp_ns = (int64_t)field->value;
	if (field->tag != XLINE_NAME && field->tag != XLINE_DISPLAY_NAME)
		return 0;
	if (window_payload(divider->window, field, EVENT_SIZE_LIMIT, &text, trace->error) < 0)
		return -1;
	return trace_keep(trace, text,
			  field->tag == XLINE_NAME ? &line->name : &line->display_name);
}

int stretches_add(struct stretches *stretches, uint64_t at, uint64_t end, struct error *error)
{
	if (at < end && !array_push(&stretches->list, (struct stretch){ .at = at, .end = end }))
		return fail_memory(error);
	return 0;
}

static void hop_in_window(const struct window *window, struct extent *rest, uint64_t limit)
{
	uint64_t end = window->offset + window->bytes.size;

	if (rest->at >= window->offset && rest->at < limit && rest->at < end)
		rest->at =
			window->offset +
			hop_events(window->bytes.data, (size_t)(rest->at - window->offset),
				   (size_t)(limit - window->offset),
				   (size_t)((end < rest->end ? end : rest->end) - window->offset));
}

static int hop_line(struct divider *divider, struct extent rest, struct line *line)
{
	struct trace *trace = divider->trace;
	size_t size = divider->window->reach;
	uint64_t begin = rest.at;
	bool is_first = true;
	struct located_field field;
	int status;

	while ((status = window_next(divider->window, &rest, &field, trace->error)) > 0) {
		if (field.payload.cut) {
			rest.at = field.offset;
			rest.broken = true;
			break;
		}
		if (extent_size(field.payload) > EVENT_SIZE_LIMIT)
			return fail(trace->error,
				    "the event at byte %llu is longer than " EVENT_SIZE_LIMIT_TEXT
				    ", which is the limit",
				    (unsigned long long)field.offset);
		if (read_field(divider, line, &field) < 0)
			return -1;
		hop_in_window(divider->window, &rest, begin + size);
		if (rest.at - begin < size)
			continue;
		if (stretches_add(divider->stretches, begin, rest.at, trace->error) < 0)
			return -1;
		/* Once, since a line with events that are not plain would start the threads again
		 * and again. */
		if (is_first && extent_size(rest) > 8 * size &&
		    hop_long_line(divider->stretches, &rest, divider->window, trace) < 0)
			return -1;
		is_first = false;
		begin = rest.at;
	}
	if (rest.broken && !rest.cut)
		xplane_note_broken(trace, rest.at);
	return status < 0 ? -1 : stretches_add(divider->stretches, begin, rest.at, trace->error);
}

/*
 * jax.profiler's tid: 32 bits of the display id, or of the id. Where ops nest, different lines
 * must not share one, or one thread's ops would be taken for the children of another's.
 */
static int choose_tid(struct divider *divider, const struct line *line, int64_t *tid)
{
	bool nests = divider->process->role == PROCESS_XLA_TPU ||
		     (divider->process->role == PROCESS_XLA_CPU &&
		      (divider->plane->possible_marks & MARK_HLO_OP));

	*tid = (uint32_t)(line->display_id ? line->display_id : line->id);
	for (; nests; *tid = (int64_t)++divider->spare_tid) {
		const uint64_t *owner = map_find(&divider->line_ids, (uint64_t)*tid);

		if (owner && *owner != line->id)
			continue;

		uint64_t *claim = map_insert(&divider->line_ids, (uint64_t)*tid);

		if (!claim)
			return fail_memory(divider->trace->error);
		*claim = line->id;
		break;
	}
	return 0;
}

static struct track *track_of(struct divider *divider, const struct line *line)
{
	struct track_id tid = { 0 };

	if (choose_tid(divider, line, &tid.number) < 0)
		return NULL;

	struct track *track = trace_track(divider->trace, divider->process, tid);

	if (!track)
		return NULL;

	/* Of lines that share a track, the last names it, but a stream stays a stream. */
	unsigned role = track->role;

	if (dialect_name_track(divider->trace, track,
			       line->name.size ? line->name : line->display_name) < 0)
		return NULL;
	if (role == TRACK_STREAM || role == TRACK_XLA_OPS)
		track->role = role;
	if (line->display_name.size)
		track->name = line->display_name;
	track->sort_index =
		divider->process->role == PROCESS_XLA_CPU ? divider->position : tid.number;
	return track;
}

/* Viewers want one plane for the host, so that may hold the threads of several processes. */
static int find_process(struct divider *divider)
{
	struct trace *trace = divider->trace;
	struct text word;
	uint64_t number;

	divider->process = divider->outline->process;
	if (!text_split(&divider->line_processes, ' ', &word) || !text_to_u64(word, &number) ||
	    !number)
		return 0;

	uint64_t *index = map_insert(&divider->sharers, number);

	if (!index)
		return fail_memory(trace->error);
	if (!*index) {
		/* Its first line's place in the file is the same in every pass. */
		int64_t pid = SHARER_PIDS_FROM + (int64_t)divider->outline->lines_before +
			      divider->position;
		struct process *sharer = trace_process(trace, (struct track_id){ .number = pid });

		if (!sharer)
			return -1;
		*index = (uint64_t)sharer->index + 1;
		*sharer = *divider->process;
		sharer->index = (uint32_t)(*index - 1);
		sharer->pid.number = pid;
	}
	divider->process = trace->processes.items[*index - 1];
	return 0;
}

static int divide_line(struct divider *divider, struct extent extent)
{
	struct stretches *stretches = divider->stretches;
	const struct plane *plane = divider->plane;
	struct line line = { .name = TEXT(""), .display_name = TEXT("") };
	size_t first = stretches->list.count;

	divider->position++;
	if (hop_line(divider, extent, &line) < 0 || find_process(divider) < 0)
		return -1;

	struct track *track = track_of(divider, &line);

	if (!track)
		return -1;
	if (!divider->sink->checks_all && !plane->has_categories &&
	    !(dialect_track_kinds(track, plane->possible_marks) & divider->sink->kinds))
		stretches->list.count = first;
	for (size_t i = first; i < stretches->list.count; i++) {
		stretches->list.items[i].track = track;
		stretches->list.items[i].timestamp_ns = line.timestamp_ns;
	}
	return 0;
}

int lines_divide(struct stretches *stretches, const struct plane *plane,
		 const struct plane_outline *outline, struct window *window, struct trace *trace,
		 const struct sink *sink)
{
	struct divider divider = { .stretches = stretches,
				   .plane = plane,
				   .outline = outline,
				   .line_processes = plane->line_processes,
				   .window = window,
				   .trace = trace,
				   .sink = sink };
	struct extent rest = outline->extent;
	struct located_field field;
	int status;

	if (!sink->checks_all && !plane->has_categories &&
	    !(sink->kinds & KIND_BIT(KIND_METADATA)) && outline->process &&
	    !(dialect_process_kinds(outline->process, plane->possible_marks) & sink->kinds))
		return 0;
	while ((status = window_next(window, &rest, &field, trace->error)) > 0)
		if (field.tag == XPLANE_LINE && (status = divide_line(&divider, field.payload)) < 0)
			break;
	map_release(&divider.line_ids);
	map_release(&divider.sharers);
	return status;
}
