#include "base/text.h"

int text_compare(struct text a, struct text b)
{
	size_t shared = a.size < b.size ? a.size : b.size;
	int order = shared ? memcmp(a.data, b.data, shared) : 0;

	return order ? order : (a.size > b.size) - (a.size < b.size);
}

bool text_ends_in_any_case(struct text text, struct text suffix)
{
	if (text.size < suffix.size)
		return false;
	text = text_from(text, text.size - suffix.size);
	for (size_t i = 0; i < suffix.size; i++) {
		char c = text.data[i];

		if ((c >= 'A' && c <= 'Z' ? c | 0x20 : c) != suffix.data[i])
			return false;
	}
	return true;
}

bool text_split(struct text *rest, char separator, struct text *part)
{
	if (!rest->size)
		return false;

	const char *found = memchr(rest->data, separator, rest->size);

	*part = found ? text_between(rest->data, found) : *rest;
	*rest = text_from(*rest, part->size + 1);
	return true;
}

/* How many digits were read; 0 on overflow. */
static size_t read_digits(struct text text, uint64_t *value)
{
	uint64_t sum = 0;
	size_t count = 0;

	for (; count < text.size && text.data[count] >= '0' && text.data[count] <= '9'; count++)
		if (__builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, text.data[count] - '0', &sum))
			return 0;
	if (count)
		*value = sum;
	return count;
}

bool text_leading_u64(struct text text, uint64_t *value)
{
	return read_digits(text, value) > 0;
}

bool text_is_among(struct text word, struct text words)
{
	for (struct text listed; text_split(&words, ' ', &listed);)
		if (text_equal(word, listed))
			return true;
	return false;
}

bool text_to_u64(struct text text, uint64_t *value)
{
	uint64_t read = 0;

	if (!text.size || read_digits(text, &read) != text.size)
		return false;
	*value = read;
	return true;
}

bool text_to_i64(struct text text, int64_t *value)
{
	bool negative = text_starts(text, "-");
	uint64_t magnitude;

	if (!text_to_u64(text_from(text, negative), &magnitude) ||
	    magnitude > (uint64_t)INT64_MAX + negative)
		return false;
	*value = (int64_t)(negative ? -magnitude : magnitude);
	return true;
}

struct text text_trim_zero_fraction(struct text text)
{
	size_t size = text.size;

	while (size && text.data[size - 1] == '0')
		size--;
	if (size && size < text.size && text.data[size - 1] == '.')
		text.size = size - 1;
	return text;
}
