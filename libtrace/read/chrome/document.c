#include "read/chrome/document.h"

#include "base/utf8.h"
#include "model/session.h"
#include "read/chrome/metadata.h"
#include "read/json/lex.h"
#include "read/tuning.h"

#define LOSSES_LIMIT 100000
/* Searching for repairs may take this many looks at each byte of the file, after a free start. */
#define EFFORT_PER_BYTE 64
#define EFFORT_FREE (256 << 20)
#define EARLY_MEMBERS_MAX (1 << 20)

/* What each step returns besides -1. */
enum {
	WAIT,
	GO_ON,
	AT_LIMIT,
};

static const struct cause cause_cut = {
	SEVERITY_PARTIAL,
	"the file is cut short, so results cover only the whole events before the cut"
};
static const struct cause cause_unreadable = { SEVERITY_PARTIAL,
					       "skipped unreadable text among the events" };
static const struct cause cause_junk = { SEVERITY_FLAW,
					 "skipped unreadable text outside the events" };
static const struct cause cause_bulk = {
	SEVERITY_NOTICE, "left out a member beside the events that is over " EVENT_SIZE_LIMIT_TEXT
};
static const struct cause cause_two_writers = {
	SEVERITY_PARTIAL, "a second trace begins inside the file, so events may be missing or mixed"
};

