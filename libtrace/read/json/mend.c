#include "read/json/mend.h"

#include "base/array.h"
#include "read/json/lex.h"

enum {
	/* The longest string that may have stray quotes, and the longest key. */
	GUESS_REACH = 1 << 20,
	KEY_REACH = 4096,
	/* This many NULs are a block that was never written, and not part of a name. */
	HOLE_SIZE = 8,
	/* The longest run of bytes that a test below looks at without asking for each. */
	GLANCE = 16,
};

/* The byte at `at`, which is the padding's NUL at the end. */
static char look(struct mender *mender, const char *at)
{
	mender->hit_end |= at >= mender->end;
	if (!*at && !mender->nul)
		mender->nul = at;
	return *at;
}

static bool has(struct mender *mender, const char *at, const char *literal)
{
	for (; *literal; at++, literal++)
		if (look(mender, at) != *literal)
			return false;
	return true;
}

const char *json_mend_space(struct mender *mender, const char *at)
{
	const char *after = json_space(at);

	mender->effort += (uint64_t)(after - at);
	look(mender, after);
	return after;
}

/* Whether the text stops here: at the end, or at a hole. */
static bool is_void(struct mender *mender, const char *at)
{
	for (int i = 0; i < HOLE_SIZE; i++)
		if (look(mender, at + i))
			return false;
	return true;
}

static size_t escape_size(struct mender *mender, const char *at)
{
	size_t size = json_escape_size(at);

	mender->hit_end |= !size && mender->end - at < GLANCE;
	return size;
}

const char *json_past_key(struct mender *mender, const char *at, struct text *key)
{
	if (look(mender, at) != '"')
		return NULL;

	const char *close = at + 1;

	while (close - at < KEY_REACH && (unsigned char)look(mender, close) >= ' ' &&
	       *close != '"') {
		size_t size = *close == '\\' ? escape_size(mender, close) : 1;

		if (!size)
			return NULL;
		close += size;
	}
	*key = text_between(at + 1, close);
	mender->effort += key->size;
	if (*close != '"')
		return NULL;
	close = json_mend_space(mender, close + 1);
	return *close == ':' ? close + 1 : NULL;
}

struct text json_key_after_comma(struct mender *mender, const char *at)
{
	struct text key;

	at = json_mend_space(mender, at);
	if (*at == ',' && json_past_key(mender, json_mend_space(mender, at + 1), &key))
		return key;
	return (struct text){ 0 };
}

/* Every event has one phase and every file one list of events, so no name can run across them. */
static bool begins_something_else(struct mender *mender, const char *at)
{
	struct text key;

	if (*at == '{')
		return (look(mender, at + 1) == '\n' || at[1] == '\r') &&
		       *json_mend_space(mender, at + 1) == '"';
	if (has(mender, at, "\"traceEvents\""))
		return true;
	at = has(mender, at, "\"ph\"") ? json_past_key(mender, at, &key) : NULL;
	if (!at)
		return false;
	at = json_mend_space(mender, at);
	return *at == '"' && look(mender, at + 1) && look(mender, at + 2) == '"';
}

const char *json_next_quote(struct mender *mender, const char *start, const char *at)
{
	for (at++; at - start < GUESS_REACH && !is_void(mender, at); at++) {
		mender->effort++;
		if ((*at == '"' || *at == '{') && begins_something_else(mender, at))
			return NULL;
		if (*at == '"')
			return at;
	}
	return NULL;
}

/* The first quote that is not escaped. After an escape that is not one, no backslash escapes. */
static const char *first_quote(struct mender *mender, const char *open)
{
	bool literal = false;

	for (const char *at = open + 1; !is_void(mender, at); at++) {
		mender->effort++;
		if (*at == '"')
			return at;
		if (*at == '\n' && at[-1] == '{' && begins_something_else(mender, at - 1))
			return NULL;
		if (*at == '\\' && !literal) {
			literal = !escape_size(mender, at);
			at += !literal;
		}
	}
	return NULL;
}

/* Whether what follows a quote fits the end of a value in a container that `closer` ends. */
static bool fits_end(struct mender *mender, const char *quote, char closer)
{
	const char *next = json_mend_space(mender, quote + 1);

	if (*next == ',' && closer == ']')
		return strchr("\"[{-0123456789", *json_mend_space(mender, next + 1));
	if (*next == ',')
		return json_key_after_comma(mender, next).size;
	return *next == closer && strchr(",]}", *json_mend_space(mender, next + 1));
}

