#include "write/privacy/scrub.h"

#include "write/escape.h"
#include "write/privacy/scrub_paths.h"
#include "write/privacy/words.h"

#define HIDDEN "<hidden>"

bool scrub_keeps_header(struct text key)
{
	return word_is_listed(key, TEXT("schemaVersion displayTimeUnit baseTimeNanoseconds "
					"beginningOfTime deviceProperties computeProperties "
					"distributedInfo span_indx span_index stackFrames"));
}

void scrubber_release(struct scrubber *scrubber)
{
	private_names_release(&scrubber->private);
	names_release(&scrubber->hidden_ids);
	buffer_release(&scrubber->scratch);
}

static bool is_of_address(char byte)
{
	return byte_is_of_identifier(byte) || byte == '-' || byte == '.';
}

/* In "user@host", either name gives the other away. */
static void hide_with_partner(struct buffer *out, struct text *text, size_t at, size_t end)
{
	size_t user = at && text->data[at - 1] == '@' ? at - 1 : at;

	while (user && user < at && is_of_address(text->data[user - 1]))
		user--;
	if (user + 1 < at) {
		escape_utf8(out, (struct text){ text->data, user });
		buffer_add_string(out, HIDDEN "@");
	} else {
		escape_utf8(out, (struct text){ text->data, at });
	}
	buffer_add_string(out, HIDDEN);
	*text = text_from(*text, end);
	if (text->size < 2 || text->data[0] != '@' || !is_of_address(text->data[1]))
		return;
	buffer_add_string(out, "@" HIDDEN);
	do
		*text = text_from(*text, 1);
	while (text->size && is_of_address(text->data[0]));
}

static void hide_names(const struct scrubber *scrubber, struct buffer *out, struct text text,
		       bool is_json, bool is_key)
{
	bool is_code = is_key || text_find(text, "::");
	size_t at = 0;

	while (scrubber->private.longest && at < text.size) {
		size_t size = private_name_at(&scrubber->private, text, at, is_code);

		if (size) {
			hide_with_partner(out, &text, at, at + size);
			at = 0;
		} else if (is_json && text.data[at] == '\\') {
			/* What follows an escape begins a word. */
			at += text_starts(text_from(text, at), "\\u") ? 6 : 2;
			escape_utf8(out,
				    (struct text){ text.data, at < text.size ? at : text.size });
			text = text_from(text, at);
			at = 0;
		} else {
			for (at++; at < text.size &&
				   !private_name_has_edge(text.data[at - 1], text.data[at]);)
				at++;
		}
	}
	escape_utf8(out, text);
}

/* XProf calls a process "myhost /device:GPU:0". */
static struct text without_host(struct text text)
{
	const char *space = text_find(text, " ");
	struct text rest = space ? text_between(space + 1, text_end(text)) : TEXT("");

	struct text plane = text_from(rest, text_starts(rest, "\\/"));

	return text_starts(plane, "/host:") || text_starts(plane, "/device:") ? rest : text;
}

static void scrub(struct scrubber *scrubber, struct buffer *out, struct text text, bool is_json,
		  bool is_key)
{
	if (text_find(text, "/") || text_find(text, "\\")) {
		scrubber->scratch.size = 0;
		scrub_paths(&scrubber->scratch, without_host(text), is_json);
		text = buffer_text(&scrubber->scratch);
		out->failed |= scrubber->scratch.failed;
	}
	hide_names(scrubber, out, text, is_json, is_key);
}

void scrub_text(struct scrubber *scrubber, struct buffer *out, struct text text)
{
	scrub(scrubber, out, text, false, false);
}

void scrub_value(struct scrubber *scrubber, struct buffer *out, struct text value)
{
	uint32_t id;

	if (value.size && names_find(&scrubber->private.values, value, &id))
		buffer_add_string(out, HIDDEN);
	else
		scrub_text(scrubber, out, value);
}

static void scrub_id(struct scrubber *scrubber, struct buffer *out, struct text id)
{
	size_t start = out->size;
	uint32_t number;

	scrub(scrubber, out, id, true, false);
	if (out->failed || !text_find(text_from(buffer_text(out), start), HIDDEN))
		return;
	if (names_intern(&scrubber->hidden_ids, id, &number, scrubber->private.error) < 0)
		out->failed = true;
	else
		buffer_printf(out, " %u", number + 1);
}

void scrub_json(struct scrubber *scrubber, struct buffer *out, struct text json)
{
	struct text key = TEXT("");

	for (const char *quote; (quote = text_find(json, "\""));) {
		struct text before = text_between(json.data, quote);
		struct text rest = text_between(quote, text_end(json));
		size_t size = json_string_size(rest);
		struct text content = { quote + 1, size > 2 ? size - 2 : 0 };
		bool is_its_value = text_find(before, ":") && !text_find(before, ",") &&
				    !text_find(before, "{");

		buffer_add(out, before.data, before.size + 1);
		if (is_its_value && key_is_private(key))
			buffer_add_string(out, HIDDEN);
		else if (is_its_value && word_is_listed(key, TEXT("pid tid lane_of")))
			scrub_id(scrubber, out, content);
		else
			scrub(scrubber, out, content, true,
			      text_starts(text_from(rest, size), ":"));
		buffer_add_byte(out, '"');
		key = content;
		json = text_from(rest, size);
	}
	buffer_add_text(out, json);
}
