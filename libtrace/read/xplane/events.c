#include "read/xplane/events.h"

#include "base/pipeline.h"
#include "base/xplane_tags.h"
#include "read/tuning.h"
#include "read/xplane/layouts.h"
#include "read/xplane/programs.h"
#include "read/xplane/stats.h"
#include "trace/session.h"

struct parsed_event {
	struct event_source source;
	const char *raw;                 /* it ends where its stats do */
	const struct category *category; /* NULL if the event is broken */
	int64_t offset_ps;
	int64_t duration_ps;
	int64_t occurrences; /* -1 unless it is an aggregate */
};

struct placed_work {
	size_t event;
	struct kernel_place place;
};

struct job {
	const struct stretch *stretch;
	struct buffer memory;
	char *bytes;
	ARRAY(struct parsed_event) events;
	bool has_news;                   /* some event brings a warning */
	const struct category *produced; /* the first that tells its producer, or NULL */
	ARRAY(struct placed_work) work;
	struct place_cache *places;
	struct feed feed;
};

struct reading {
	const struct stretches *stretches;
	const struct plane *plane;
	bool is_cut;
	const struct stream *stream;
	struct trace *trace;
	const struct sink *sink;
	size_t claimed;
	struct layouts *layouts; /* by thread */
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

static void parse_event(const struct reading *reading, const struct track *track,
			struct layouts *layouts, struct text raw, struct parsed_event *event)
{
	const struct plane *plane = reading->plane;
	struct wire wire = wire_over(raw);
	struct wire_field field;
	const char *stats;
	uint64_t id = 0;
	struct stat_traits traits = { 0 };

	*event = (struct parsed_event){ .raw = raw.data, .occurrences = -1 };
	/* This is the order in which producers write them. */
	wire_take_short(&wire, XEVENT_METADATA_ID, &id);
	wire_take_short(&wire, XEVENT_OFFSET_PS, (uint64_t *)&event->offset_ps);
	wire_take_short(&wire, XEVENT_DURATION_PS, (uint64_t *)&event->duration_ps);
	stats = wire.at;
	if (!reading->sink->checks_all)
		traits = layouts_pass(layouts, plane, id, &wire);
	while (wire_next(&wire, &field)) {
		if (field.tag == XEVENT_METADATA_ID) {
			id = field.value;
		} else if (field.tag == XEVENT_OFFSET_PS) {
			event->offset_ps = (int64_t)field.value;
			event->occurrences = -1;
		} else if (field.tag == XEVENT_DURATION_PS) {
			event->duration_ps = (int64_t)field.value;
		} else if (field.tag == XEVENT_STAT) {
			unsigned its_marks = 0;
			uint64_t its_facts = 0;

			wire.broken |= !stat_add_traits(plane, field.bytes, &its_marks, &its_facts);
			traits.marks |= its_marks;
			traits.facts |= its_facts;
		} else if (field.tag == XEVENT_OCCURRENCES) {
			event->offset_ps = 0;
			event->occurrences = (int64_t)(field.value & INT64_MAX);
		}
		stats = traits.facts ? stats : wire.at;
		if (!reading->sink->checks_all)
			pass_small_stats(plane, &wire, &traits);
	}

	const struct entry *entry = plane_entry(plane, &plane->events, id);

