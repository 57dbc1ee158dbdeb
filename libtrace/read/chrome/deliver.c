#include "read/chrome/deliver.h"

#include "read/chrome/args.h"
#include "read/chrome/held.h"
#include "read/chrome/metadata.h"
#include "read/chrome/rocprof_times.h"
#include "read/dialect_paddle.h"
#include "read/facts/setting.h"
#include "read/json/lex.h"
#include "read/json/mend.h"
#include "read/tuning.h"

static const struct cause cause_no_phase = { SEVERITY_FLAW, "left out an event with no \"ph\"" };
static const struct cause cause_no_time = {
	SEVERITY_FLAW, "left out an event whose \"ts\" or \"dur\" is no time"
};
static const struct cause cause_zero_time = {
	SEVERITY_FLAW, "the profiler gave an event no times; it is counted, with no duration"
};
static const struct cause cause_repeated_member = {
	SEVERITY_PARTIAL, "left out an event that has a member twice, as when bytes are lost"
};
static const struct cause cause_capped = {
	SEVERITY_FLAW,
	"it has exactly as many events as XLA's JSON export keeps, so later ones are probably missing; read the .xplane.pb instead"
};

void note_repairs(struct trace *trace, unsigned repairs, uint64_t offset)
{
	static const struct cause causes[REPAIR_KINDS] = {
		{ SEVERITY_FLAW, "mended a string with unescaped quotes" },
		{ SEVERITY_FLAW, "mended a string with unescaped backslashes" },
		{ SEVERITY_FLAW, "mended a string with raw control characters" },
		{ SEVERITY_FLAW, "read a missing value as null" },
		{ SEVERITY_FLAW, "read a value without quotes as text" },
		{ SEVERITY_FLAW, "mended a missing or extra comma or quote" },
		{ SEVERITY_FLAW, "read a comma in a number as its decimal point" },
	};

	for (; repairs; repairs &= repairs - 1)
		trace_note(trace, &causes[__builtin_ctz(repairs)], offset, TEXT(""));
}

int delivery_catch_up(struct delivery *delivery)
{
	struct turn *turn = delivery->turn;

	delivery->turn = NULL;
	return turn && pipeline_drain(turn) < 0 ? -1 : feed_commit(delivery->feed);
}

struct track *delivery_track(struct delivery *delivery, struct track_id pid, struct track_id tid)
{
	struct trace *trace = delivery->trace;
	struct track **recent =
		&delivery->recent[((uint64_t)pid.number * 7 + (uint64_t)tid.number) %
				  RECENT_TRACKS];

	if (*recent && track_id_equal((*recent)->tid, tid) &&
	    track_id_equal((*recent)->process->pid, pid))
		return *recent;

	/* Other threads may be reading the list, so it must not move under them. */
	if (trace->tracks.count == trace->tracks.capacity) {
		if (delivery_catch_up(delivery) < 0)
			return NULL;
		if (!array_reserve(&trace->tracks, trace->tracks.count + 1)) {
			fail_memory(trace->error);
			return NULL;
		}
	}

	struct process *process = trace_process(trace, pid);

	/* An id that is a word is also a name. */
	if (!process || (process->role == PROCESS_UNNAMED && pid.word.size &&
			 (delivery_catch_up(delivery) < 0 ||
			  dialect_name_process(trace, process, pid.word) < 0)))
		return NULL;
	*recent = trace_track(trace, process, tid);
	if (*recent && (*recent)->role == TRACK_UNNAMED && tid.word.size &&
	    (delivery_catch_up(delivery) < 0 || dialect_name_track(trace, *recent, tid.word) < 0))
		return NULL;
	return *recent;
}

