/*
 * Valid JSON, read in place. Nothing here takes an end: the text must have JSON_PADDING readable
 * bytes after it, the first of them a NUL, at which every function fails.
 */
#ifndef READ_JSON_LEX_H
#define READ_JSON_LEX_H

#include "base/text.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define JSON_PADDING 64
#define JSON_DEPTH_LIMIT 256

#define ALWAYS_INLINE inline __attribute__((always_inline))

/* What was met in strings. */
enum json_traits {
	JSON_ESCAPES = 1,
	JSON_BAD_UTF8 = 2,
};

static inline bool json_is_space(char c)
{
	const uint64_t spaces = 1ULL << ' ' | 1ULL << '\n' | 1ULL << '\r' | 1ULL << '\t';

	return (unsigned char)c <= ' ' && (spaces >> c & 1);
}

static inline const char *json_space(const char *at)
{
	while (json_is_space(*at))
		at++;
	return at;
}

/* json_space() for a place where a line may well end. */
static ALWAYS_INLINE const char *json_indent(const char *at)
{
	if (*at == '\n')
		at += 1 + __builtin_ctzll((load_word(at + 1) ^ EACH_BYTE(' ')) | 1ULL << 63) / 8;
	return json_space(at);
}

/* The next quote, backslash, control byte or byte beyond ASCII. */
static ALWAYS_INLINE const char *json_plain_end(const char *at)
{
#ifdef __SSE2__
	for (;; at += 16) {
		__m128i bytes = _mm_loadu_si128((const void *)at);
		int found = _mm_movemask_epi8(
			_mm_or_si128(_mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
						  _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'))),
				     _mm_cmplt_epi8(bytes, _mm_set1_epi8(' '))));

		if (found)
			return at + __builtin_ctz((unsigned)found);
	}
#else
	for (;; at += 8) {
		uint64_t word = load_word(at);
		/* A borrow can mark a byte wrongly, but only after one that is marked rightly. */
		uint64_t found = (((word ^ EACH_BYTE('"')) - EACH_BYTE(1)) |
				  ((word ^ EACH_BYTE('\\')) - EACH_BYTE(1)) |
				  (word - EACH_BYTE(' ')) | word) &
				 EACH_BYTE(0x80);

		if (found)
			return at + __builtin_ctzll(found) / 8;
	}
#endif
}

/* The size of the escape at a backslash, or 0 if it is not one. */
size_t json_escape_size(const char *at);

const char *json_string_rest(const char *at, unsigned *traits);

/* From an opening quote to just past the closing one; NULL if the string is not valid. */
static ALWAYS_INLINE const char *json_string(const char *at, unsigned *traits)
{
	at = json_plain_end(at + 1);
	return *at == '"' ? at + 1 : json_string_rest(at, traits);
}

/* Past a number, true, false or null; NULL if there is none. */
const char *json_scalar(const char *at);

/* Past any value; NULL if it is not valid, or nests deeper than `depth`. */
const char *json_value(const char *at, unsigned depth, unsigned *traits);

/* Decodes what stands between the quotes of a valid string. It never grows. */
struct text json_unescape(struct text content, char *out);

/* What stands between the quotes of a string; any other value as it is. */
static inline struct text json_content(struct text value)
{
	return value.size >= 2 && value.data[0] == '"'
		       ? (struct text){ value.data + 1, value.size - 2 }
		       : value;
}

/* A whole number, also as "7" or 7.0. False for anything else, which leaves `number` alone. */
static inline bool json_to_i64(struct text value, int64_t *number)
{
	return text_to_i64(text_trim_zero_fraction(json_content(value)), number);
}

struct json_member {
	struct text key; /* between the quotes */
	struct text value;
	unsigned key_traits;
	unsigned value_traits;
};

/*
 * Steps through an object. `*at` starts at its opening brace. Once this returns false, `*at` is
 * past the object, or NULL if that is not valid.
 */
bool json_next_member(const char **at, struct json_member *member);

/* Steps through an array in the same way, from its opening bracket. */
bool json_next_element(const char **at, struct text *element);

/* The value of an object's last member of this name; empty if there is none, or no object. */
struct text json_find_member(struct text object, const char *key);

#endif
