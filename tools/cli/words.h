/* A growing list of strings that it owns; all zeros is empty. */
#ifndef CLI_WORDS_H
#define CLI_WORDS_H

#include "cli/cli.h"

struct words {
	char **items; /* with a NULL after them, like argv */
	size_t count;
};

/* Returns the new string. It exits if memory is short. */
char *words_add(struct words *words, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Adds each part of a list with commas. */
void words_add_list(struct words *words, const char *list);
void words_release(struct words *words);

#endif
