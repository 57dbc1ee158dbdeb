#include "base/shell.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%"

void shell_add_word(struct buffer *out, const char *word)
{
	if (*word && !word[strspn(word, PLAIN)]) {
		buffer_add_string(out, word);
		return;
	}
	buffer_add_byte(out, '\'');
	for (; *word; word++) {
		if (*word == '\'')
			buffer_add_string(out, "'\\'");
		buffer_add_byte(out, *word);
	}
	buffer_add_byte(out, '\'');
}
