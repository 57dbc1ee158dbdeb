#include "read/xplane/events.h"

#include "base/pipeline.h"
#include "base/xplane_tags.h"
#include "read/tuning.h"
#include "read/xplane/programs.h"
#include "read/xplane/stats.h"
#include "trace/session.h"

struct parsed_event {
	struct text raw;
	const struct entry *entry;
	const struct category *category; /* NULL if the event is broken */
	int64_t offset_ps;
	int64_t duration_ps;
	int64_t occurrences; /* -1 unless it is an aggregate */
};

struct job {
	const struct stretch *stretch;
	struct buffer memory;
	char *bytes;
	ARRAY(struct parsed_event) events;
	unsigned kinds_seen;
};

struct reading {
	const struct stretches *stretches;
	const struct plane *plane;
	bool is_cut;
	const struct stream *stream;
	struct trace *trace;
	const struct sink *sink;
	size_t claimed;
};

static int claim_stretch(void *context, void *memory, struct error *error)
{
	struct reading *reading = context;
	struct job *job = memory;

	(void)error;
	if (reading->claimed == reading->stretches->list.count)
		return 0;
	job->stretch = &reading->stretches->list.items[reading->claimed++];
	return 1;
}

/* Passes the stats that are short and begin with a small key, as nearly all are, by that key alone.
 */
static inline unsigned hop_stats(const struct plane *plane, struct wire *wire)
{
	const unsigned char *at = (const unsigned char *)wire->at;
	const unsigned char *end = (const unsigned char *)wire->end;
	unsigned marks = 0;

	while (end - at >= 4 && at[0] == XEVENT_STAT && at[2] == XSTAT_METADATA_ID &&
	       (at[1] | at[3]) < 0x80 && at[1] >= 2 && at[1] <= end - at - 2 &&
	       plane->small_marks[at[3]] != MARK_EAGER) {
		marks |= plane->small_marks[at[3]];
		at += 2 + at[1];
	}
	wire->at = (const char *)at;
	return marks;
}

static void parse_event(const struct reading *reading, const struct track *track,
			struct parsed_event *event)
{
	const struct plane *plane = reading->plane;
	struct wire wire = wire_over(event->raw);
	struct wire_field field;
	uint64_t id = 0;
	unsigned marks = 0;

	while (wire_next(&wire, &field)) {
		if (field.tag == XEVENT_STAT) {
			wire.broken |= !stat_add_mark(plane, field.bytes, &marks);
		} else if (field.tag == XEVENT_METADATA_ID) {
			id = field.value;
		} else if (field.tag == XEVENT_DURATION_PS) {
			event->duration_ps = (int64_t)field.value;
		} else if (field.tag == XEVENT_OFFSET_PS) {
			event->offset_ps = (int64_t)field.value;
			event->occurrences = -1;
		} else if (field.tag == XEVENT_OCCURRENCES) {
			event->offset_ps = 0;
			event->occurrences = (int64_t)(field.value & INT64_MAX);
		}
		if (!reading->sink->checks_all)
			marks |= hop_stats(plane, &wire);
	}
	event->entry = plane_entry(plane, &plane->events, id);
	if (wire.broken || event->occurrences > OCCURRENCES_LIMIT)
		return;
	event->category = event->entry->known;
	if (!event->category)
		event->category =
			dialect_infer(track, event->entry->name, marks | event->entry->marks);
}

static int parse_stretch(void *context, void *memory, struct error *error)
{
	const struct reading *reading = context;
	struct job *job = memory;
	size_t size = (size_t)(job->stretch->end - job->stretch->at);
	unsigned wanted = reading->sink->checks_all ? KINDS_ALL : reading->sink->kinds;
	struct wire_field field;

	job->events.count = 0;
	job->kinds_seen = 0;
	job->bytes = buffer_room_to_read(&job->memory, size, job->stretch->at);
	if (!job->bytes)
		return fail_memory(error);
	if (stream_read_at(reading->stream, job->stretch->at, job->bytes, size, error) < 0)
		return -1;

	struct wire wire = wire_over((struct text){ job->bytes, size });

	while (wire_next(&wire, &field)) {
		struct parsed_event event = { .raw = field.bytes, .occurrences = -1 };

		if (field.tag != XLINE_EVENT)
			continue;
		parse_event(reading, job->stretch->track, &event);
		if (reading->is_cut && event.entry == &reading->plane->unknown)
			continue;
		if (event.category && !(category_kinds(event.category) & wanted))
			job->kinds_seen |= KIND_BIT(event.category->kind);
		else if (!array_push(&job->events, event))
			return fail_memory(error);
	}
	return wire.broken ? fail(error, "the file changed while it was being read") : 0;
}

static int deliver_event(const struct reading *reading, const struct job *job,
			 const struct parsed_event *parsed, struct event *event)
{
	const struct sink *sink = reading->sink;
	struct text op = TEXT("");

	event->offset = job->stretch->at + (uint64_t)(parsed->raw.data - job->bytes);
	if (!parsed->category) {
		xplane_note_broken(reading->trace, event->offset);
		return 0;
	}
	event->start = (wide_picos)job->stretch->timestamp_ns * PICOS_PER_NS + parsed->offset_ps;
	event->duration = parsed->duration_ps;
	event->flags = parsed->occurrences < 0 ? 0 : EVENT_UNTIMED;
	event->occurrences = parsed->occurrences > 1 ? (uint64_t)parsed->occurrences : 1;
	event->name = parsed->entry->name;
	event->category = parsed->entry->category;
	event->raw = parsed->raw;
	event->source = parsed->entry;
	event->args = TEXT("");
	dialect_apply(event, parsed->category);
	if (event->duration < 0 || event->duration > DURATION_MAX) {
		trace_note(reading->trace, &cause_impossible_duration, event->offset, TEXT(""));
		return 0;
	}
	if (!event_is_wanted(event, sink->kinds))
		return 0;
	if (sink->reads_ops && programs_find_op(reading->plane->programs, event, &op) < 0)
		return -1;
	event->args = op;
	return sink->event(sink->context, event);
}

static int deliver_stretch(void *context, void *memory, struct error *error)
{
	const struct reading *reading = context;
	const struct job *job = memory;
	struct event event = { .phase = 'X',
			       .trace = reading->trace,
			       .track = job->stretch->track };

	(void)error; /* it is the trace's */
	session_progress(reading->trace, job->stretch->end, stream_size(reading->stream));
	reading->trace->kinds_seen |= job->kinds_seen;
	for (size_t i = 0; i < job->events.count; i++)
		if (deliver_event(reading, job, &job->events.items[i], &event) < 0)
			return -1;
	return 0;
}

static void release_job(void *memory)
{
	struct job *job = memory;

	buffer_release(&job->memory);
	array_release(&job->events);
}

int events_deliver(const struct stretches *stretches, const struct plane *plane, bool is_cut,
		   const struct stream *stream, struct trace *trace, const struct sink *sink)
{
	struct reading reading = { stretches, plane, is_cut, stream, trace, sink, 0 };
	struct pipeline pipeline = { .context = &reading,
				     .job_size = sizeof(struct job),
				     .claim = claim_stretch,
				     .work = parse_stretch,
				     .commit = deliver_stretch,
				     .release = release_job };
	uint64_t size = 0;

	for (size_t i = 0; i < stretches->list.count; i++)
		size += stretches->list.items[i].end - stretches->list.items[i].at;
	/* Many short lines are many jobs, but not worth a thread. */
	return pipeline_run(&pipeline,
			    size > 2 * tuning_chunk_size() ? trace->session->input.threads : 1,
			    trace->error);
}
