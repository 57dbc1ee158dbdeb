#include "base/utf8.h"
#include "read/chrome/document_steps.h"
#include "read/json/lex.h"
#include "read/tuning.h"
#include "trace/session.h"

static const struct cause cause_cut = {
	SEVERITY_PARTIAL,
	"the file is cut short, so results cover only the whole events before the cut"
};

void document_init(struct document *document, struct trace *trace, struct feed *feed)
{
	const struct sink *sink = feed->sink;

	*document = (struct document){
		.trace = trace,
		.delivery = { .trace = trace, .feed = feed },
		.filter = { .kinds = sink->kinds,
			    .checks_args = sink->reads_args,
			    .skims_torch_args = sink->skims_torch_args,
			    .facts = sink->facts,
			    .learns_shapes =
				    !trace->session->input.strict && tuning_learns_shapes(),
			    .skip = sink->checks_all ? NULL
						     : json_skipper_for(tuning_is_portable()) },
	};
	delivery_begin(&document->delivery);
}

void document_release(struct document *document)
{
	delivery_release(&document->delivery);
	batch_release(&document->batch);
	buffer_release(&document->early_members);
	buffer_release(&document->key);
}

static int refuse_as_no_trace(struct document *document)
{
	document->trace->not_a_trace = true;
	return fail(document->trace->error,
		    "JSON, but not a trace: it has no \"traceEvents\" and is no list of events");
}

int document_fail(struct document *document, enum batch_end end, uint64_t offset)
{
	if (end == BATCH_NO_MEMORY)
		return fail_memory(document->trace->error);
	if (!document->is_trace)
		return refuse_as_no_trace(document);
	return fail(document->trace->error,
		    "the value at byte %llu nests more than %d deep, which is the limit",
		    (unsigned long long)offset, JSON_DEPTH_LIMIT);
}

/* An object that has nothing of an event may be a header before them, and so decides nothing. */
static int judge_by_record(struct document *document, const struct record *record)
{
	if (!record_has_event_member(record)) {
		document->has_other_objects |= record->members != 0;
		return 0;
	}
	document->is_trace = record->phase >= 'A' || record_is_sound(record);
	return document->is_trace ? 0 : refuse_as_no_trace(document);
}

int document_take(struct document *document, const struct batch *batch)
{
	document->delivery.tellings = batch->tellings.items;
	for (size_t i = 0; i < batch->records.count; i++) {
		const struct record *record = &batch->records.items[i];

		if (!document->is_trace && !batch->skipped && judge_by_record(document, record) < 0)
			return -1;
		if (deliver_record(&document->delivery, record) < 0)
			return -1;
	}
	return document_pass(document, batch);
}

int document_pass(struct document *document, const struct batch *batch)
{
	struct trace *trace = document->trace;

	document->is_trace |= batch->skipped > 0;
	trace_see_kinds(trace, batch->skipped_kinds);
	if (!trace->producer && batch->skipped_producer) {
		if (delivery_catch_up(&document->delivery) < 0)
			return -1;
		trace->producer = batch->skipped_producer;
	}
	document->needs_comma = batch->end == BATCH_AFTER_EVENT;
	document->has_comma = false;
	return 0;
}

void document_enter_list(struct document *document)
{
	document->place = PLACE_EVENTS;
	document->needs_comma = document->has_comma = false;
}

static int read_start(struct document *document, const struct piece *piece, const char **at)
{
	if (piece->end - *at < 3 && !piece->is_last)
		return WAIT;
	if (!memcmp(*at, UTF8_BYTE_ORDER_MARK, 3)) {
		*at += 3;
		return GO_ON;
	}
	if (**at == '[') {
		++*at;
		document->container = CONTAINER_ARRAY;
		document_enter_list(document);
		return GO_ON;
	}
	if (**at != '{')
		return refuse_as_no_trace(document);

	/* An event's first key is near; an outer object that begins with a long one is no event. */
	const char *key = json_space(*at + 1);

	if (piece->end - key < 8 && !piece->is_last)
		return WAIT;

	const char *key_end = *key == '"' ? memchr(key + 1, '"', 6) : NULL;
	enum batch_end end = BATCH_UNREADABLE;

	if (key_end && member_of(text_between(key + 1, key_end)) != MEMBER_OTHER)
		end = batch_probe(&document->batch, piece, *at);
	if (end == BATCH_NEEDS_MORE && piece->end - *at <= EARLY_MEMBERS_MAX)
		return WAIT;
	if (end == BATCH_AT_LIMIT) {
		document->container = CONTAINER_NONE;
		document_enter_list(document);
	} else {
		++*at;
		document->place = PLACE_MEMBERS;
	}
	return GO_ON;
}

