#ifndef WRITE_PROTO_STRING_H
#define WRITE_PROTO_STRING_H

#include "base/wire_write.h"
#include "write/escape.h"

/* Protobuf libraries refuse a whole file for one string that is not UTF-8. */
static inline void proto_put_string(struct buffer *out, uint32_t number, struct text text)
{
	size_t field = wire_open(out, number);

	escape_utf8(out, text);
	wire_close(out, field);
}

#endif