/* If a string is a JSON object that was pasted in, the quote after its last brace. */
static const char *quote_after_object(struct mender *mender, const char *open)
{
	size_t depth = 0;

	if (!has(mender, open, "\"{\""))
		return NULL;
	for (const char *at = open + 1; at - open < GUESS_REACH && look(mender, at); at++) {
		mender->effort++;
		depth += *at == '{';
		if (*at == '}' && !--depth)
			return look(mender, at + 1) == '"' ? at + 1 : NULL;
	}
	return NULL;
}

static const char *guessed_quote(struct mender *mender, const char *open, char closer)
{
	const char *quote = quote_after_object(mender, open);

	/* The very first quote may seem escaped because a Windows path ends in a backslash. */
	if (!quote)
		quote = json_next_quote(mender, open, open);
	if (quote && fits_end(mender, quote, closer))
		return quote;
	quote = first_quote(mender, open);
	while (quote && !fits_end(mender, quote, closer))
		quote = json_next_quote(mender, open, quote);
	return quote;
}

static bool escapes_are_valid(struct text content)
{
	for (size_t at = 0; at < content.size; at++) {
		if (content.data[at] != '\\')
			continue;

		size_t size = json_escape_size(content.data + at);

		if (!size || size > content.size - at)
			return false;
		at += size - 1;
	}
	return true;
}

static void write_string(struct mender *mender, struct text content)
{
	struct buffer *out = &mender->out;
	bool escaped = escapes_are_valid(content);

	mender->effort += content.size;
	buffer_add_byte(out, '"');
	for (size_t at = 0; at < content.size; at++) {
		char c = content.data[at];

		if (c == '\\' && escaped) {
			buffer_add(out, content.data + at++, 2);
		} else if (c == '\\' || c == '"') {
			mender->repairs |= c == '"' ? REPAIR_QUOTE : REPAIR_BACKSLASH;
			buffer_add_byte(out, '\\');
			buffer_add_byte(out, c);
		} else if ((unsigned char)c < ' ') {
			mender->repairs |= REPAIR_CONTROL;
			buffer_add_string(out, c < 16 ? "\\u000" : "\\u001");
			buffer_add_byte(out, "0123456789abcdef"[c & 15]);
		} else {
			buffer_add_byte(out, c);
		}
	}
	buffer_add_byte(out, '"');
}