void document_count_commas(struct document *document, const struct piece *piece, const char *at)
{
	bool fault = *at == ','                 ? !document->needs_comma
		     : *at == '}' || *at == ']' ? document->has_comma
						: document->needs_comma;

	if (fault && document->container != CONTAINER_NONE)
		note_repairs(document->trace, REPAIR_PUNCTUATION, piece_offset(piece, at));
	document->has_comma = *at == ',';
	document->needs_comma = false;
}

static int read_events(struct document *document, const struct piece *piece, const char **at,
		       const char *limit)
{
	struct batch *batch = &document->batch;
	char c = **at;

	if (c != '{' && c != ',' && c != ']')
		return document->is_trace ? recovery_begin(document, piece_offset(piece, *at), true)
					  : refuse_as_no_trace(document);
	document_count_commas(document, piece, *at);
	if (c == ']') {
		if (!document->is_trace && document->has_other_objects)
			return refuse_as_no_trace(document);
		document->list_ended = document->is_trace = document->needs_comma = true;
		document->place =
			document->container == CONTAINER_OBJECT ? PLACE_MEMBERS : PLACE_END;
	}
	if (c != '{') {
		++*at;
		return GO_ON;
	}
	if (*at == limit)
		return AT_LIMIT;
	*at = batch_read(batch, piece, *at, limit > *at ? limit : piece->end, &document->filter);
	if (document_take(document, batch) < 0)
		return -1;
	if (batch->end == BATCH_UNREADABLE)
		return recovery_give_up_event(document, piece, at);
	if (batch->end == BATCH_TOO_DEEP || batch->end == BATCH_NO_MEMORY)
		return document_fail(document, batch->end, piece_offset(piece, *at));
	return batch->end == BATCH_NEEDS_MORE ? WAIT : GO_ON;
}

static int read_step(struct document *document, const struct piece *piece, const char **at,
		     const char *limit)
{
	if (document->place == PLACE_BULK)
		return members_skip_bulk(document, piece, at);
	*at = json_space(*at);
	if (*at == piece->end)
		return WAIT;
	switch (document->place) {
	case PLACE_START:
		return read_start(document, piece, at);
	case PLACE_MEMBERS:
		return members_read(document, piece, at);
	case PLACE_EVENTS:
		return read_events(document, piece, at, limit);
	case PLACE_LOST:
		return recovery_read(document, piece, at);
	default:
		/* A quote and a brace in a string can seem to end the header, but no value follows.
		 */
		return document->is_trace || (**at != '{' && **at != '[')
			       ? recovery_begin(document, piece_offset(piece, *at), false)
			       : refuse_as_no_trace(document);
	}
}

int document_read(struct document *document, const struct piece *piece, const char *limit,
		  const char **rest)
{
	int status;

	*rest = piece->begin;
	do
		status = read_step(document, piece, rest, limit);
	while (status == GO_ON);
	if (status == WAIT && piece->end - *rest > EVENT_SIZE_LIMIT)
		return fail(document->trace->error,
			    "the event at byte %llu is longer than " EVENT_SIZE_LIMIT_TEXT
			    ", which is the limit",
			    (unsigned long long)piece_offset(piece, *rest));
	return status < 0 ? -1 : status == AT_LIMIT;
}

static bool ends_well(const struct document *document)
{
	/* A list that is the whole file may lack its bracket. */
	return document->place == PLACE_END ||
	       (document->place == PLACE_EVENTS && document->container != CONTAINER_OBJECT);
}

static void note_cut(struct document *document, uint64_t offset)
{
	struct buffer detail = { 0 };

	if (document->delivery.latest_start) {
		buffer_add_string(&detail, "the latest one used has ts ");
		picos_write_us(&detail, document->delivery.latest_start);
	}
	trace_note(document->trace, &cause_cut, offset, buffer_text(&detail));
	buffer_release(&detail);
}

int document_finish(struct document *document, uint64_t size, bool stream_was_cut)
{
	bool is_lost = document->place == PLACE_LOST;

	if (!document->is_trace &&
	    (document->place == PLACE_END || is_lost || document->has_other_objects))
		return refuse_as_no_trace(document);
	if (!document->is_trace)
		return fail(document->trace->error, "cut short at byte %llu, before any event",
			    (unsigned long long)size);
	if (is_lost && !document->lost_events)
		recovery_note_loss(document);
	else if (!ends_well(document) && !stream_was_cut)
		note_cut(document, is_lost ? document->lost_at : size);
	return delivery_finish(&document->delivery);
}
