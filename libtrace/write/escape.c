#include "write/escape.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/utf8.h"

static const char hex_digits[] = "0123456789abcdef";

/* Adds a character that is not plain for its format. `bytes` is its UTF-8. */
typedef void character_writer(struct buffer *out, uint32_t character, struct text bytes);

/* Whether every byte of a word is ASCII, from the space upward, and none of `special`. */
static inline bool word_is_plain(uint64_t word, struct text special)
{
	uint64_t high = word | (word - EACH_BYTE(' '));

#pragma GCC unroll 8
	for (size_t i = 0; i < special.size; i++)
		high |= (word ^ EACH_BYTE(special.data[i])) - EACH_BYTE(1);
	return !(high & EACH_BYTE(0x80));
}

static inline size_t plain_size(struct text text, struct text special)
{
	uint64_t word;
	size_t size = 0;

	for (; size + sizeof(word) <= text.size; size += sizeof(word)) {
		memcpy(&word, text.data + size, sizeof(word));
		if (!word_is_plain(word, special))
			break;
	}
	if (text.size >= sizeof(word) && size + sizeof(word) > text.size) {
		memcpy(&word, text_end(text) - sizeof(word), sizeof(word));
		if (word_is_plain(word, special))
			return text.size;
	}
	while (size < text.size && word_is_plain(EACH_BYTE(text.data[size]), special))
		size++;
	return size;
}

/* Inlined, so that each format gets a loop for its own `special` bytes. */
static inline __attribute__((always_inline)) void
escape(struct buffer *out, struct text text, struct text special, character_writer *write)
{
	while (text.size) {
		size_t plain = plain_size(text, special);

		buffer_add(out, text.data, plain);
		if (plain == text.size)
			return;

		const char *first = text.data + plain;

		text = text_from(text, plain);

		uint32_t character = utf8_next(&text);

		if (character == UTF8_INVALID)
			buffer_add_string(out, UTF8_REPLACEMENT);
		else
			write(out, character, text_between(first, text.data));
	}
}

static void add_hex(struct buffer *out, const char *prefix, uint32_t value, unsigned digits)
{
	buffer_add_string(out, prefix);
	while (digits--)
		buffer_add_byte(out, hex_digits[value >> 4 * digits & 0xF]);
}

static const char *backslash_form(uint32_t character)
{
	return character == '\n'   ? "\\n"
	       : character == '\t' ? "\\t"
	       : character == '\r' ? "\\r"
				   : NULL;
}

static void write_unchanged(struct buffer *out, uint32_t character, struct text bytes)
{
	(void)character;
	buffer_add_text(out, bytes);
}

void escape_utf8(struct buffer *out, struct text text)
{
	escape(out, text, TEXT(""), write_unchanged);
}

static void write_json(struct buffer *out, uint32_t character, struct text bytes)
{
	if (character == '"' || character == '\\') {
		buffer_add_byte(out, '\\');
		buffer_add_text(out, bytes);
	} else if (backslash_form(character)) {
		buffer_add_string(out, backslash_form(character));
	} else if (character < 0x80 || utf8_is_control(character)) {
		add_hex(out, "\\u", character, 4);
	} else {
		buffer_add_text(out, bytes);
	}
}

void escape_json_part(struct buffer *out, struct text text)
{
	escape(out, text, TEXT("\"\\"), write_json);
}

/* Copies text a word at a time, and tells whether all of it was plain. */
static inline bool copy_if_plain(char *to, struct text text, struct text special)
{
	uint64_t word = EACH_BYTE(' ');
	bool is_plain = true;

	if (text.size >= sizeof(uint32_t) && text.size < sizeof(word)) {
		uint32_t halves[2];

		memcpy(&halves[0], text.data, sizeof(*halves));
		memcpy(&halves[1], text_end(text) - sizeof(*halves), sizeof(*halves));
		memcpy(to, &halves[0], sizeof(*halves));
		memcpy(to + text.size - sizeof(*halves), &halves[1], sizeof(*halves));
		return word_is_plain((uint64_t)halves[1] << 32 | halves[0], special);
	}
	if (text.size < sizeof(word)) {
		for (size_t i = 0; i < text.size; i++)
			word = word << 8 | (unsigned char)(to[i] = text.data[i]);
		return word_is_plain(word, special);
	}
	for (size_t at = 0, last = text.size - sizeof(word);; at += sizeof(word)) {
		at = at < last ? at : last;
		memcpy(&word, text.data + at, sizeof(word));
		memcpy(to + at, &word, sizeof(word));
		is_plain &= word_is_plain(word, special);
		if (at == last)
			return is_plain;
	}
}

void escape_json(struct buffer *out, struct text text)
{
	char *room = buffer_room(out, text.size + 2);

	if (room && copy_if_plain(room + 1, text, TEXT("\"\\"))) {
		room[0] = room[text.size + 1] = '"';
		out->size += text.size + 2;
		return;
	}
	buffer_add_byte(out, '"');
	escape_json_part(out, text);
	buffer_add_byte(out, '"');
}

void escape_json_in_html(struct buffer *out, struct text text)
{
	buffer_add_byte(out, '"');
	escape(out, text, TEXT("\"\\<>&"), write_json);
	buffer_add_byte(out, '"');
}

static void add_shortest_real(struct buffer *out, double value)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
	size_t start = out->size;

	for (int digits = 15; digits <= 17; digits++) {
		out->size = start;
		buffer_printf(out, "%.*g", digits, value);
		if (out->failed || (plain && strtod_l(out->data + start, NULL, plain) == value))
			break;
	}
	if (plain)
		freelocale(plain);
}