void document_init(struct document *document, struct trace *trace, const struct sink *sink)
{
	*document = (struct document){
		.trace = trace,
		.delivery = { .trace = trace, .sink = sink },
		.filter = { .kinds = sink->kinds,
			    .checks_args = sink->reads_args,
			    .skims_torch_args = sink->skims_torch_args,
			    .reads_args_of = sink->reads_args_of,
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

static int fail_batch(struct document *document, enum batch_end end, uint64_t offset)
{
	if (end == BATCH_NO_MEMORY)
		return fail_memory(document->trace->error);
	if (!document->is_trace)
		return refuse_as_no_trace(document);
	return fail(document->trace->error,
		    "the value at byte %llu nests more than %d deep, which is the limit",
		    (unsigned long long)offset, JSON_DEPTH_LIMIT);
}

static int give_member(struct document *document, struct text key, struct text value)
{
	const struct sink *sink = document->delivery.sink;

	return sink->header(sink->context, NULL,
			    &(struct arg){ .key = key, .type = ARG_JSON, .text = value });
}

/* From here on the sink hears of everything. */
static int accept_as_trace(struct document *document)
{
	struct text rest = buffer_text(&document->early_members);

	if (document->early_members.failed)
		return fail_memory(document->trace->error);
	document->is_trace = true;
	for (size_t sizes[2]; rest.size; rest = text_from(rest, sizes[0] + sizes[1])) {
		memcpy(sizes, rest.data, sizeof(sizes));
		rest = text_from(rest, sizeof(sizes));
		if (give_member(document, (struct text){ rest.data, sizes[0] },
				(struct text){ rest.data + sizes[0], sizes[1] }) < 0)
			return -1;
	}

	buffer_release(&document->early_members);
	return 0;
}

static int take_member(struct document *document, struct text key, struct text value)
{
	struct buffer *early = &document->early_members;

	metadata_apply_header(document->trace, key, value);
	if (!document->delivery.sink->header)
		return 0;
	if (document->is_trace || early->size + value.size > EARLY_MEMBERS_MAX)
		return give_member(document, key, value);

	size_t sizes[2] = { key.size, value.size };

	buffer_add(early, sizes, sizeof(sizes));
	buffer_add_text(early, key);
	buffer_add_text(early, value);
	return 0;
}

int document_take(struct document *document, const struct batch *batch)
{
	struct trace *trace = document->trace;

	for (size_t i = 0; i < batch->records.count; i++) {
		const struct record *record = &batch->records.items[i];

		if (!document->is_trace && record->members && !record->phase && !batch->skipped)
			return refuse_as_no_trace(document);
		document->is_trace |= record->phase != 0;
		if (deliver_record(&document->delivery, record) < 0)
			return -1;
	}
	document->is_trace |= batch->skipped > 0;
	trace->kinds_seen |= batch->skipped_kinds;
	if (!trace->producer)
		trace->producer = batch->skipped_producer;
	document->needs_comma = batch->end == BATCH_AFTER_EVENT;
	document->has_comma = false;
	return 0;
}

static int lose(struct document *document, uint64_t offset, bool among_events)
{
	if (++document->losses > LOSSES_LIMIT)
		return fail(document->trace->error,
			    "too damaged to read: more than %d unreadable places by byte %llu",
			    LOSSES_LIMIT, (unsigned long long)offset);
	document->place = PLACE_LOST;
	document->lost_at = offset;
	document->lost_events = among_events;
	return GO_ON;
}

static void enter_list(struct document *document)
{
	document->place = PLACE_EVENTS;
	document->needs_comma = document->has_comma = false;
}

static int meet_second_writer(struct document *document, uint64_t offset)
{
	if (!document->trace->session->input.salvage)
		return fail(
			document->trace->error,
			"a second trace begins near byte %llu: concurrent writers shared this file, or files were joined; give each rank its own file, or salvage this one with --allow-partial",
			(unsigned long long)offset);
	trace_note(document->trace, &cause_two_writers, offset, TEXT(""));
	document->list_ended = false;
	return 0;
}

static int read_start(struct document *document, const struct piece *piece, const char **at)
{
	if (piece->end - *at < 3 && !piece->is_last)
		return WAIT;
	if (!memcmp(*at, "\xEF\xBB\xBF", 3)) {
		*at += 3;
		return GO_ON;
	}
	if (**at == '[') {
		++*at;
		document->container = CONTAINER_ARRAY;
		enter_list(document);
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
		enter_list(document);
	} else {
		++*at;
		document->place = PLACE_MEMBERS;
	}
	return GO_ON;
}

/* Past a member's value, which is then in the mender; NULL if it makes no sense. */
static const char *mend_member_value(struct mender *mender, const char *value)
{
	for (int guess = 0; guess < 2 && !mender->too_deep; guess++) {
		mender->guess = guess;
		mender->name_end = NULL;

		const char *end = json_mend(mender, value);
		const char *next = end ? json_mend_space(mender, end) : NULL;

		/* Where a comma is missing, white space at least parts a value from the next key.
		 */
		if (next && (strchr(",}", *next) || (*next == '"' && next > end)))
			return end;
	}
	return NULL;
}

static int read_member_value(struct document *document, const struct piece *piece, const char **at,
			     struct text key, const char *value)
{
	struct mender *mender = &document->batch.mender;
	uint64_t offset = piece_offset(piece, *at);
	const char *end = mend_member_value(mender, value);

	if (mender->out.failed)
		return fail_memory(document->trace->error);
	if (mender->too_deep)
		return fail_batch(document, BATCH_TOO_DEEP, offset);
	if ((end ? end : piece->end) - *at > EVENT_SIZE_LIMIT && (end || mender->hit_end)) {
		if (document->delivery.sink->header)
			trace_note(document->trace, &cause_bulk, offset, key);
		document->place = PLACE_BULK;
		*at = value;
		return GO_ON;
	}
	if (mender->hit_end && (!piece->is_last || !end))
		return WAIT;
	if (!end)
		return lose(document, piece_offset(piece, (*at)++), false);
	note_repairs(document->trace, mender->repairs, offset);
	if (!utf8_is_valid(key) || !utf8_is_valid(buffer_text(&mender->out)))
		trace_note(document->trace, &cause_bad_utf8, offset, TEXT(""));
	*at = end;
	document->needs_comma = true;
	document->has_comma = false;
	return take_member(document, key, buffer_text(&mender->out)) < 0 ? -1 : GO_ON;
}

/* Takes a comma, or checks that the right number came before what is at `at`. */
static void count_commas(struct document *document, const struct piece *piece, const char *at)
{
	bool fault = *at == ','                 ? !document->needs_comma
		     : *at == '}' || *at == ']' ? document->has_comma
						: document->needs_comma;

	if (fault && document->container != CONTAINER_NONE)
		note_repairs(document->trace, REPAIR_PUNCTUATION, piece_offset(piece, at));
	document->has_comma = *at == ',';
	document->needs_comma = false;
}

static int unescape_key(struct document *document, struct text *key)
{
	char *room = buffer_room(&document->key, key->size);

	if (!room)
		return fail_memory(document->trace->error);
	*key = json_unescape(*key, room);
	return 0;
}

static int read_members(struct document *document, const struct piece *piece, const char **at)
{
	struct mender *mender = &document->batch.mender;
	struct text key;

	if (**at == ',' || **at == '}' || **at == '"')
		count_commas(document, piece, *at);
	if (**at == ',' || **at == '}') {
		if (*(*at)++ == '}')
			document->place = PLACE_END;
		return GO_ON;
	}
	mender->end = piece->end;
	mender->hit_end = mender->too_deep = false;

	const char *value = json_past_key(mender, *at, &key);

	if (value)
		value = json_mend_space(mender, value);
	if (mender->hit_end)
		return WAIT;
	if (!value)
		return lose(document, piece_offset(piece, *at), false);
	if (unescape_key(document, &key) < 0)
		return -1;
	if (!text_is(key, "traceEvents") || *value != '[')
		return read_member_value(document, piece, at, key, value);
	if ((document->list_ended && meet_second_writer(document, piece_offset(piece, *at)) < 0) ||
	    accept_as_trace(document) < 0)
		return -1;
	*at = value + 1;
	enter_list(document);
	return GO_ON;
}

static int read_bulk(struct document *document, const struct piece *piece, const char **at)
{
	for (; *at < piece->end; ++*at) {
		char c = **at;

		if (document->bulk_quoted) {
			document->bulk_quoted = document->bulk_escaped || c != '"';
			document->bulk_escaped = !document->bulk_escaped && c == '\\';
		} else if (!document->bulk_depth && (c == ',' || c == '}' || c == ']')) {
			document->place = PLACE_MEMBERS;
			document->needs_comma = true;
			return GO_ON;
		} else {
			document->bulk_quoted = c == '"';
			document->bulk_depth += c == '{' || c == '[';
			document->bulk_depth -= c == '}' || c == ']';
		}
	}
	return WAIT;
}

/* All of an event that makes sense up to a cut is given up: an object in its args is no event. */
static int lose_event(struct document *document, const struct piece *piece, const char **at)
{
	struct mender *mender = &document->batch.mender;
	uint64_t offset = piece_offset(piece, *at);

	mender->guess = false;
	mender->name_end = NULL;
	*at = !json_mend(mender, *at) && mender->nul ? mender->nul : *at + 1;
	return lose(document, offset, true);
}

static int read_events(struct document *document, const struct piece *piece, const char **at,
		       const char *limit)
{
	struct batch *batch = &document->batch;
	char c = **at;

	if (c != '{' && c != ',' && c != ']')
		return document->is_trace ? lose(document, piece_offset(piece, *at), true)
					  : refuse_as_no_trace(document);
	count_commas(document, piece, *at);
	if (c == ']') {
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
		return lose_event(document, piece, at);
	if (batch->end == BATCH_TOO_DEEP || batch->end == BATCH_NO_MEMORY)
		return fail_batch(document, batch->end, piece_offset(piece, *at));
	return batch->end == BATCH_NEEDS_MORE ? WAIT : GO_ON;
}

static void note_loss(struct document *document)
{
	trace_note(document->trace, document->lost_events ? &cause_unreadable : &cause_junk,
		   document->lost_at, TEXT(""));
}

static int resume_at_list(struct document *document, const struct piece *piece, const char **at)
{
	note_loss(document);
	if (document->is_trace && meet_second_writer(document, piece_offset(piece, *at)) < 0)
		return -1;
	document->container = CONTAINER_OBJECT;
	document->place = PLACE_MEMBERS;
	document->needs_comma = document->has_comma = false;
	return GO_ON;
}

static int resume_at_event(struct document *document, const struct piece *piece, const char **at)
{
	/* Events after a bracket mean that it was damage, or that a longer file lay here before. */
	if (document->list_ended && meet_second_writer(document, piece_offset(piece, *at)) < 0)
		return -1;
	note_loss(document);
	enter_list(document);
	return GO_ON;
}

static int read_lost(struct document *document, const struct piece *piece, const char **at)
{
	const struct mender *mender = &document->batch.mender;

	for (; *at < piece->end; ++*at) {
		if (**at == '"' && piece->end - *at < (ptrdiff_t)strlen(LIST_KEY) &&
		    !piece->is_last)
			return WAIT;
		if (**at == '"' && text_starts(text_between(*at, piece->end), LIST_KEY) &&
		    piece_offset(piece, *at) > document->lost_at)
			return resume_at_list(document, piece, at);
		if (**at != '{' || (!document->is_trace && !document->lost_events))
			continue;

		enum batch_end end = batch_probe(&document->batch, piece, *at);

		if (end == BATCH_AT_LIMIT)
			return resume_at_event(document, piece, at);
		if (end == BATCH_NEEDS_MORE)
			return WAIT;
		if (end != BATCH_UNREADABLE)
			return fail_batch(document, end, piece_offset(piece, *at));
		if (mender->effort > EFFORT_FREE + EFFORT_PER_BYTE * piece_offset(piece, *at))
			return fail(document->trace->error,
				    "too damaged to read, from byte %llu on",
				    (unsigned long long)document->lost_at);
	}
	return WAIT;
}

static int read_step(struct document *document, const struct piece *piece, const char **at,
		     const char *limit)
{
	if (document->place == PLACE_BULK)
		return read_bulk(document, piece, at);
	*at = json_space(*at);
	if (*at == piece->end)
		return WAIT;
	switch (document->place) {
	case PLACE_START:
		return read_start(document, piece, at);
	case PLACE_MEMBERS:
		return read_members(document, piece, at);
	case PLACE_EVENTS:
		return read_events(document, piece, at, limit);
	case PLACE_LOST:
		return read_lost(document, piece, at);
	default:
		/* A quote and a brace in a string can seem to end the header, but no value follows.
		 */
		return document->is_trace || (**at != '{' && **at != '[')
			       ? lose(document, piece_offset(piece, *at), false)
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

	if (!document->is_trace && (document->place == PLACE_END || is_lost))
		return refuse_as_no_trace(document);
	if (!document->is_trace)
		return fail(document->trace->error, "cut short at byte %llu, before any event",
			    (unsigned long long)size);
	if (is_lost && !document->lost_events)
		note_loss(document);
	else if (!ends_well(document) && !stream_was_cut)
		note_cut(document, is_lost ? document->lost_at : size);
	return delivery_finish(&document->delivery);
}
