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

static size_t count_digits(uint64_t value)
{
	size_t count = 1;

	for (; value >= 10000; value /= 10000)
		count += 4;
	return count + (value >= 10) + (value >= 100) + (value >= 1000);
}

#define TEN(tens)                                                                                  \
#tens "0" #tens "1" #tens "2" #tens "3" #tens "4" #tens "5" #tens "6" #tens "7" #tens      \
	      "8" #tens "9"

void buffer_add_u64(struct buffer *buffer, uint64_t value)
{
	static const char pairs[] =
		TEN(0) TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9);
	size_t left = count_digits(value);
	char *room = buffer_room(buffer, left);

	if (!room)
		return;
	buffer->size += left;
	for (; left >= 2; left -= 2, value /= 100)
		memcpy(room + left - 2, pairs + value % 100 * 2, 2);
	if (left)
		*room = (char)('0' + value);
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
