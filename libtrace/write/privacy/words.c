#include "write/privacy/words.h"

#include <strings.h>

bool word_is_listed(struct text word, struct text list)
{
	for (struct text listed; text_split(&list, ' ', &listed);)
		if (listed.size == word.size && !strncasecmp(listed.data, word.data, word.size))
			return true;
	return false;
}

bool key_next_word(struct text *rest, struct text *word)
{
	size_t size = 1;

	while (rest->size && !byte_is_letter(rest->data[0]))
		*rest = text_from(*rest, 1);
	if (!rest->size)
		return false;
	while (size < rest->size && byte_is_letter(rest->data[size]) &&
	       (!byte_is_upper(rest->data[size]) || byte_is_upper(rest->data[size - 1])))
		size++;
	*word = (struct text){ rest->data, size };
	*rest = text_from(*rest, size);
	return true;
}

size_t json_string_size(struct text json)
{
	size_t at = 1;

	while (at < json.size && json.data[at] != '"')
		at += json.data[at] == '\\' ? 2 : 1;
	return at < json.size ? at + 1 : json.size;
}

size_t json_value_size(struct text json)
{
	size_t depth = 0;
	size_t at = 0;

	while (at < json.size && (depth || (json.data[at] != ',' && json.data[at] != '}'))) {
		char byte = json.data[at];

		depth += (size_t)((byte == '{' || byte == '[') - (byte == '}' || byte == ']'));
		at += byte == '"' ? json_string_size(text_from(json, at)) : 1;
	}
	return at;
}
