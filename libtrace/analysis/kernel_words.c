#include "analysis/kernel_words.h"

#include "base/array.h"
#include "base/platform.h"

/* No function's own name begins further in. */
#define NAME_REACH 2000

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool is_upper(char c)
{
	return c >= 'A' && c <= 'Z';
}

static bool is_lower(char c)
{
	return c >= 'a' && c <= 'z';
}

static bool begins_word(struct text text, size_t at)
{
	char before = text.data[at - 1];
	char c = text.data[at];

	if (is_digit(before) != is_digit(c))
		return true;
	/* Also the 'N' of "RMSNorm". */
	return is_upper(c) &&
	       (is_lower(before) || (at + 1 < text.size && is_lower(text.data[at + 1])));
}

static void end_word(struct words *words)
{
	if (words->letters[words->size - 1] != '_')
		words->letters[words->size++] = '_';
}

static void add_words(struct words *words, struct text text)
{
	char last = '\0';

	for (size_t i = 0; i < text.size && words->size + 3 <= WORDS_MAX; i++) {
		char c = text.data[i];

		if (!is_digit(c) && !is_upper(c) && !is_lower(c)) {
			end_word(words);
			continue;
		}
		if (i && begins_word(text, i))
			end_word(words);
		words->letters[words->size++] = (char)(is_upper(c) ? c - 'A' + 'a' : c);
		words->pairs[last & 31] |= 1U << (c & 31);
		last = c;
	}
	end_word(words);
}

static void drop_suffixes(struct words *words)
{
	static const char *const suffixes[] = { "start",  "done",  "call", "clone",
						"cloned", "remat", "op",   "kd" };

	for (;;) {
		const char *end = words->letters + words->size - 1;
		const char *before = find_last_byte(words->letters, '_', words->size - 1);

		if (!before || before == words->letters)
			return;

		bool is_suffix = is_digit(before[1]);

		for (size_t i = 0; i < COUNT_OF(suffixes); i++)
			is_suffix |= text_is(text_between(before + 1, end), suffixes[i]);
		if (!is_suffix)
			return;
		words->size = (size_t)(before + 1 - words->letters);
	}
}

/*
 * A mangled name begins with its identifiers, each after its length. The demangler would refuse
 * one that is cut, long, or has a type newer than itself.
 */
static bool split_mangled(struct kernel_words *words, struct text name)
{
	struct text function = { 0 };
	struct text rest = text_from(name, strlen("_Z"));
	bool is_nested = false;
	uint64_t size;

	if (!text_starts(name, "_Z"))
		return false;
	for (; rest.size && is_upper(rest.data[0]); rest = text_from(rest, 1))
		is_nested |= rest.data[0] == 'N';
	while ((is_nested || !function.size) && text_leading_u64(rest, &size)) {
		while (rest.size && is_digit(rest.data[0]))
			rest = text_from(rest, 1);
		add_words(&words->namespaces, function);
		function = (struct text){ rest.data, size < rest.size ? size : rest.size };
		rest = text_from(rest, function.size);
		/* The mark of a static function. */
		if (is_nested && text_starts(rest, "L"))
			rest = text_from(rest, 1);
	}
	if (!function.size)
		return false;
	add_words(&words->function, function);
	add_words(&words->arguments, rest);
	return true;
}

/* Past the '>' that closes the '<' at the start, or else at the end. */
static struct text past_template(struct text rest)
{
	size_t angles = 0;
	size_t rounds = 0;

	for (size_t i = 0; i < rest.size; i++) {
		char c = rest.data[i];

		rounds += c == '(';
		rounds -= c == ')' && rounds;
		angles += c == '<' && !rounds;
		if (c == '>' && !rounds && !--angles)
			return text_from(rest, i + 1);
	}
	return text_from(rest, rest.size);
}