void escape_json_real(struct buffer *out, double value)
{
	if (isnan(value))
		buffer_add_string(out, "\"NaN\"");
	else if (isinf(value))
		buffer_add_string(out, value < 0 ? "\"-Infinity\"" : "\"Infinity\"");
	else if (fabs(value) < 1e15 && value == (double)(int64_t)value)
		buffer_add_i64(out, (int64_t)value);
	else
		add_shortest_real(out, value);
}

static void add_json_bytes(struct buffer *out, struct text bytes)
{
	buffer_add_byte(out, '"');
	for (size_t i = 0; i < bytes.size; i++)
		add_hex(out, "", (unsigned char)bytes.data[i], 2);
	buffer_add_byte(out, '"');
}

/* In valid JSON, a line break and the indent after it lie between tokens. */
static void add_on_one_line(struct buffer *out, struct text json)
{
	size_t start = 0;

	for (size_t at = 0; at < json.size; at++) {
		if ((unsigned char)json.data[at] >= ' ')
			continue;
		escape_utf8(out, (struct text){ json.data + start, at - start });
		while (at + 1 < json.size && (unsigned char)json.data[at + 1] <= ' ')
			at++;
		start = at + 1;
	}
	escape_utf8(out, text_from(json, start));
}

void escape_json_arg(struct buffer *out, const struct arg *arg)
{
	switch (arg->type) {
	case ARG_STRING:
		escape_json(out, arg->text);
		break;
	case ARG_INT:
		buffer_add_i64(out, arg->integer);
		break;
	case ARG_UINT:
		buffer_add_u64(out, arg->natural);
		break;
	case ARG_DOUBLE:
		escape_json_real(out, arg->real);
		break;
	case ARG_BYTES:
		add_json_bytes(out, arg->text);
		break;
	case ARG_JSON:
		add_on_one_line(out, arg->text);
		break;
	}
}

static void write_terminal(struct buffer *out, uint32_t character, struct text bytes)
{
	if (!utf8_is_control(character))
		buffer_add_text(out, bytes);
	else if (backslash_form(character))
		buffer_add_string(out, backslash_form(character));
	else if (character < 0x80)
		add_hex(out, "\\x", character, 2);
	else
		add_hex(out, "\\u", character, 4);
}

void escape_terminal(struct buffer *out, struct text text)
{
	escape(out, text, TEXT("\x7F"), write_terminal);
}

/* A carriage return can only be white space here, as cells and strings have spelt theirs out. */
static void write_terminal_lines(struct buffer *out, uint32_t character, struct text bytes)
{
	if (!utf8_is_control(character) || character == '\n' || character == '\t')
		buffer_add_text(out, bytes);
	else if (character != '\r')
		add_hex(out, "\\u", character, 4);
}

void escape_terminal_lines(struct buffer *out, struct text text)
{
	escape(out, text, TEXT("\x7F"), write_terminal_lines);
}

static bool starts_formula(struct text text)
{
	static const uint32_t starts[] = { '=',  '+',    '-',    '@',    '\t',  '\r',
					   '\n', 0xFF1D, 0xFF0B, 0xFF0D, 0xFF20 };
	uint32_t first = text.size ? utf8_next(&text) : 0;

	for (size_t i = 0; i < COUNT_OF(starts); i++)
		if (first == starts[i])
			return true;
	return false;
}

/* A spreadsheet may split at any of these, whichever separator the file was written with. */
static bool needs_quotes(struct text text, char separator)
{
	for (; text.size; text = text_from(text, 1)) {
		text = text_from(text, plain_size(text, TEXT("\",;")));
		if (text.size &&
		    (*text.data == separator || (*text.data && strchr("\";\t\r\n", *text.data))))
			return true;
	}
	return false;
}

static void write_cell(struct buffer *out, uint32_t character, struct text bytes)
{
	if (character == '"')
		buffer_add_byte(out, '"');
	/* Most readers of CSV end the cell at a NUL, or give up. */
	buffer_add_text(out, character ? bytes : TEXT(UTF8_REPLACEMENT));
}

static void write_shown_cell(struct buffer *out, uint32_t character, struct text bytes)
{
	if (character == '"')
		buffer_add_byte(out, '"');
	write_terminal(out, character, bytes);
}

void escape_cell(struct buffer *out, struct text text, char separator, unsigned flags)
{
	bool guarded = !(flags & CELL_RAW) && starts_formula(text);
	bool quoted = guarded || needs_quotes(text, separator);

	if (quoted)
		buffer_add_string(out, guarded ? "\"'" : "\"");
	if (flags & CELL_SHOWN)
		escape(out, text, TEXT("\"\x7F"), write_shown_cell);
	else
		escape(out, text, TEXT("\""), write_cell);
	if (quoted)
		buffer_add_byte(out, '"');
}

static void write_html(struct buffer *out, uint32_t character, struct text bytes)
{
	static const char *const entities[] = {
		['"'] = "&quot;", ['&'] = "&amp;", ['\''] = "&#39;", ['<'] = "&lt;", ['>'] = "&gt;",
	};

	if (character < COUNT_OF(entities) && entities[character])
		buffer_add_string(out, entities[character]);
	else if (utf8_is_control(character) && !backslash_form(character))
		buffer_add_string(out, UTF8_REPLACEMENT);
	else
		buffer_add_text(out, bytes);
}

void escape_html(struct buffer *out, struct text text)
{
	escape(out, text, TEXT("\"&'<>\x7F"), write_html);
}
