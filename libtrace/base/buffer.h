/*
 * Growable bytes; all zeros is empty. Once an allocation fails, `failed` stays set and the content
 * is not to be used, so a run of additions needs one check, at its end.
 */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/error.h"
#include "base/platform.h"
#include "base/text.h"

struct buffer {
	char *data;
	size_t size;
	size_t capacity;
	bool failed;
};

bool buffer_grow(struct buffer *buffer, size_t extra);
void buffer_release(struct buffer *buffer);

/* Room for `extra` bytes after the content, or NULL. The caller adds what it used to `size`. */
static inline char *buffer_room(struct buffer *buffer, size_t extra)
{
	if (buffer->capacity - buffer->size <= extra && !buffer_grow(buffer, extra))
		return NULL;
	return buffer->data + buffer->size;
}

/*
 * Room, in an empty buffer, for `size` bytes that will be read from a file at `offset`. It lies in
 * a cache line as they do: otherwise some processors copy them at a third of the speed.
 */
static inline char *buffer_room_to_read(struct buffer *buffer, size_t size, uint64_t offset)
{
	char *room = buffer_room(buffer, size + 64);

	return room ? room + (offset - (uintptr_t)room) % 64 : NULL;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size)
{
	char *room = buffer_room(buffer, size);

	if (room && size) {
		memcpy(room, bytes, size);
		buffer->size += size;
	}
}

static inline void buffer_add_text(struct buffer *buffer, struct text text)
{
	buffer_add(buffer, text.data, text.size);
}

static inline void buffer_add_string(struct buffer *buffer, const char *string)
{
	buffer_add(buffer, string, strlen(string));
}

static inline void buffer_add_byte(struct buffer *buffer, char byte)
{
	buffer_add(buffer, &byte, 1);
}

static inline struct text buffer_text(const struct buffer *buffer)
{
	return (struct text){ buffer->data ? buffer->data : "", buffer->size };
}

/* The content with a NUL after it, until the next change. */
const char *buffer_string(struct buffer *buffer);

/* The lowest `size` bytes, lowest first. */
static inline void buffer_add_word(struct buffer *buffer, uint64_t word, size_t size)
{
	char *room = buffer_room(buffer, sizeof(word));

	word = little_endian(word);
	if (room) {
		memcpy(room, &word, sizeof(word));
		buffer->size += size;
	}
}

#define EIGHT_DIGITS_LIMIT 100000000

/* The values of a number's digits, one a byte, the first lowest. It splits into fours, twos and
 * ones. */
static inline uint64_t eight_digits(uint32_t value)
{
	uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t high = (fours * 10486 >> 20) & 0x0000007F0000007F;
	uint64_t twos = high | (fours - 100 * high) << 16;
	uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000F;

	return tens | (twos - 10 * tens) << 8;
}

void buffer_add_u64(struct buffer *buffer, uint64_t value);
void buffer_add_i64(struct buffer *buffer, int64_t value);
/* Always in the C locale. */
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

#endif
