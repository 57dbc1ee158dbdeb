/* What the two halves of privacy share: finding words in keys, and strings in JSON. */
#ifndef WRITE_PRIVACY_WORDS_H
#define WRITE_PRIVACY_WORDS_H

#include "base/text.h"

static inline bool byte_is_upper(char byte)
{
	return byte >= 'A' && byte <= 'Z';
}

static inline bool byte_is_letter(char byte)
{
	return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

static inline bool byte_is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

static inline bool byte_is_of_identifier(char byte)
{
	return byte_is_letter(byte) || byte_is_digit(byte) || byte == '_';
}

/* Whether a list of words between spaces has this one, in any case. */
bool word_is_listed(struct text word, struct text list);

/* Takes the next word off a key such as "job_env", "os.environ" or "DeviceEnvironment". */
bool key_next_word(struct text *rest, struct text *word);

/* Of the string that `json` begins with, quotes included. */
size_t json_string_size(struct text json);
/* Of the value that `json` begins with, up to the comma or brace that ends it. */
size_t json_value_size(struct text json);

#endif
