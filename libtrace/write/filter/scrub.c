#include "write/filter/scrub.h"

#include <strings.h>

#include "write/escape.h"
#include "write/filter/scrub_paths.h"

#define HIDDEN "<hidden>"

enum {
	PRIVATE_NAMES_MAX = 256
};

static bool is_listed(struct text key, struct text list)
{
	for (struct text word; text_split(&list, ' ', &word);)
		if (word.size == key.size && !strncasecmp(word.data, key.data, key.size))
			return true;
	return false;
}

bool scrub_keeps_header(struct text key)
{
	return is_listed(key, TEXT("schemaVersion displayTimeUnit baseTimeNanoseconds "
				   "beginningOfTime deviceProperties computeProperties "
				   "distributedInfo span_indx span_index stackFrames"));
}

static bool is_private_key(struct text key)
{
	return is_listed(key, TEXT("host hostname host_name hostnames user username user_name "
				   "master_addr cwd cmdline command_line uuid"));
}

size_t json_string_size(struct text json)
{
	size_t at = 1;

	while (at < json.size && json.data[at] != '"')
		at += json.data[at] == '\\' ? 2 : 1;
	return at < json.size ? at + 1 : json.size;
}

static bool is_letter(char byte)
{
	return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

static bool is_word_byte(char byte)
{
	return is_letter(byte) || (byte >= '0' && byte <= '9') || byte == '_';
}

/* A number, or a plain word such as "worker", is more often something else than a host. */
static int learn_name(struct scrubber *scrubber, struct text name)
{
	size_t letters = 0;
	uint64_t number;
	uint32_t id;

	if (names_intern(&scrubber->private_values, name, &id, scrubber->error) < 0)
		return -1;
	for (size_t i = 0; i < name.size; i++)
		letters += is_letter(name.data[i]);
	if (name.size < 4 || letters == name.size || text_to_u64(name, &number) ||
	    text_find(name, "\\") || names_count(&scrubber->private_names) == PRIVATE_NAMES_MAX)
		return 0;
	return names_intern(&scrubber->private_names, name, &id, scrubber->error) < 0 ? -1 : 0;
}

int scrubber_learn(void *context, const struct process *process, const struct arg *arg)
{
	(void)process;
	if (!is_private_key(arg->key) || (arg->type != ARG_STRING && arg->type != ARG_JSON))
		return 0;
	if (arg->type == ARG_STRING)
		return learn_name(context, arg->text);

	struct text json = arg->text;

	for (const char *quote; (quote = text_find(json, "\""));) {
		json = text_between(quote, text_end(json));

		size_t size = json_string_size(json);

		if (size > 2 && learn_name(context, (struct text){ quote + 1, size - 2 }) < 0)
			return -1;
		json = text_from(json, size);
	}
	return 0;
}

void scrubber_release(struct scrubber *scrubber)
{
	names_release(&scrubber->private_values);
	names_release(&scrubber->private_names);
	buffer_release(&scrubber->scratch);
}

/* The size of the private name that `text` begins with, or 0. */
static size_t private_name_size(const struct scrubber *scrubber, struct text text)
{
	for (uint32_t id = 0; id < names_count(&scrubber->private_names); id++) {
		struct text name = names_text(&scrubber->private_names, id);

		if (text.data[0] == name.data[0] && text_starts(text, name.data) &&
		    (text.size <= name.size || !is_word_byte(text.data[name.size])))
			return strlen(name.data);
	}
	return 0;
}

static void hide_names(const struct scrubber *scrubber, struct buffer *out, struct text text,
		       bool is_json)
{
	size_t at = 0;

	while (names_count(&scrubber->private_names) && at < text.size) {
		size_t size = private_name_size(scrubber, text_from(text, at));

		if (size) {
			escape_utf8(out, (struct text){ text.data, at });
			buffer_add_string(out, HIDDEN);
			text = text_from(text, at + size);
			at = 0;
		} else if (is_json && text.data[at] == '\\') {
			at += text_starts(text_from(text, at), "\\u") ? 6 : 2;
		} else if (is_word_byte(text.data[at++])) {
			while (at < text.size && is_word_byte(text.data[at]))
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

static void scrub(struct scrubber *scrubber, struct buffer *out, struct text text, bool is_json)
{
	if (text_find(text, "/") || text_find(text, "\\")) {
		scrubber->scratch.size = 0;
		scrub_paths(&scrubber->scratch, without_host(text), is_json);
		text = buffer_text(&scrubber->scratch);
		out->failed |= scrubber->scratch.failed;
	}
	hide_names(scrubber, out, text, is_json);
}

void scrub_text(struct scrubber *scrubber, struct buffer *out, struct text text)
{
	scrub(scrubber, out, text, false);
}

void scrub_value(struct scrubber *scrubber, struct buffer *out, struct text value)
{
	uint32_t id;

	if (value.size && names_find(&scrubber->private_values, value, &id))
		buffer_add_string(out, HIDDEN);
	else
		scrub_text(scrubber, out, value);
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
		if (is_its_value && is_private_key(key))
			buffer_add_string(out, HIDDEN);
		else
			scrub(scrubber, out, content, true);
		buffer_add_byte(out, '"');
		key = content;
		json = text_from(rest, size);
	}
	buffer_add_text(out, json);
}
