#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include "base/text.h"

#define UTF8_BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define UTF8_REPLACEMENT "\xEF\xBF\xBD"
#define UTF8_INVALID UINT32_MAX

static inline struct text utf8_without_mark(struct text text)
{
	return text_from(
		text, text_starts(text, UTF8_BYTE_ORDER_MARK) ? strlen(UTF8_BYTE_ORDER_MARK) : 0);
}

/* Takes one character off text that is not empty. A bad sequence gives UTF8_INVALID. */
uint32_t utf8_next(struct text *rest);
bool utf8_is_valid(struct text text);
size_t utf8_encode(uint32_t character, char out[4]);

/* Whether a terminal would act on this character, or reorder text for it, rather than show it. */
static inline bool utf8_is_control(uint32_t c)
{
	return c < 0x20 || (c >= 0x7F && c < 0xA0) || (c >= 0x2028 && c <= 0x202E) ||
	       (c >= 0x2066 && c <= 0x2069);
}

/* Makes a C string safe to show, in place: each control or bad byte becomes '?'. */
void utf8_defuse(char *string);

#endif
