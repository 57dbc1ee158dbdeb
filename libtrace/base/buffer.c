#include "base/buffer.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool buffer_grow(struct buffer *buffer, size_t extra)
{
	if (buffer->failed || extra > SIZE_MAX / 4 - buffer->size) {
		buffer->failed = true;
		return false;
	}

	size_t needed = buffer->size + extra + 64;
	size_t capacity = needed > 2 * buffer->capacity ? needed : 2 * buffer->capacity;
	char *data = realloc(buffer->data, capacity);

	if (!data) {
		buffer->failed = true;
		return false;
	}
	buffer->data = data;
	buffer->capacity = capacity;
	return true;
}

void buffer_release(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}

const char *buffer_string(struct buffer *buffer)
{
	char *room = buffer_room(buffer, 1);

	if (!room)
		return "";
	*room = '\0';
	return buffer->data;
}

/* NOLINTNEXTLINE(misc-no-recursion): three deep at most */
void buffer_add_u64(struct buffer *buffer, uint64_t value)
{
	bool is_long = value >= EIGHT_DIGITS_LIMIT;

	if (is_long)
		buffer_add_u64(buffer, value / EIGHT_DIGITS_LIMIT);

	uint64_t digits = eight_digits((uint32_t)(is_long ? value % EIGHT_DIGITS_LIMIT : value));
	size_t zeros = is_long ? 0 : (size_t)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8;

	buffer_add_word(buffer, (digits | EACH_BYTE('0')) >> 8 * zeros, 8 - zeros);
}

void buffer_add_i64(struct buffer *buffer, int64_t value)
{
	if (value < 0)
		buffer_add_byte(buffer, '-');
	buffer_add_u64(buffer, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
	locale_t before = uselocale(plain);
	size_t size = 63;

	for (char *room; (room = buffer_room(buffer, size + 1));) {
		va_list arguments;

		va_start(arguments, format);
		size = (size_t)vsnprintf(room, buffer->capacity - buffer->size, format, arguments);
		va_end(arguments);
		if (size == SIZE_MAX) {
			buffer->failed = true;
			break;
		}
		if (size < buffer->capacity - buffer->size) {
			buffer->size += size;
			break;
		}
	}
	uselocale(before);
	if (plain)
		freelocale(plain);
}