static void split_plain(struct kernel_words *words, struct text name)
{
	const char *first = name.data;
	const char *function = name.data;
	struct text rest = name;

	while (rest.size && !text_starts(rest, " = ")) {
		char c = rest.data[0];

		if (text_starts(rest, "(anonymous namespace)::")) {
			rest = text_from(rest, strlen("(anonymous namespace)"));
		} else if (c == '<' && text_starts(past_template(rest), "::")) {
			rest = past_template(rest);
		} else if (c == '<' || c == '(') {
			break;
		} else if (text_starts(rest, "::type ") || text_starts(rest, "void ")) {
			/* So far it was the type that the kernel returns. */
			rest = text_from(rest, c == ':' ? strlen("::type ") : strlen("void "));
			first = function = rest.data;
		} else if (text_starts(rest, "::")) {
			rest = text_from(rest, strlen("::"));
			function = rest.data;
		} else {
			rest = text_from(rest, 1);
			/* A path names the layers of the model, not the work. */
			if (c == '/' && rest.size)
				first = function = rest.data;
		}
	}
	add_words(&words->namespaces, text_between(first, function));
	add_words(&words->function, text_between(function, rest.data));
	/* The text of an HLO instruction goes on with the names of other instructions. */
	if (!text_starts(rest, " = "))
		add_words(&words->arguments, rest);
}

/* In "aclnnAddmm_CastAiCore_Cast", the call comes first and the kernel last. */
static struct text without_ascend_call(struct text name)
{
	const char *last =
		text_starts(name, "aclnn") ? find_last_byte(name.data, '_', name.size) : NULL;

	return last ? text_between(last + 1, text_end(name)) : name;
}

void kernel_words_split(struct kernel_words *words, struct text name)
{
	words->function = (struct words){ .letters = "_", .size = 1 };
	words->namespaces = words->arguments = words->function;
	if (!name.size)
		return;
	name.size = name.size < NAME_REACH ? name.size : NAME_REACH;
	if (!split_mangled(words, name))
		split_plain(words, without_ascend_call(name));
	drop_suffixes(&words->function);
}

/* Where the phrase ends if it begins at `at`, or 0. */
static size_t match_at(const struct words *words, size_t at, struct text phrase, bool in_one_word)
{
	for (size_t i = 0; i < phrase.size; i++) {
		if (phrase.data[i] == '*')
			return at;
		if (phrase.data[i] == '$')
			return at + 1 == words->size ? at : 0;
		at += i && !in_one_word && words->letters[at] == '_';
		if (at == words->size || words->letters[at++] != phrase.data[i])
			return 0;
	}
	return words->letters[at] == '_' ? at : 0;
}

static bool has_phrase(const struct words *words, struct text phrase)
{
	bool is_first = phrase.data[0] == '^';
	bool in_word = phrase.data[0] == '*';

	phrase = text_from(phrase, is_first || in_word);
	if (!(words->pairs[phrase.data[0] & 31] & (1U << (phrase.data[1] & 31))))
		return false;
	if (is_first)
		return match_at(words, 1, phrase, false);
	for (size_t at = 1; at < words->size; at++)
		if (words->letters[at] == phrase.data[0] &&
		    (in_word || words->letters[at - 1] == '_') &&
		    match_at(words, at, phrase, in_word))
			return true;
	return false;
}

bool words_have(const struct words *words, const char *phrases)
{
	struct text phrase;

	for (struct text rest = text_of(phrases);
	     words->size > 1 && text_split(&rest, ' ', &phrase);)
		if (has_phrase(words, phrase))
			return true;
	return false;
}

bool words_are_all(const struct words *words, const char *phrases)
{
	for (size_t at = 1; at < words->size;) {
		struct text phrase;
		size_t end = 0;

		for (struct text rest = text_of(phrases); !end && text_split(&rest, ' ', &phrase);)
			end = match_at(words, at, phrase, false);
		if (!end)
			return false;
		at = end + 1;
	}
	return true;
}
