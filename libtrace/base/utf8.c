#include "base/utf8.h"

/* A bad sequence is consumed as far as it could have been good, as Unicode recommends. */
uint32_t utf8_next(struct text *rest)
{
	const unsigned char *bytes = (const unsigned char *)rest->data;
	uint32_t lead = bytes[0];

	if (lead < 0xC2 || lead > 0xF4) {
		*rest = text_from(*rest, 1);
		return lead < 0x80 ? lead : UTF8_INVALID;
	}

	size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
	uint32_t character = lead & (0xFFU >> (size + 1));
	/* The second byte's range rules out overlong forms, surrogates and values past Unicode. */
	unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
	unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
	size_t used = 1;

	for (; used < size && used < rest->size; used++, low = 0x80, high = 0xBF) {
		if (bytes[used] < low || bytes[used] > high)
			break;
		character = character << 6 | (bytes[used] & 0x3F);
	}
	*rest = text_from(*rest, used);
	return used == size ? character : UTF8_INVALID;
}

bool utf8_is_valid(struct text text)
{
	while (text.size) {
		uint64_t word;

		if (text.size >= sizeof(word)) {
			memcpy(&word, text.data, sizeof(word));
			if (!(word & 0x8080808080808080)) {
				text = text_from(text, sizeof(word));
				continue;
			}
		}
		if (utf8_next(&text) == UTF8_INVALID)
			return false;
	}
	return true;
}

size_t utf8_encode(uint32_t character, char out[4])
{
	static const unsigned char leads[] = { 0, 0, 0xC0, 0xE0, 0xF0 };
	size_t size = character < 0x80 ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;

	for (size_t i = size - 1; i > 0; i--, character >>= 6)
		out[i] = (char)(0x80 | (character & 0x3F));
	out[0] = (char)(leads[size] | character);
	return size;
}

void utf8_defuse(char *string)
{
	for (struct text rest = text_of(string); rest.size;) {
		char *at = string + (rest.data - string);
		uint32_t character = utf8_next(&rest);

		if (character == UTF8_INVALID || utf8_is_control(character))
			memset(at, '?', (size_t)(rest.data - at));
	}
}
