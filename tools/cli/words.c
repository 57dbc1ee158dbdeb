#include "cli/words.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *words_add(struct words *words, const char *format, ...)
{
	va_list arguments;
	char *word;

	va_start(arguments, format);
	int size = vasprintf(&word, format, arguments);
	va_end(arguments);
	words->items = reallocarray(words->items, words->count + 2, sizeof(char *));
	if (size < 0 || !words->items)
		errx(CLI_EXIT_FAILED, "out of memory");
	words->items[words->count++] = word;
	words->items[words->count] = NULL;
	return word;
}

void words_add_list(struct words *words, const char *list)
{
	do {
		size_t size = strcspn(list, ",");

		words_add(words, "%.*s", (int)size, list);
		list += size;
	} while (*list++);
}

void words_release(struct words *words)
{
	for (size_t i = 0; i < words->count; i++)
		free(words->items[i]);
	free(words->items);
	*words = (struct words){ 0 };
}
