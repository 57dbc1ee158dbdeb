/* Walking the fields of a protobuf message that lies in a file, through a small buffer. */
#ifndef READ_WINDOW_H
#define READ_WINDOW_H

#include "base/buffer.h"
#include "base/wire.h"
#include "input/stream.h"

/* Set `stream`, which must allow random access, and `reach`; zero the rest. */
struct window {
	const struct stream *stream;
	size_t reach; /* how much it reads at a time */
	uint64_t offset;
	struct text bytes; /* from `offset` */
	struct buffer memory;
};

/* A message, or what is left of it. */
struct extent {
	uint64_t at;
	uint64_t end;
	bool cut;    /* its length ran past its parent's end, so `end` is the parent's */
	bool broken; /* window_next() stopped at something that is no field; `at` is there */
};

struct located_field {
	uint32_t tag;
	uint64_t value;
	uint64_t offset;       /* of its tag */
	struct extent payload; /* for WIRE_BYTES */
};

int window_fill(struct window *window, uint64_t offset, uint64_t size, struct error *error);

/* These bytes, which must lie within the file. They last until the window is next used. */
static inline int window_view(struct window *window, uint64_t offset, uint64_t size,
			      struct text *bytes, struct error *error)
{
	if ((offset < window->offset || offset + size > window->offset + window->bytes.size) &&
	    window_fill(window, offset, size, error) < 0)
		return -1;
	*bytes = (struct text){ size ? window->bytes.data + (offset - window->offset) : "", size };
	return 0;
}

/* Takes the next field off a message, without reading its payload: 1, 0 at the end, or -1. */
static inline __attribute__((always_inline)) int window_next(struct window *window,
							     struct extent *message,
							     struct located_field *field,
							     struct error *error)
{
	uint64_t left = message->end - message->at;
	struct wire_field head;
	struct text bytes;

	if (!left)
		return 0;
	if (window_view(window, message->at, left < WIRE_HEAD_MAX ? left : WIRE_HEAD_MAX, &bytes,
			error) < 0)
		return -1;

	struct wire wire = wire_over(bytes);

	if (!wire_head(&wire, &head)) {
		message->broken = true;
		return 0;
	}

	uint64_t at = message->at + (uint64_t)(wire.at - bytes.data);
	uint64_t size = (head.tag & 7) == WIRE_BYTES ? head.value : 0;
	bool cut = size > message->end - at;

	*field = (struct located_field){ head.tag,
					 head.value,
					 message->at,
					 { at, cut ? message->end : at + size, cut, false } };
	message->at = field->payload.end;
	return 1;
}

static inline uint64_t extent_size(struct extent extent)
{
	return extent.end - extent.at;
}

/* window_view() of a field's payload. One of more than `limit` bytes is refused. */
int window_payload(struct window *window, const struct located_field *field, size_t limit,
		   struct text *bytes, struct error *error);

static inline void window_release(struct window *window)
{
	buffer_release(&window->memory);
}

#endif
