/* Reading the protobuf wire format from memory, with every length checked. */
#ifndef BASE_WIRE_H
#define BASE_WIRE_H

#include "base/text.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

/* A field's number and type together, as on the wire; a case label for `tag`. */
#define WIRE_TAG(number, type) ((uint32_t)(number) << 3 | (type))
/* The most that a tag and a length or value can take. */
#define WIRE_HEAD_MAX 20
#define WIRE_SLACK 16

#define VARINT_TAG(number) WIRE_TAG(number, WIRE_VARINT)
#define BYTES_TAG(number) WIRE_TAG(number, WIRE_BYTES)

struct wire {
	const char *at;
	const char *end;
	bool broken; /* wire_next() stopped at something that is not a whole field */
};

struct wire_field {
	uint32_t tag;
	uint64_t value;    /* the integer, the bits of a fixed type, or the length of bytes */
	struct text bytes; /* for WIRE_BYTES */
};

static inline struct wire wire_over(struct text message)
{
	return (struct wire){ message.data, text_end(message), false };
}

/* Of a varint that lies at the front of a word: its size, or 0 if it goes on beyond it. */
static inline size_t wire_varint_in_word(uint64_t word, uint64_t *value)
{
	uint64_t lasts = ~word & EACH_BYTE(0x80);

	word &= (lasts ^ (lasts - 1)) & EACH_BYTE(0x7F);
	word = (word & 0x007F007F007F007F) | (word & 0x7F007F007F007F00) >> 1;
	word = (word & 0x00003FFF00003FFF) | (word & 0x3FFF00003FFF0000) >> 2;
	*value = (word & 0x000000000FFFFFFF) | (word & 0x0FFFFFFF00000000) >> 4;
	return lasts ? (size_t)__builtin_ctzll(lasts) / 8 + 1 : 0;
}

static inline bool wire_varint(struct wire *wire, uint64_t *value)
{
	const char *at = wire->at;
	uint64_t sum = 0;

	if (at < wire->end && (signed char)*at >= 0) {
		*value = (unsigned char)*at;
		wire->at++;
		return true;
	}
	for (unsigned shift = 0; shift < 70 && at < wire->end; shift += 7) {
		unsigned char byte = (unsigned char)*at++;

		sum |= (uint64_t)(byte & 0x7F) << shift;
		if (byte < 0x80) {
			*value = sum;
			wire->at = at;
			return true;
		}
	}
	return false;
}

/*
 * Takes a varint field if it comes next and is at most eight bytes long. WIRE_SLACK bytes must be
 * readable past the end.
 */
static inline __attribute__((always_inline)) bool wire_take_short(struct wire *wire, uint8_t tag,
								  uint64_t *value)
{
	uint64_t taken;
	size_t size = (uint8_t)*wire->at == tag
			      ? wire_varint_in_word(load_word(wire->at + 1), &taken)
			      : 0;

	if (!size || size >= (size_t)(wire->end - wire->at))
		return false;
	wire->at += 1 + size;
	*value = taken;
	return true;
}

static inline bool wire_fixed(struct wire *wire, size_t size, uint64_t *value)
{
	if ((size_t)(wire->end - wire->at) < size)
		return false;
	*value = 0;
	for (size_t i = 0; i < size; i++)
		*value |= (uint64_t)(unsigned char)*wire->at++ << 8 * i;
	return true;
}

/* Reads a field up to its payload of bytes, which need not be in memory. */
static inline __attribute__((always_inline)) bool wire_head(struct wire *wire,
							    struct wire_field *field)
{
	uint64_t tag;

	if (!wire_varint(wire, &tag) || tag < 8 || tag > UINT32_MAX)
		return false;
	field->tag = (uint32_t)tag;
	if ((tag & 7) == WIRE_VARINT || (tag & 7) == WIRE_BYTES)
		return wire_varint(wire, &field->value);
	if ((tag & 7) == WIRE_FIXED64)
		return wire_fixed(wire, 8, &field->value);
	return (tag & 7) == WIRE_FIXED32 && wire_fixed(wire, 4, &field->value);
}

/* False at the end, or with `broken` set. */
static inline __attribute__((always_inline)) bool wire_next(struct wire *wire,
							    struct wire_field *field)
{
	if (wire->at == wire->end)
		return false;
	if (wire_head(wire, field)) {
		uint64_t size = (field->tag & 7) == WIRE_BYTES ? field->value : 0;

		if (size <= (uint64_t)(wire->end - wire->at)) {
			field->bytes = (struct text){ wire->at, size };
			wire->at += size;
			return true;
		}
	}
	wire->broken = true;
	return false;
}

/* For messages that only add to what is known, so that whatever is broken in them is passed over.
 */
static inline bool wire_next_member(struct wire *wire, uint32_t tag, struct text *bytes)
{
	struct wire_field field;

	while (!wire->broken && wire_next(wire, &field)) {
		if (field.tag == tag) {
			*bytes = field.bytes;
			return true;
		}
	}
	return false;
}

/* The first such field; empty if there is none. */
static inline struct text wire_member(struct text message, uint32_t tag)
{
	struct wire wire = wire_over(message);
	struct text bytes = TEXT("");

	wire_next_member(&wire, tag, &bytes);
	return bytes;
}

/* The first such field, as a signed number; `otherwise` if there is none. */
static inline int64_t wire_number_or(struct text message, uint32_t tag, int64_t otherwise)
{
	struct wire wire = wire_over(message);
	struct wire_field field;

	while (wire_next(&wire, &field))
		if (field.tag == tag)
			return (int64_t)field.value;
	return otherwise;
}

/* The first such field; 0 if there is none. */
static inline uint64_t wire_number(struct text message, uint32_t tag)
{
	return (uint64_t)wire_number_or(message, tag, 0);
}

#endif