	event->source =
		(struct event_source){ entry, text_between(stats, wire.end), traits.facts, NULL };
	if (!wire.broken && event->occurrences <= OCCURRENCES_LIMIT)
		event->category = entry->known ? entry->known
					       : dialect_infer(track, entry->name,
							       traits.marks | entry->marks);
}

static bool has_possible_duration(const struct parsed_event *event)
{
	return event->duration_ps >= 0 && event->duration_ps <= DURATION_MAX;
}

static uint64_t offset_of(const struct job *job, const struct parsed_event *event)
{
	return job->stretch->at + (uint64_t)(event->raw - job->bytes);
}

/* What the events of a stretch share. */
static struct event blank_event(const struct reading *reading, const struct job *job,
				unsigned thread)
{
	return (struct event){ .phase = 'X',
			       .trace = reading->trace,
			       .track = job->stretch->track,
			       .thread = thread };
}

/* False if the sink has no use for it. */
static inline bool make_event(struct event *event, const struct reading *reading,
			      const struct job *job, const struct parsed_event *parsed)
{
	const struct event_source *source = &parsed->source;
	uint64_t from_program = source->op ? FACT(SCOPE) | FACT(SCOPE_IS_CERTAIN) : 0;

	if (!parsed->category)
		return false;
	event->offset = offset_of(job, parsed);
	event->start = (wide_picos)job->stretch->timestamp_ns * PICOS_PER_NS + parsed->offset_ps;
	event->duration = parsed->duration_ps;
	event->flags = parsed->occurrences < 0 ? 0 : EVENT_UNTIMED;
	event->occurrences = parsed->occurrences > 1 ? (uint64_t)parsed->occurrences : 1;
	event->name = source->entry->name;
	event->name_number = source->entry->number;
	event->category = source->entry->category;
	event->raw = text_between(parsed->raw, source->stats.data + source->stats.size);
	event->source = source;
	event->lacks =
		~(source->facts | source->entry->facts | from_program | FACTS_IMPLIED | FACTS_ARGS);
	dialect_apply(event, parsed->category);
	return has_possible_duration(parsed) && event_is_wanted(event, reading->sink->kinds);
}

static int place_work(const struct reading *reading, struct job *job, struct turn *turn)
{
	struct event event = blank_event(reading, job, turn->thread);

	if (!job->places && !(job->places = calloc(1, sizeof(*job->places))))
		return fail_memory(turn->error);
	for (size_t i = 0; i < job->events.count; i++) {
		const struct parsed_event *parsed = &job->events.items[i];
		struct placed_work work = { .event = i };

		if (!parsed->category || !(category_kinds(parsed->category) & KINDS_DEVICE) ||
		    !make_event(&event, reading, job, parsed) ||
		    !(KIND_BIT(event.kind) & KINDS_DEVICE))
			continue;
		if (programs_place(reading->plane->programs, job->places, &event, &work.place) <
		    0) {
			error_copy(turn->error, reading->trace->error);
			return -1;
		}
		if (!array_push(&job->work, work))
			return fail_memory(turn->error);
	}
	return 0;
}

static int parse_stretch(void *context, void *memory, struct turn *turn)
{
	const struct reading *reading = context;
	struct job *job = memory;
	size_t size = (size_t)(job->stretch->end - job->stretch->at);
	unsigned wanted = reading->sink->checks_all ? KINDS_ALL : reading->sink->kinds;
	struct wire_field field;

	job->events.count = job->work.count = 0;
	job->has_news = false;
	job->produced = NULL;
	job->bytes = buffer_room_to_read(&job->memory, size + WIRE_SLACK, job->stretch->at);
	if (!job->bytes)
		return fail_memory(turn->error);
	memset(job->bytes + size, 0, WIRE_SLACK);
	if (stream_read_at(reading->stream, job->stretch->at, job->bytes, size, turn->error) < 0)
		return -1;

	struct wire wire = wire_over((struct text){ job->bytes, size });

	while (wire_next(&wire, &field)) {
		if (field.tag != XLINE_EVENT)
			continue;
		if (!array_reserve(&job->events, job->events.count + 1))
			return fail_memory(turn->error);

		struct parsed_event *event = &job->events.items[job->events.count];

		parse_event(reading, job->stretch->track, &reading->layouts[turn->thread],
			    field.bytes, event);

		const struct category *category = event->category;

		if (reading->is_cut && event->source.entry == &reading->plane->unknown)
			continue;
		if (category && !(category_kinds(category) & wanted)) {
			trace_see_kinds(reading->trace, KIND_BIT(category->kind));
			continue;
		}
		job->events.count++;
		job->has_news |= !category || !has_possible_duration(event);
		if (!job->produced && category && category->producer)
			job->produced = category;
	}
	if (wire.broken)
		return fail(turn->error, "the file changed while it was being read");
	return reading->plane->programs->instructions.count ? place_work(reading, job, turn) : 0;
}

static void report_news(const struct reading *reading, const struct job *job)
{
	for (size_t i = 0; i < job->events.count; i++) {
		const struct parsed_event *event = &job->events.items[i];

		if (!event->category) {
			xplane_note_broken(reading->trace, offset_of(job, event));
			continue;
		}
		dialect_reveal(reading->trace, event->category);
		if (!has_possible_duration(event))
			trace_note(reading->trace, &cause_impossible_duration,
				   offset_of(job, event), TEXT(""));
	}
}

static int deliver_stretch(void *context, void *memory, struct turn *turn)
{
	const struct reading *reading = context;
	struct job *job = memory;
	struct event event = blank_event(reading, job, turn->thread);

	job->feed.sink = reading->sink;
	job->feed.thread = turn->thread;
	for (size_t i = 0; i < job->events.count; i++)
		if (make_event(&event, reading, job, &job->events.items[i]) &&
		    feed_event(&job->feed, &event) < 0)
			return -1;
	return 0;
}

static int settle_stretch(void *context, void *memory, struct turn *turn)
{
	const struct reading *reading = context;
	struct trace *trace = reading->trace;
	struct job *job = memory;

	session_progress(trace, job->stretch->end, stream_size(reading->stream));
	if (job->produced && !trace->producer) {
		if (pipeline_drain(turn) < 0)
			return -1;
		trace->producer = job->produced->producer;
	}
	if (job->has_news)
		report_news(reading, job);
	for (size_t i = 0; i < job->work.count; i++) {
		struct event_source *source = &job->events.items[job->work.items[i].event].source;
		struct instruction *op = programs_find_op(
			reading->plane->programs, job->stretch->track, &job->work.items[i].place);

		source->op = source->facts & FACT(SCOPE_IS_CERTAIN) ? NULL : op;
	}
	return reading->sink->take ? 0 : deliver_stretch(context, memory, turn);
}

static int commit_stretch(void *context, void *job, struct turn *turn)
{
	(void)context;
	(void)turn;
	return feed_commit(&((struct job *)job)->feed);
}

static void release_job(void *memory)
{
	struct job *job = memory;

	buffer_release(&job->memory);
	array_release(&job->events);
	array_release(&job->work);
	if (job->places)
		buffer_release(&job->places->key);
	free(job->places);
	feed_release(&job->feed);
}

int events_deliver(const struct stretches *stretches, const struct plane *plane, bool is_cut,
		   const struct stream *stream, struct trace *trace, const struct sink *sink)
{
	struct reading reading = { stretches, plane, is_cut, stream, trace, sink, 0, NULL };
	struct pipeline pipeline = { .context = &reading,
				     .job_size = sizeof(struct job),
				     .starts_at_once = true,
				     .claim = claim_stretch,
				     .parse = parse_stretch,
				     .settle = settle_stretch,
				     .work = sink->take ? deliver_stretch : NULL,
				     .commit = commit_stretch,
				     .release = release_job };
	uint64_t size = 0;

	for (size_t i = 0; i < stretches->list.count; i++)
		size += stretches->list.items[i].end - stretches->list.items[i].at;
	if (!size)
		return 0;

	/* Many short lines are many jobs, but not worth a thread. */
	unsigned threads = size > 2 * tuning_chunk_size() ? trace->threads : 1;

	reading.layouts = calloc(threads, sizeof(*reading.layouts));

	int status = reading.layouts ? pipeline_run(&pipeline, threads, trace->error)
				     : fail_memory(trace->error);

	free(reading.layouts);
	return status;
}
