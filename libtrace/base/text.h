/* Borrowed bytes with a length. Text from a trace may hold NULs and need not be UTF-8. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/platform.h"

#define EACH_BYTE(byte) (0x0101010101010101ULL * (unsigned char)(byte))

struct text {
	const char *data;
	size_t size;
};

#define TEXT(literal) ((struct text){ "" literal, sizeof(literal) - 1 })
/* For static tables, where a compound literal is not a constant. */
#define TEXT_INIT(literal)                                                                         \
	{                                                                                          \
		"" literal, sizeof(literal) - 1                                                    \
	}
/* The arguments of "%.*s", cut to a length that suits a message. */
#define TEXT_ARGS(text) (int)((text).size < 300 ? (text).size : 300), (text).size ? (text).data : ""

static inline struct text text_of(const char *string)
{
	return (struct text){ string, strlen(string) };
}

static inline struct text text_between(const char *begin, const char *end)
{
	return (struct text){ begin, (size_t)(end - begin) };
}

static inline const char *text_end(struct text text)
{
	return text.size ? text.data + text.size : text.data;
}

static inline struct text text_from(struct text text, size_t offset)
{
	return offset < text.size ? (struct text){ text.data + offset, text.size - offset }
				  : (struct text){ text_end(text), 0 };
}

static inline bool text_equal(struct text a, struct text b)
{
	return a.size == b.size && (!b.size || !memcmp(a.data, b.data, b.size));
}

static inline bool text_is(struct text text, const char *string)
{
	return text_equal(text, text_of(string));
}

static inline bool text_starts(struct text text, const char *prefix)
{
	size_t size = strlen(prefix);

	return text.size >= size && (!size || !memcmp(text.data, prefix, size));
}

static inline bool text_ends(struct text text, const char *suffix)
{
	size_t size = strlen(suffix);

	return text.size >= size && text_is(text_from(text, text.size - size), suffix);
}

/* The first occurrence, or NULL. */
static inline const char *text_find(struct text text, const char *part)
{
	return text.size ? memmem(text.data, text.size, part, strlen(part)) : NULL;
}

/* Whatever the case of its ASCII letters. `suffix` is in lower case. */
bool text_ends_in_any_case(struct text text, struct text suffix);

/* Bytewise, with the sign convention of strcmp(). */
int text_compare(struct text a, struct text b);

/* Takes what precedes the next separator off `rest`. False once `rest` is empty. */
bool text_split(struct text *rest, char separator, struct text *part);

/* Whether a list of words between spaces has this one. */
bool text_is_among(struct text word, struct text words);

/* Whole decimal integers; false for anything else, or out of range. */
bool text_to_u64(struct text text, uint64_t *value);
bool text_to_i64(struct text text, int64_t *value);
/* 7 for 7.0, which a trip through a data frame makes of it. Other text stays as it is. */
struct text text_trim_zero_fraction(struct text text);
/* The digits that `text` begins with, as in "12, more". */
bool text_leading_u64(struct text text, uint64_t *value);

/* Eight bytes, the first lowest. */
static inline uint64_t load_word(const char *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return little_endian(word);
}

#endif
