#include "read/torch_trace/events.h"

#include "model/compile_marks.h"
#include "read/chrome/args.h"
#include "read/json/lex.h"

enum {
	/* How far down an end looks for its beginning. All threads share one stack. */
	MATCH_REACH = 256,
	FACT_ARGS = 2,
};

static const struct cause cause_damaged = { SEVERITY_PARTIAL,
					    "left out a record that is cut short or damaged" };
static const struct cause cause_unfinished = {
	SEVERITY_FLAW,
	"a phase never ends, as when its process is killed, so it counts up to the log's last event"
};
static const struct cause cause_unbegun = { SEVERITY_FLAW,
					    "a phase ends that never began, so it has no time" };

/* PyTorch gives every event the pid 0, so a track is that of the line's own. */
static struct track *track_of(struct log_events *events, int64_t pid)
{
	struct trace *trace = events->delivery.trace;

	if (events->track && events->track->process->pid.number == pid)
		return events->track;

	struct process *process = trace_process(trace, (struct track_id){ .number = pid });

	events->track = process ? trace_track(trace, process, (struct track_id){ 0 }) : NULL;
	return events->track;
}

static int begin_phase(struct log_events *events, const struct record *record, struct track *track)
{
	static const char padding[JSON_PADDING];
	struct open_phase phase = { *record, track, events->stacked.size };

	buffer_add_text(&events->stacked, record->name);
	buffer_add_text(&events->stacked, record->category);
	buffer_add_text(&events->stacked, record->args);
	buffer_add(&events->stacked, padding, sizeof(padding));
	return !events->stacked.failed && array_push(&events->open, phase)
		       ? 0
		       : fail_memory(events->delivery.trace->error);
}

static int close_phase(struct log_events *events, size_t index, wide_picos end,
		       const struct text *closing_args)
{
	struct open_phase phase = events->open.items[index];
	struct record *span = &phase.record;

	span->name.data = events->stacked.data + phase.at;
	span->category.data = span->name.data + span->name.size;
	span->args.data = span->category.data + span->category.size;
	span->raw = span->args;
	span->phase = 'X';
	span->duration = end - span->start;
	span->faults &= FAULT_BAD_UTF8;
	span->known = dialect_category(span->category);

	int status = deliver_span(&events->delivery, span, phase.track, closing_args);

	events->open.count--;
	memmove(&events->open.items[index], &events->open.items[index + 1],
		(events->open.count - index) * sizeof(phase));
	if (index == events->open.count)
		events->stacked.size = index ? phase.at : 0;
	return status;
}

static int end_phase(struct log_events *events, const struct record *end, struct track *track)
{
	size_t count = events->open.count;

	for (size_t depth = 1; depth <= count && depth <= MATCH_REACH; depth++) {
		const struct open_phase *phase = &events->open.items[count - depth];
		struct text name = { events->stacked.data + phase->at, phase->record.name.size };

		if (phase->track == track && text_equal(name, end->name))
			return close_phase(events, count - depth, end->start, &end->args);
	}
	trace_note(events->delivery.trace, &cause_unbegun, end->offset, end->name);
	return 0;
}

static int take_event(struct log_events *events, const struct entry *entry, struct track *track)
{
	struct record record = entry->record;

	record.offset = entry->offset;
	events->now = record.start;
	events->has_time = true;
	if (record.faults & FAULT_BAD_UTF8)
		trace_note(events->delivery.trace, &cause_bad_utf8, record.offset, TEXT(""));
	switch (record.phase) {
	case 'B':
		return begin_phase(events, &record, track);
	case 'E':
		return end_phase(events, &record, track);
	case 'X':
		return deliver_span(&events->delivery, &record, track, NULL);
	default:
		return deliver_other(&events->delivery, &record, track);
	}
}

/* As PyTorch spells it: "0/1", and "!2" or "!2/0/1" under compiled autograd. */
static struct text compile_id(struct buffer *out, const struct entry *entry)
{
	const int64_t parts[] = { entry->autograd, entry->frame, entry->compile };

	out->size = 0;
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		if (parts[i] == NO_NUMBER)
			continue;
		if (!i || out->size)
			buffer_add_byte(out, i ? '/' : '!');
		buffer_add_i64(out, parts[i]);
	}
	return buffer_text(out);
}

