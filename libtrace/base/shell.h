/* Commands for people to paste. */
#ifndef BASE_SHELL_H
#define BASE_SHELL_H

#include "base/buffer.h"

/* Appends what a POSIX shell reads back as this one word. */
void shell_add_word(struct buffer *out, const char *word);

#endif
