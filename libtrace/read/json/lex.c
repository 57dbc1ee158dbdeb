#include "read/json/lex.h"

#include "base/utf8.h"

static int hex_digit(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	c |= 0x20;
	return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

/* The value of four hexadecimal digits, or -1. */
static int32_t hex_quad(const char *at)
{
	int32_t value = 0;

	for (int i = 0; i < 4; i++) {
		int digit = hex_digit(at[i]);

		if (digit < 0)
			return -1;
		value = value * 16 + digit;
	}
	return value;
}

/* What a backslash and this letter stand for, or 0. */
static char short_escape(char letter)
{
	static const char meanings[128] = {
		['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
		['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'
	};

	return (char)((unsigned char)letter < 128 ? meanings[(unsigned char)letter] : 0);
}

size_t json_escape_size(const char *at)
{
	if (at[1] == 'u')
		return hex_quad(at + 2) < 0 ? 0 : 6;
	return short_escape(at[1]) ? 2 : 0;
}

const char *json_string_rest(const char *at, unsigned *traits)
{
	for (; *at != '"'; at = json_plain_end(at)) {
		if (*at == '\\') {
			size_t size = json_escape_size(at);

			if (!size)
				return NULL;
			*traits |= JSON_ESCAPES;
			at += size;
		} else if ((unsigned char)*at >= 0x80) {
			struct text rest = { at, 4 };

			if (utf8_next(&rest) == UTF8_INVALID)
				*traits |= JSON_BAD_UTF8;
			at = rest.data;
		} else {
			return NULL;
		}
	}
	return at + 1;
}

/* Past one or more digits; NULL if there is none. */
static inline const char *digits(const char *at)
{
	for (const char *first = at;; at += 8) {
		uint64_t word = load_word(at) ^ EACH_BYTE('0');
		uint64_t others = (word | (word + EACH_BYTE(0x76))) & EACH_BYTE(0x80);

		if (others) {
			at += __builtin_ctzll(others) / 8;
			return at == first ? NULL : at;
		}
	}
}

const char *json_scalar(const char *at)
{
	if (*at > '9') {
		if (!memcmp(at, "true", 4) || !memcmp(at, "null", 4))
			return at + 4;
		return memcmp(at, "false", 5) ? NULL : at + 5;
	}
	at += *at == '-';
	at = *at == '0' ? at + 1 : digits(at);
	if (at && *at == '.')
		at = digits(at + 1);
	if (at && (*at | 0x20) == 'e')
		at = digits(at + 1 + (at[1] == '-' || at[1] == '+'));
	return at;
}

/* From a key's quote to its value; NULL if there is no key and colon. */
static inline const char *past_key(const char *at, struct text *key, unsigned *traits)
{
	const char *end = *at == '"' ? json_string(at, traits) : NULL;

	if (!end)
		return NULL;
	*key = text_between(at + 1, end - 1);
	end = json_space(end);
	return *end == ':' ? json_space(end + 1) : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it. */
const char *json_value(const char *at, unsigned depth, unsigned *traits)
{
	if (*at == '"')
		return json_string(at, traits);
	if (*at != '{' && *at != '[')
		return json_scalar(at);
	if (!depth)
		return NULL;

	char closer = *at == '{' ? '}' : ']';
	struct text key;

	at = json_space(at + 1);
	if (*at == closer)
		return at + 1;
	for (;; at = json_space(at + 1)) {
		if (closer == '}')
			at = past_key(at, &key, traits);
		if (at)
			at = json_value(at, depth - 1, traits);
		if (!at)
			return NULL;
		at = json_space(at);
		if (*at != ',')
			return *at == closer ? at + 1 : NULL;
	}
}

/* Decodes a \u escape, or a pair of them. Half a pair becomes U+FFFD. */
static const char *decode_unicode(const char *at, const char *end, uint32_t *character)
{
	int32_t first = hex_quad(at + 2);

	at += 6;
	*character = (uint32_t)first;
	if (first < 0xD800 || first > 0xDFFF)
		return at;

	int32_t second = end - at >= 6 && at[0] == '\\' && at[1] == 'u' ? hex_quad(at + 2) : 0;

	if (first > 0xDBFF || second < 0xDC00 || second > 0xDFFF) {
		*character = 0xFFFD;
		return at;
	}
	*character = (uint32_t)(0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00));
	return at + 6;
}

struct text json_unescape(struct text content, char *out)
{
	const char *end = text_end(content);
	size_t size = 0;

	for (const char *at = content.data; at < end;) {
		uint32_t character;

		if (*at != '\\') {
			out[size++] = *at++;
		} else if (at[1] == 'u') {
			at = decode_unicode(at, end, &character);
			size += utf8_encode(character, out + size);
		} else {
			out[size++] = short_escape(at[1]);
			at += 2;
		}
	}
	return (struct text){ out, size };
}

bool json_next_member(const char **at, struct json_member *member)
{
	const char *mark = *at;
	const char *key = *mark == '}' ? mark : json_space(mark + 1);

	if (*key == '}') {
		*at = *mark == ',' ? NULL : key + 1;
		return false;
	}
	member->key_traits = member->value_traits = 0;

	const char *value = past_key(key, &member->key, &member->key_traits);
	/* The object is at most the second level: an event's args. */
	const char *end =
		value ? json_value(value, JSON_DEPTH_LIMIT - 2, &member->value_traits) : NULL;

	*at = end ? json_space(end) : NULL;
	if (!end || (**at != ',' && **at != '}')) {
		*at = NULL;
		return false;
	}
	member->value = text_between(value, end);
	return true;
}

bool json_next_element(const char **at, struct text *element)
{
	const char *mark = *at;
	const char *value = *mark == ']' ? mark : json_space(mark + 1);
	unsigned traits = 0;

	if (*value == ']') {
		*at = *mark == ',' ? NULL : value + 1;
		return false;
	}

	const char *end = json_value(value, JSON_DEPTH_LIMIT, &traits);

	*at = end ? json_space(end) : NULL;
	if (!end || (**at != ',' && **at != ']')) {
		*at = NULL;
		return false;
	}
	*element = text_between(value, end);
	return true;
}

struct text json_find_member(struct text object, const char *key)
{
	struct text found = { 0 };
	struct json_member member;

	if (text_starts(object, "{"))
		while (json_next_member(&object.data, &member))
			if (text_is(member.key, key))
				found = member.value;
	return found;
}
