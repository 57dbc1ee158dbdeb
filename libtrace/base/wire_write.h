/* Writing the protobuf wire format into a buffer, whose `failed` says if memory ran short. */
#ifndef BASE_WIRE_WRITE_H
#define BASE_WIRE_WRITE_H

#include "base/buffer.h"
#include "base/wire.h"

#define WIRE_VARINT_MAX 10

static inline size_t wire_varint_size(uint64_t value)
{
	return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

static inline size_t wire_encode_varint(char *bytes, uint64_t value)
{
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		bytes[size++] = (char)(value | 0x80);
	bytes[size++] = (char)value;
	return size;
}

/* With no tag, as in a packed field. */
static inline void wire_add_varint(struct buffer *buffer, uint64_t value)
{
	char *room = buffer_room(buffer, WIRE_VARINT_MAX);

	if (room)
		buffer->size += wire_encode_varint(room, value);
}

/* For bool, enum, and every integer type but sint and fixed. */
static inline void wire_put_uint(struct buffer *buffer, uint32_t number, uint64_t value)
{
	wire_add_varint(buffer, WIRE_TAG(number, WIRE_VARINT));
	wire_add_varint(buffer, value);
}

static inline void wire_put_int(struct buffer *buffer, uint32_t number, int64_t value)
{
	wire_put_uint(buffer, number, (uint64_t)value);
}

static inline void wire_put_fixed64(struct buffer *buffer, uint32_t number, uint64_t value)
{
	unsigned char bytes[8];

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (unsigned char)(value >> 8 * i);
	wire_add_varint(buffer, WIRE_TAG(number, WIRE_FIXED64));
	buffer_add(buffer, bytes, sizeof(bytes));
}

static inline void wire_put_double(struct buffer *buffer, uint32_t number, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	wire_put_fixed64(buffer, number, bits);
}

/* The tag and length alone, for a payload that the caller writes next. */
static inline void wire_put_length(struct buffer *buffer, uint32_t number, uint64_t size)
{
	wire_add_varint(buffer, WIRE_TAG(number, WIRE_BYTES));
	wire_add_varint(buffer, size);
}

static inline void wire_put_bytes(struct buffer *buffer, uint32_t number, struct text bytes)
{
	wire_put_length(buffer, number, bytes.size);
	buffer_add_text(buffer, bytes);
}

/* Begins a message, string or packed field of unknown size. Give the result to wire_close(). */
static inline size_t wire_open(struct buffer *buffer, uint32_t number)
{
	wire_put_length(buffer, number, 0);
	return buffer->size;
}

/* Inner fields are closed before outer ones. */
static inline void wire_close(struct buffer *buffer, size_t opened)
{
	size_t size = buffer->size - opened;
	size_t extra = wire_varint_size(size) - 1;

	if (!buffer_room(buffer, extra) || buffer->failed)
		return;
	if (extra)
		memmove(buffer->data + opened + extra, buffer->data + opened, size);
	wire_encode_varint(buffer->data + opened - 1, size);
	buffer->size += extra;
}

#endif