/* A fact is an event with no JSON behind it, and with its arguments as its `source`. */
static int take_fact(struct log_events *events, const struct entry *entry, const char *name,
		     struct text detail)
{
	const struct sink *sink = events->delivery.sink;
	const struct arg args[FACT_ARGS] = {
		{ .key = TEXT(COMPILE_ID), .text = compile_id(&events->id, entry) },
		{ .key = TEXT(FACT_DETAIL), .text = detail },
	};
	struct event event = {
		.start = events->now,
		.kind = KIND_INSTANT,
		.flags = events->has_time ? 0 : EVENT_UNTIMED,
		.phase = 'i',
		.name = text_of(name),
		.category = TEXT(FACT_CATEGORY),
		.trace = events->delivery.trace,
		.track = events->track,
		.occurrences = 1,
		.offset = entry->offset,
		.source = args,
	};

	if (events->id.failed || events->place.failed)
		return fail_memory(event.trace->error);
	event.trace->kinds_seen |= KIND_BIT(KIND_INSTANT);
	return event_is_wanted(&event, sink->kinds) ? sink->event(sink->context, &event) : 0;
}

static int take_start(struct log_events *events, const struct entry *entry)
{
	const uint64_t *file = map_find(&events->files, (uint64_t)entry->file);
	struct buffer *place = &events->place;

	place->size = 0;
	buffer_add_text(place, entry->detail);
	if (file && entry->line != NO_NUMBER) {
		buffer_add_string(place, " (");
		buffer_add_text(place, names_text(&events->file_names, (uint32_t)*file));
		buffer_add_byte(place, ':');
		buffer_add_i64(place, entry->line);
		buffer_add_byte(place, ')');
	}
	return take_fact(events, entry, FACT_SOURCE, buffer_text(place));
}

static int take_file_name(struct log_events *events, const struct entry *entry)
{
	struct error *error = events->delivery.trace->error;
	uint32_t name;

	if (names_intern(&events->file_names, entry->detail, &name, error) < 0)
		return -1;

	uint64_t *file = map_insert(&events->files, (uint64_t)entry->file);

	if (!file)
		return fail_memory(error);
	*file = name;
	return 0;
}

static int take_entry(struct log_events *events, const struct entry *entry)
{
	struct trace *trace = events->delivery.trace;

	if (entry->type == ENTRY_DAMAGED) {
		trace_note(trace, &cause_damaged, entry->offset, TEXT(""));
		return 0;
	}
	note_repairs(trace, entry->repairs, entry->offset);
	if (trace->rank == NO_NUMBER)
		trace->rank = entry->rank;
	if (entry->type == ENTRY_FILE_NAME)
		return take_file_name(events, entry);

	struct track *track = track_of(events, entry->pid);

	if (!track)
		return -1;
	if (entry->type == ENTRY_EVENT)
		return take_event(events, entry, track);
	return entry->type == ENTRY_START ? take_start(events, entry)
					  : take_fact(events, entry, entry->fact, entry->detail);
}

int log_events_take(struct log_events *events, const struct entries *entries)
{
	if (entries->out_of_memory)
		return fail_memory(events->delivery.trace->error);
	for (size_t i = 0; i < entries->list.count; i++)
		if (take_entry(events, &entries->list.items[i]) < 0)
			return -1;
	return 0;
}

int log_events_finish(struct log_events *events)
{
	static const char json[32 + JSON_PADDING] = "{\"" PHASE_UNFINISHED "\":true}";
	const struct text args = text_of(json);

	while (events->open.count) {
		size_t last = events->open.count - 1;
		const struct record *begin = &events->open.items[last].record;

		trace_note(events->delivery.trace, &cause_unfinished, begin->offset, TEXT(""));
		if (close_phase(events, last,
				events->now > begin->start ? events->now : begin->start, &args) < 0)
			return -1;
	}
	return 0;
}

void log_events_release(struct log_events *events)
{
	delivery_release(&events->delivery);
	array_release(&events->open);
	buffer_release(&events->stacked);
	names_release(&events->file_names);
	map_release(&events->files);
	buffer_release(&events->id);
	buffer_release(&events->place);
}

int log_each_arg(const struct event *event, arg_visitor *visit, void *context)
{
	const struct arg *args = event->source;
	int status = 0;

	if (event->raw.data)
		return chrome_each_arg(event, visit, context);
	for (size_t i = 0; i < FACT_ARGS && !status; i++)
		status = visit(context, &args[i]);
	return status;
}

/* Of a phase's beginning, only the arguments are kept. */
int log_each_extra(const struct event *event, arg_visitor *visit, void *context)
{
	return event->source ? 0 : chrome_each_extra(event, visit, context);
}
