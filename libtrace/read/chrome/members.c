/* The members of the outer object: the header, and the key that opens the list of events. */
#include "base/utf8.h"
#include "read/chrome/document_steps.h"
#include "read/chrome/header.h"
#include "read/chrome/log.h"
#include "read/facts/setting.h"
#include "read/json/lex.h"
#include "read/tuning.h"

static const struct cause cause_bulk = {
	SEVERITY_NOTICE, "left out a member beside the events that is over " EVENT_SIZE_LIMIT_TEXT
};

static int give_member(struct document *document, struct text key, struct text value)
{
	const struct sink *sink = document->delivery.feed->sink;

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

	if (delivery_catch_up(&document->delivery) < 0)
		return -1;
	header_apply(document->trace, key, value);
	log_note_losses(document->trace, key, value);
	if (document->delivery.feed->sink->reads_setting &&
	    setting_see(document->trace, NULL,
			&(struct arg){ .key = key, .type = ARG_JSON, .text = value }) < 0)
		return -1;
	if (!document->delivery.feed->sink->header)
		return 0;
	if (document->is_trace || early->size + value.size > EARLY_MEMBERS_MAX)
		return give_member(document, key, value);

	size_t sizes[2] = { key.size, value.size };

	buffer_add(early, sizes, sizeof(sizes));
	buffer_add_text(early, key);
	buffer_add_text(early, value);
	return 0;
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
		return document_fail(document, BATCH_TOO_DEEP, offset);
	if ((end ? end : piece->end) - *at > EVENT_SIZE_LIMIT && (end || mender->hit_end)) {
		if (document->delivery.feed->sink->header)
			trace_note(document->trace, &cause_bulk, offset, key);
		document->place = PLACE_BULK;
		*at = value;
		return GO_ON;
	}
	if (mender->hit_end && (!piece->is_last || !end))
		return WAIT;
	if (!end)
		return recovery_begin(document, piece_offset(piece, (*at)++), false);
	note_repairs(document->trace, mender->repairs, offset);
	if (!utf8_is_valid(key) || !utf8_is_valid(buffer_text(&mender->out)))
		trace_note(document->trace, &cause_bad_utf8, offset, TEXT(""));
	*at = end;
	document->needs_comma = true;
	document->has_comma = false;
	return take_member(document, key, buffer_text(&mender->out)) < 0 ? -1 : GO_ON;
}

static int unescape_key(struct document *document, struct text *key)
{
	char *room = buffer_room(&document->key, key->size);

	if (!room)
		return fail_memory(document->trace->error);
	*key = json_unescape(*key, room);
	return 0;
}

int members_read(struct document *document, const struct piece *piece, const char **at)
{
	struct mender *mender = &document->batch.mender;
	struct text key;

	if (**at == ',' || **at == '}' || **at == '"')
		document_count_commas(document, piece, *at);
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
		return recovery_begin(document, piece_offset(piece, *at), false);
	if (unescape_key(document, &key) < 0)
		return -1;
	if (!text_is(key, "traceEvents") || *value != '[')
		return read_member_value(document, piece, at, key, value);
	if ((document->list_ended &&
	     recovery_meet_second_writer(document, piece_offset(piece, *at)) < 0) ||
	    accept_as_trace(document) < 0)
		return -1;
	*at = value + 1;
	document_enter_list(document);
	return GO_ON;
}

int members_skip_bulk(struct document *document, const struct piece *piece, const char **at)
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