static ALWAYS_INLINE void make_event(struct event *event, struct arg_places *places,
				     const struct delivery *delivery, const struct record *record,
				     struct track *track)
{
	*places = (struct arg_places){ 0 };
	if (record->is_shaped)
		*places = (struct arg_places){ NULL, delivery->feed->sink->facts & ~FACTS_ARGS,
					       delivery->tellings + record->first_telling,
					       record->telling_count };
	event->start = record->start;
	event->duration = 0;
	event->flags = (record->faults & FAULT_BAD_UTF8 ? EVENT_BAD_UTF8 : 0) |
		       (record->lacks_extras ? EVENT_NO_EXTRAS : 0);
	event->phase = record->phase;
	event->name = record->name;
	event->category = record->category;
	event->portable_category = TEXT("");
	event->trace = delivery->trace;
	event->track = track;
	event->occurrences = 1;
	event->offset = record->offset;
	event->raw = record->raw;
	event->args = record->args;
	event->source = places;
	event->lacks = record->lacks;
	event->name_number = NULL;
}

/* Undoes what JSON cannot say of an XPlane's event. */
static void restore_xla(struct event *event, const struct record *record)
{
	uint64_t occurrences;

	if (event->duration == 1)
		event->duration = 0;
	if ((record->marks & MARK_AGGREGATE) &&
	    text_to_u64(json_content(json_find_member(record->args, "num_occurrences")),
			&occurrences) &&
	    occurrences && occurrences <= OCCURRENCES_LIMIT) {
		event->occurrences = occurrences;
		event->flags |= EVENT_UNTIMED;
	}
	if (text_is(event->name, DROPPED_EVENTS_MARKER))
		trace_note(event->trace, &cause_dropped_events, event->offset, TEXT(""));
}

static const struct category *category_of(const struct trace *trace, const struct record *record,
					  const struct track *track, struct text name)
{
	if (record->known)
		return record->known;
	return dialect_settle(trace, track,
			      dialect_infer(track, name, record->marks | MARK_DETAILS_OPTIONAL),
			      name);
}

int deliver_span(struct delivery *delivery, const struct record *record, struct track *track,
		 const struct text *closing_args)
{
	struct trace *trace = delivery->trace;
	struct arg_places places;
	struct event event;

	make_event(&event, &places, delivery, record, track);
	if (text_ends(event.name, "]"))
		event.name = paddle_trim_name(event.name);
	if (closing_args) {
		places = (struct arg_places){ .closing_args = closing_args };
		event.flags |= EVENT_PAIRED;
	}

	const struct category *category = category_of(trace, record, track, event.name);

	dialect_apply(&event, category);
	if (dialect_tells_producer(trace, category) && delivery_catch_up(delivery) < 0)
		return -1;
	dialect_reveal(trace, category);

	bool wanted = event_is_wanted(&event, delivery->feed->sink->kinds);
	const struct cause *fault = NULL;

	if (record->faults & (FAULT_NO_START | FAULT_NO_DURATION))
		fault = &cause_no_time;
	else if (record->duration < 0 || record->duration > DURATION_MAX)
		fault = &cause_impossible_duration;
	else
		event.duration = (picos)record->duration;
	if ((record->marks & MARK_ROCPROF) && !record->known && !fault) {
		rocprof_time_span(&event, record->args);
	} else if (event.flags & EVENT_XLA) {
		restore_xla(&event, record);
	} else if (!fault && !event.start && !event.duration &&
		   (KIND_BIT(event.kind) & KINDS_DEVICE ||
		    (record->known && record->known->producer) ||
		    (event.kind == KIND_ANNOTATION && track->process->producer))) {
		fault = &cause_zero_time;
		event.flags |= EVENT_UNTIMED;
	}
	if (fault && (wanted || delivery->feed->sink->checks_all))
		trace_note(trace, fault, event.offset, TEXT(""));
	if (!wanted || (fault && fault != &cause_zero_time))
		return 0;
	if (event.start > delivery->latest_start)
		delivery->latest_start = event.start;
	return feed_event(delivery->feed, &event);
}

