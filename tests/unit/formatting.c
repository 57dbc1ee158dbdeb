/* The quick paths that writers lean on, against the plain ways to the same text. */
#include <inttypes.h>

#include "base/wire_write.h"
#include "check.h"
#include "write/escape.h"

static void check_number(struct buffer *out, uint64_t value)
{
	char wanted[24];
	uint64_t read;

	out->size = 0;
	buffer_add_u64(out, value);
	snprintf(wanted, sizeof(wanted), "%" PRIu64, value);
	CHECK_STRING(buffer_string(out), wanted);

	out->size = 0;
	wire_add_varint(out, value);

	struct wire wire = wire_over(buffer_text(out));

	CHECK(wire_varint(&wire, &read) && read == value);
	CHECK_INT(out->size, wire_varint_size(value));
}

static void check_escaping(struct buffer *out, size_t size, size_t place, char byte)
{
	struct buffer wanted = { 0 };
	char text[32];

	memset(text, 'a', sizeof(text));
	text[place] = byte;
	buffer_add_byte(&wanted, '"');
	escape_json_part(&wanted, (struct text){ text, size });
	buffer_add_byte(&wanted, '"');
	out->size = 0;
	escape_json(out, (struct text){ text, size });
	CHECK_STRING(buffer_string(out), buffer_string(&wanted));
	buffer_release(&wanted);
}

static void check_message_of(struct buffer *out, size_t size)
{
	struct wire_field field;

	out->size = 0;

	size_t message = wire_open(out, 60);

	buffer_printf(out, "%*s", (int)size, "x");
	wire_close(out, message);

	struct wire wire = wire_over(buffer_text(out));

	CHECK(wire_next(&wire, &field) && wire.at == wire.end);
	CHECK(field.tag == WIRE_TAG(60, WIRE_BYTES) && text_ends(field.bytes, "x"));
	CHECK_INT(field.bytes.size, size);
}

int main(void)
{
	struct buffer out = { 0 };

	for (uint64_t power = 1, bit = 0; bit < 64; bit++, power *= 10) {
		for (uint64_t below = 0; below < 3; below++) {
			check_number(&out, power - below);
			check_number(&out, ((uint64_t)1 << bit) - below);
		}
	}
	for (size_t size = 0; size < 26; size++)
		for (size_t place = 0; place <= size; place++)
			for (int byte = 0; byte < 256; byte++)
				check_escaping(&out, size, place, (char)byte);
	for (size_t size = 1 << 7; size <= 1 << 21; size <<= 7) {
		check_message_of(&out, size - 1);
		check_message_of(&out, size);
	}
	buffer_release(&out);
	return 0;
}
