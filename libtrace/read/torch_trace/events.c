#include "read/torch_trace/events.h"

#include "read/chrome/args.h"
#include "read/json/lex.h"
#include "trace/compile_marks.h"

enum {
	/* How far down an end looks for its beginning. A process's threads share one stack. */
	MATCH_REACH = 256,
	REMARK_ARGS = 2,
};

static const struct cause cause_damaged = { SEVERITY_PARTIAL,
					    "left out a record that is cut short or damaged" };
static const struct cause cause_hole = { SEVERITY_PARTIAL,
					 "the log has a hole of zeros, so totals may be too low" };
static const struct cause cause_unfinished = {
	SEVERITY_FLAW,
	"a phase never ends, as when its process is killed, so it counts up to that process's last event"
};
static const struct cause cause_end_lost = {
	SEVERITY_PARTIAL,
	"a phase's end is among records that are lost, so it counts up to the last event before them"
};
static const struct cause cause_unbegun = { SEVERITY_FLAW,
					    "a phase ends that never began, so it has no time" };

static int begin_phase(struct log_events *events, struct writer *writer,
		       const struct record *record, uint64_t id_hash)
{
	static const char padding[JSON_PADDING];
	struct open_phase phase = { .record = *record,
				    .at = writer->stacked.size,
				    .id_hash = id_hash };

	buffer_add_text(&writer->stacked, record->name);
	buffer_add_text(&writer->stacked, record->category);
	buffer_add_text(&writer->stacked, record->args);
	buffer_add(&writer->stacked, padding, sizeof(padding));
	return !writer->stacked.failed && array_push(&writer->open, phase)
		       ? 0
		       : fail_memory(events->delivery.trace->error);
}

static int close_phase(struct log_events *events, struct writer *writer, size_t index,
		       wide_picos end, const struct text *closing_args)
{
	struct open_phase phase = writer->open.items[index];
	struct record *span = &phase.record;

	span->name.data = writer->stacked.data + phase.at;
	span->category.data = span->name.data + span->name.size;
	span->args.data = span->category.data + span->category.size;
	span->raw = span->args;
	span->phase = 'X';
	span->duration = end - span->start;
	span->faults &= FAULT_BAD_UTF8;
	span->known = dialect_category(span->category);

	int status = deliver_span(&events->delivery, span, writer->track, closing_args);

	writer->open.count--;
	memmove(&writer->open.items[index], &writer->open.items[index + 1],
		(writer->open.count - index) * sizeof(phase));
	if (index == writer->open.count)
		writer->stacked.size = index ? phase.at : 0;
	return status;
}

/* Where records were lost, the end of one compile's phase must not close another's. */
static bool is_end_of(const struct writer *writer, const struct open_phase *phase,
		      const struct entry *end)
{
	struct text name = { writer->stacked.data + phase->at, phase->record.name.size };

	return text_equal(name, end->record.name) &&
	       (phase->id_hash == end->id_hash || !phase->id_hash || !end->id_hash);
}

static void doubt_open_phases(struct writer *writer)
{
	for (size_t i = writer->open.count; i-- && !writer->open.items[i].may_have_ended;) {
		writer->open.items[i].may_have_ended = true;
		writer->open.items[i].last_seen = writer->now;
	}
}

static int end_phase(struct log_events *events, struct writer *writer, const struct entry *end)
{
	size_t count = writer->open.count;

	for (size_t depth = 1; depth <= count && depth <= MATCH_REACH; depth++)
		if (is_end_of(writer, &writer->open.items[count - depth], end))
			return close_phase(events, writer, count - depth, end->record.start,
					   &end->record.args);
	trace_note(events->delivery.trace, &cause_unbegun, end->offset, end->record.name);
	/* Lines that were removed leave no other sign. */
	doubt_open_phases(writer);
	return 0;
}

static int pass_event(struct log_events *events, struct writer *writer, const struct entry *entry)
{
	struct record record = entry->record;

	record.offset = entry->offset;
	if (record.faults & FAULT_BAD_UTF8)
		trace_note(events->delivery.trace, &cause_bad_utf8, record.offset, TEXT(""));
	switch (record.phase) {
	case 'B':
		return begin_phase(events, writer, &record, entry->id_hash);
	case 'E':
		return end_phase(events, writer, entry);
	case 'X':
		return deliver_span(&events->delivery, &record, writer->track, NULL);
	default:
		return deliver_other(&events->delivery, &record, writer->track);
	}
}

