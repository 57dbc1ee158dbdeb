/*
 * The parts of the JSON scanner that work on many bytes at once, against loops over single bytes.
 * It needs no library but libc, so that `make test-aarch64` can build it for NEON.
 */
#include "check.h"
#include "dice.h"
#include "read/json/lex.h"
#include "read/json/skip.h"

enum {
	ROUNDS = 30000,
	TEXT_MAX = 700,
};

static bool follows_colon(const char *at)
{
	while (json_is_space(at[-1]))
		at--;
	return at[-1] == ':';
}

static bool skip_bytewise(const char **at)
{
	bool quoted = false;

	for (size_t depth = 1;; ++*at) {
		char byte = **at;

		if (byte == '"')
			quoted = !quoted;
		else if (byte == '{' && !quoted && follows_colon(*at))
			depth++;
		else if (byte == '}' && !quoted)
			depth--;
		else if (byte == '{' || byte == '}' || byte == '\\' || !byte)
			return false;
		if (!depth)
			return true;
	}
}

static const char *plain_end_bytewise(const char *at)
{
	while (*at != '"' && *at != '\\' && (unsigned char)*at >= ' ' && (unsigned char)*at < 0x80)
		at++;
	return at;
}

/* An opening brace, then letters with JSON's punctuation and bytes of any value among them. */
static void fill(struct dice *dice, char *text)
{
	static const char *const pieces[] = {
		"\"k\"", "\"", ":{", ": \n{", ":{}", "}", "[1]", "\\"
	};
	size_t odds = 2 + dice_below(dice, 100);
	size_t size = 1;

	memset(text, 0, TEXT_MAX + JSON_PADDING);
	text[0] = '{';
	while (size < TEXT_MAX - 8) {
		if (dice_one_in(dice, odds))
			size = (size_t)(stpcpy(text + size, PICK(dice, pieces)) - text);
		else
			text[size++] = (char)(dice_one_in(dice, odds) ? dice_roll(dice) : 'a');
	}
}

int main(void)
{
	json_skipper *skippers[] = { json_skipper_for(true), json_skipper_for(false) };
	struct dice dice = { 1 };
	char text[TEXT_MAX + JSON_PADDING];
	size_t long_objects = 0;

#ifdef __aarch64__
	CHECK(skippers[0] != skippers[1]);
#endif
	for (size_t round = 0; round < ROUNDS; round++) {
		const char *wanted = text + 1;

		fill(&dice, text);

		bool closes = skip_bytewise(&wanted);

		for (size_t i = 0; i < COUNT_OF(skippers); i++) {
			const char *at = text + 1;

			CHECK_INT(skippers[i](&at), closes);
			CHECK_INT(at - text, wanted - text);
		}
		long_objects += closes && wanted - text > 128;

		const char *from = text + dice_below(&dice, TEXT_MAX);

		CHECK_INT(json_plain_end(from) - from, plain_end_bytewise(from) - from);
	}
	CHECK(long_objects > ROUNDS / 100);
	return 0;
}