static int see_process_stat(void *context, const struct arg *arg)
{
	const struct event *event = context;

	return setting_see(event->trace, event->track->process, arg);
}

int deliver_other(struct delivery *delivery, const struct record *record, struct track *track)
{
	struct arg_places places;
	struct event event;

	make_event(&event, &places, delivery, record, track);

	event.kind = kind_of_phase(record->phase);
	if (event.kind == KIND_METADATA || (record->faults & FAULT_NO_START)) {
		event.flags |= EVENT_UNTIMED;
		event.start = 0;
	}
	if (event.kind == KIND_METADATA && delivery->feed->sink->reads_setting &&
	    text_is(event.name, "process_stats") &&
	    chrome_each_arg(&event, see_process_stat, &event) < 0)
		return -1;
	rocprof_time_flow(&event);
	trace_see_kinds(delivery->trace, KIND_BIT(event.kind));
	if (!event_is_wanted(&event, delivery->feed->sink->kinds))
		return 0;
	return feed_event(delivery->feed, &event);
}

/* Warns of what is wrong with a record. False if it is of no use. */
static bool is_usable(struct trace *trace, const struct record *record)
{
	if (record->repairs)
		note_repairs(trace, record->repairs, record->offset);
	if (record->faults & FAULT_BAD_UTF8)
		trace_note(trace, &cause_bad_utf8, record->offset, TEXT(""));
	if (record->faults & FAULT_REPEATED_MEMBER) {
		trace_note(trace, &cause_repeated_member, record->offset, TEXT(""));
		return false;
	}
	if (!record->phase && record->members)
		trace_note(trace, &cause_no_phase, record->offset, TEXT(""));
	return record->phase;
}

int deliver_record(struct delivery *delivery, const struct record *record)
{
	if (!is_usable(delivery->trace, record))
		return 0;

	struct track *track = delivery_track(delivery, record->pid, record->tid);

	if (!track)
		return -1;
	if (record->phase == 'M') {
		if (delivery_catch_up(delivery) < 0 ||
		    metadata_apply(record, track, delivery->trace, &delivery->scratch) < 0)
			return -1;
		return deliver_other(delivery, record, track);
	}
	if (track->lane_of)
		track = track->lane_of;
	if (record->phase == 'B' || record->phase == 'E') {
		if (!(record->faults & FAULT_NO_START))
			return held_add(delivery, record, track);
		trace_note(delivery->trace, &cause_no_time, record->offset, TEXT(""));
		return 0;
	}
	if (record->phase != 'X')
		return deliver_other(delivery, record, track);
	delivery->bare_spans += !record->category.size;
	if (dialect_needs_names(delivery->trace, track, record->known, record->name) ||
	    held_may_tie(delivery, record, track))
		return held_add(delivery, record, track);
	return deliver_span(delivery, record, track, NULL);
}

/* Each pass learns the names anew, so that it holds back the same events as the first. */
void delivery_begin(struct delivery *delivery)
{
	struct trace *trace = delivery->trace;

	for (size_t i = 0; i < trace->processes.count; i++)
		trace->processes.items[i]->role = PROCESS_UNNAMED;
	for (size_t i = 0; i < trace->tracks.count; i++) {
		trace->tracks.items[i]->role = TRACK_UNNAMED;
		trace->tracks.items[i]->lane_of = NULL;
	}
}

int delivery_finish(struct delivery *delivery)
{
	const char *producer = delivery->trace->producer;

	if ((delivery->bare_spans == 1000000 || delivery->bare_spans == 5000000) && producer &&
	    !strcmp(producer, "XLA"))
		trace_note(delivery->trace, &cause_capped, NO_OFFSET, TEXT(""));
	return delivery->held ? held_deliver(delivery) : 0;
}

void delivery_release(struct delivery *delivery)
{
	if (delivery->held)
		sorter_free(delivery->held);
	array_release(&delivery->held_tracks);
	buffer_release(&delivery->scratch);
}