static int take_event(struct log_events *events, struct writer *writer, const struct entry *entry)
{
	if (writer->damage_seen != events->damage)
		doubt_open_phases(writer);
	writer->damage_seen = events->damage;

	int status = pass_event(events, writer, entry);

	writer->now = entry->record.start;
	writer->has_time = true;
	return status;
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

/* A remark is an event with no JSON behind it, and with its arguments as its `source`. */
static int take_remark(struct log_events *events, const struct writer *writer,
		       const struct entry *entry, const char *name, struct text detail)
{
	struct feed *feed = events->delivery.feed;
	const struct arg args[REMARK_ARGS] = {
		{ .key = TEXT(COMPILE_ID_KEY), .text = compile_id(&events->id, entry) },
		{ .key = TEXT(REMARK_DETAIL), .text = detail },
	};
	struct event event = {
		.start = writer->now,
		.kind = KIND_INSTANT,
		.flags = writer->has_time ? 0 : EVENT_UNTIMED,
		.phase = 'i',
		.name = text_of(name),
		.category = TEXT(REMARK_CATEGORY),
		.trace = events->delivery.trace,
		.track = writer->track,
		.occurrences = 1,
		.offset = entry->offset,
		.source = args,
	};

	if (events->id.failed || events->place.failed)
		return fail_memory(event.trace->error);
	trace_see_kinds(event.trace, KIND_BIT(KIND_INSTANT));
	return event_is_wanted(&event, feed->sink->kinds) ? feed_event(feed, &event) : 0;
}

/* Each process numbers its files from 0. */
static uint64_t file_key(const struct entry *entry)
{
	return (uint64_t)entry->pid << 32 ^ (uint64_t)entry->file;
}

static int take_start(struct log_events *events, const struct writer *writer,
		      const struct entry *entry)
{
	const uint64_t *file = map_find(&events->files, file_key(entry));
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
	return take_remark(events, writer, entry, REMARK_SOURCE, buffer_text(place));
}

static int take_file_name(struct log_events *events, const struct entry *entry)
{
	struct error *error = events->delivery.trace->error;
	uint32_t name;

	if (names_intern(&events->file_names, entry->detail, &name, error) < 0)
		return -1;

	uint64_t *file = map_insert(&events->files, file_key(entry));

	if (!file)
		return fail_memory(error);
	*file = name;
	return 0;
}

static int take_entry(struct log_events *events, const struct entry *entry)
{
	struct trace *trace = events->delivery.trace;

	if (entry->type == ENTRY_DAMAGED || entry->type == ENTRY_HOLE) {
		events->damage++;
		trace_note(trace, entry->type == ENTRY_HOLE ? &cause_hole : &cause_damaged,
			   entry->offset, TEXT(""));
		return 0;
	}
	note_repairs(trace, entry->repairs, entry->offset);
	if (trace->rank == NO_NUMBER)
		trace->rank = entry->rank;
	if (entry->type == ENTRY_FILE_NAME)
		return take_file_name(events, entry);

	struct writer *writer = writers_find(&events->writers, trace, entry);

	if (!writer)
		return -1;
	if (entry->type == ENTRY_EVENT)
		return take_event(events, writer, entry);
	return entry->type == ENTRY_START
		       ? take_start(events, writer, entry)
		       : take_remark(events, writer, entry, entry->remark, entry->detail);
}

int log_events_take(struct log_events *events, const struct entries *entries)
{
	if (entries->out_of_memory)
		return fail_memory(events->delivery.trace->error);
	for (size_t i = 0; i < entries->list.count; i++)
		if (take_entry(events, &entries->list.items[i]) < 0 ||
		    feed_commit_if_full(events->delivery.feed) < 0)
			return -1;
	return 0;
}

static int finish_writer(struct log_events *events, struct writer *writer)
{
	static const char json[32 + JSON_PADDING] = "{\"" PHASE_UNFINISHED "\":true}";
	const struct text args = text_of(json);

	while (writer->open.count) {
		size_t last = writer->open.count - 1;
		const struct open_phase *phase = &writer->open.items[last];
		wide_picos end = phase->may_have_ended ? phase->last_seen : writer->now;

		trace_note(events->delivery.trace,
			   phase->may_have_ended ? &cause_end_lost : &cause_unfinished,
			   phase->record.offset, TEXT(""));
		if (close_phase(events, writer, last,
				end > phase->record.start ? end : phase->record.start, &args) < 0)
			return -1;
	}
	return 0;
}

int log_events_finish(struct log_events *events)
{
	for (size_t i = 0; i < events->writers.list.count; i++)
		if (finish_writer(events, &events->writers.list.items[i]) < 0)
			return -1;
	return 0;
}

void log_events_release(struct log_events *events)
{
	delivery_release(&events->delivery);
	writers_release(&events->writers);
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
	for (size_t i = 0; i < REMARK_ARGS && !status; i++)
		status = visit(context, &args[i]);
	return status;
}

/* Of a phase's beginning, only the arguments are kept. */
int log_each_extra(const struct event *event, arg_visitor *visit, void *context)
{
	return !event->raw.data || (event->flags & EVENT_PAIRED)
		       ? 0
		       : chrome_each_extra(event, visit, context);
}