static const char *mend_string(struct mender *mender, const char *open, const char *close)
{
	if (!close)
		return NULL;
	write_string(mender, text_between(open + 1, close));
	return close + 1;
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static const char *past_digits(struct mender *mender, const char *at)
{
	for (; is_digit(look(mender, at)); at++)
		mender->effort++;
	return at;
}

/* Past what some locale puts between thousands, and three digits; NULL if that is not there. */
static const char *past_thousands(struct mender *mender, const char *at)
{
	static const char *const marks[] = { ".", " ", "\xC2\xA0", "\xE2\x80\xAF" };

	for (size_t i = 0; i < COUNT_OF(marks); i++) {
		const char *digits = at + strlen(marks[i]);

		if (has(mender, at, marks[i]) && past_digits(mender, digits) == digits + 3)
			return digits + 3;
	}
	return NULL;
}

/* The number at `at` if it has a decimal comma, as 7,75 and -1.234,5e+06 do; else empty. */
static struct text comma_number(struct mender *mender, const char *at, bool may_be_grouped)
{
	const char *first = at + (*at == '-');
	const char *end = past_digits(mender, first);

	if (end == first || (*first == '0' && end > first + 1))
		return (struct text){ 0 };
	if (may_be_grouped && *first != '0' && end - first <= 3)
		for (const char *next; (next = past_thousands(mender, end));)
			end = next;
	if (*end != ',' || !is_digit(look(mender, end + 1)))
		return (struct text){ 0 };
	end = past_digits(mender, end + 1);
	if ((*end | 0x20) == 'e') {
		const char *digits = end + 1 + (look(mender, end + 1) == '-' || end[1] == '+');

		if (is_digit(look(mender, digits)))
			end = past_digits(mender, digits);
	}
	return text_between(at, end);
}

static const char *write_comma_number(struct mender *mender, struct text number)
{
	mender->repairs |= REPAIR_DECIMAL_COMMA;
	for (size_t i = 0; i < number.size; i++)
		if (number.data[i] == ',')
			buffer_add_byte(&mender->out, '.');
		else if (is_digit(number.data[i]) || strchr("-+eE", number.data[i]))
			buffer_add_byte(&mender->out, number.data[i]);
	return text_end(number);
}

/*
 * In an object no digit can begin what follows a comma. In a list one can, so it takes a fraction
 * that is no number by itself, as in 0,05, or a list that parts its numbers with a space too.
 */
static struct text comma_value(struct mender *mender, const char *at, char closer)
{
	struct text number = comma_number(mender, at, closer == '}');
	const char *next = number.size ? json_mend_space(mender, text_end(number)) : NULL;

	if (!next || !strchr(",]}\"", *next))
		return (struct text){ 0 };
	if (closer == '}')
		return number;

	const char *fraction = text_find(number, ",") + 1;

	return *fraction == '0' && is_digit(fraction[1]) ? number : (struct text){ 0 };
}

/* Whether a list is like [1,5, 2, 0,25]: numbers with ", " between, and some with a comma in. */
static bool is_spaced_list(struct mender *mender, const char *at)
{
	bool has_comma_number = false;

	for (size_t count = 1;; count++) {
		at = json_mend_space(mender, at + 1);

		struct text number = comma_number(mender, at, false);
		const char *first = at + (*at == '-');

		has_comma_number |= number.size > 0;
		at = number.size ? text_end(number) : past_digits(mender, first);
		if (at == first)
			return false;
		if (!has(mender, at, ", "))
			return *json_mend_space(mender, at) == ']' && count > 1 && has_comma_number;
	}
}

/* Some profilers write times as strings. Past one with a decimal comma; else NULL. */
static const char *mend_quoted_time(struct mender *mender, const char *open)
{
	struct text number = comma_number(mender, open + 1, true);

	if (!number.size || *text_end(number) != '"')
		return NULL;
	return write_comma_number(mender, number) + 1;
}

/* In an object, an unquoted call stack may hold commas and brackets. */
static bool ends_word(struct mender *mender, const char *at, char closer)
{
	if (*at == ',' && closer == '}')
		return strchr("\",}", *json_mend_space(mender, at + 1));
	return (unsigned char)look(mender, at) < ' ' || strchr("\"{},", *at) || *at == closer;
}

/* A number, a literal, a bare word, or nothing at all. */
static const char *mend_word(struct mender *mender, const char *at, char closer)
{
	struct text number = comma_value(mender, at, closer);
	const char *end = json_scalar(at);

	if (number.size)
		return write_comma_number(mender, number);
	if (end && strchr(",]}\"", *json_mend_space(mender, end))) {
		buffer_add_text(&mender->out, text_between(at, end));
		return end;
	}
	for (end = at; !ends_word(mender, end, closer);)
		end++;
	if (!*end || *end == '"' || *end == '{')
		return NULL;
	while (end > at && end[-1] == ' ')
		end--;
	if (end == at) {
		mender->repairs |= REPAIR_MISSING_VALUE;
		buffer_add_string(&mender->out, "null");
	} else {
		mender->repairs |= REPAIR_BARE_WORD;
		write_string(mender, text_between(at, end));
	}
	return end;
}

static bool is_word_character(char c)
{
	return c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

/* To the member's value. A key may lack its opening quote, but only where a comma announced it. */
static const char *mend_key(struct mender *mender, const char *at, bool announced, struct text *key)
{
	const char *close = at;

	if (*at == '"') {
		close = first_quote(mender, at++);
	} else {
		while (is_word_character(look(mender, close)))
			close++;
		if (!announced || close == at || *close != '"')
			return NULL;
		mender->repairs |= REPAIR_PUNCTUATION;
	}
	if (!close)
		return NULL;
	*key = text_between(at, close);
	write_string(mender, *key);
	buffer_add_byte(&mender->out, ':');
	at = json_mend_space(mender, close + 1);
	return *at == ':' ? json_mend_space(mender, at + 1) : NULL;
}

static bool begins_plain_key(struct mender *mender, const char *at)
{
	struct text key;

	return json_past_key(mender, at, &key) && key.size && is_word_character(key.data[0]);
}

/* Past white space and any number of commas, which it counts. */
static const char *past_commas(struct mender *mender, const char *at, size_t *commas)
{
	for (*commas = 0; *(at = json_mend_space(mender, at)) == ','; at++)
		++*commas;
	return at;
}

/* NOLINTBEGIN(misc-no-recursion): JSON_DEPTH_LIMIT bounds it. */
static const char *mend_value(struct mender *mender, const char *at, char closer, unsigned depth);

static const char *mend_member(struct mender *mender, const char *at, bool announced,
			       unsigned depth)
{
	struct text key;

	at = mend_key(mender, at, announced, &key);
	if (at && depth == 1 && *at == '"' && text_is(key, "name")) {
		if (!mender->name)
			mender->name = at;
		if (at == mender->name && mender->name_end > at)
			return mend_string(mender, at, mender->name_end);
	}
	if (at && depth == 1 && *at == '"' && (text_is(key, "ts") || text_is(key, "dur"))) {
		const char *end = mend_quoted_time(mender, at);

		if (end)
			return end;
	}
	return at ? mend_value(mender, at, '}', depth) : NULL;
}

static const char *mend_element(struct mender *mender, const char *at, bool joins, unsigned depth)
{
	struct text number = joins ? comma_number(mender, at, false) : (struct text){ 0 };

	return number.size ? write_comma_number(mender, number)
			   : mend_value(mender, at, ']', depth);
}

static const char *mend_container(struct mender *mender, const char *at, unsigned depth)
{
	char closer = *at == '{' ? '}' : ']';
	bool is_spaced = closer == ']' && is_spaced_list(mender, at);

	mender->met_spaced_list |= is_spaced;
	if (depth > JSON_DEPTH_LIMIT) {
		mender->too_deep = true;
		return NULL;
	}
	buffer_add_byte(&mender->out, *at++);
	for (bool first = true; at; first = false) {
		const char *before = at;
		size_t commas;

		at = past_commas(mender, at, &commas);
		mender->effort++;
		if (commas != (first || *at == closer ? 0 : 1))
			mender->repairs |= REPAIR_PUNCTUATION;
		if (*at == closer) {
			buffer_add_byte(&mender->out, closer);
			return at + 1;
		}
		/* A quote that touches the last string is a stray one in it, unless a key begins.
		 */
		if (!first && !commas && at == before && at[-1] == '"' &&
		    (closer != '}' || !begins_plain_key(mender, at)))
			return NULL;
		if (!first)
			buffer_add_byte(&mender->out, ',');
		if (closer == '}')
			at = mend_member(mender, at, first || commas, depth);
		else if (*at == '}' || (unsigned char)*at < ' ')
			return NULL;
		else
			at = mend_element(mender, at, is_spaced && mender->joins_in_lists, depth);
	}
	return NULL;
}

static const char *mend_value(struct mender *mender, const char *at, char closer, unsigned depth)
{
	if (*at == '{' || *at == '[')
		return mend_container(mender, at, depth + 1);
	if (*at != '"')
		return mend_word(mender, at, closer);
	return mend_string(mender, at,
			   mender->guess ? guessed_quote(mender, at, closer)
					 : first_quote(mender, at));
}
/* NOLINTEND(misc-no-recursion) */

static const char *mend_whole(struct mender *mender, const char *at, bool joins_in_lists)
{
	mender->out.size = 0;
	mender->repairs = 0;
	mender->nul = NULL;
	mender->met_spaced_list = false;
	mender->joins_in_lists = joins_in_lists;
	return mend_value(mender, at, '}', 0);
}

const char *json_mend(struct mender *mender, const char *at)
{
	const char *end = mend_whole(mender, at, false);

	/* [1,5, 2,5] is valid as it stands, unless its writer has shown a decimal comma. */
	if (end && mender->met_spaced_list && (mender->repairs & REPAIR_DECIMAL_COMMA))
		end = mend_whole(mender, at, true);

	char *padding = buffer_room(&mender->out, JSON_PADDING);

	if (!padding || mender->out.failed)
		return NULL;
	memset(padding, 0, JSON_PADDING);
	return end;
}
