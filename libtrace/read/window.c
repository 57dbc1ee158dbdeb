#include "read/window.h"

enum {
	GLANCE = 4096
};

int window_fill(struct window *window, uint64_t offset, uint64_t size, struct error *error)
{
	uint64_t left = stream_size(window->stream) - offset;
	/* After a jump, another is likely: read little until the walk proves to go on from here. */
	bool goes_on = window->bytes.size && offset >= window->offset &&
		       offset < window->offset + window->bytes.size + GLANCE;
	size_t wanted = goes_on ? 4 * window->bytes.size : GLANCE;

	if (wanted > window->reach)
		wanted = window->reach;
	if (wanted > left)
		wanted = (size_t)left;
	if (wanted < size)
		wanted = (size_t)size;
	window->bytes.size = 0;

	char *room = buffer_room_to_read(&window->memory, wanted, offset);

	if (!room)
		return fail_memory(error);
	if (stream_read_at(window->stream, offset, room, wanted, error) < 0)
		return -1;
	window->offset = offset;
	window->bytes = (struct text){ room, wanted };
	return 0;
}

int window_payload(struct window *window, const struct located_field *field, size_t limit,
		   struct text *bytes, struct error *error)
{
	if (extent_size(field->payload) > limit)
		return fail(error,
			    "the field at byte %llu is longer than %zu MiB, which is the limit",
			    (unsigned long long)field->offset, limit >> 20);
	return window_view(window, field->payload.at, extent_size(field->payload), bytes, error);
}
