#include "input/parts.h"

#include <fcntl.h>

int parts_add(struct parts *parts, const struct found *file, struct error *error)
{
	struct part part = { .path = file->path,
			     .is_spooled = !file->can_be_opened,
			     .bytes.begin = parts->spool->size };
	char bytes[16384];
	ssize_t got = part.is_spooled;

	while (got > 0) {
		got = stream_read(file->stream, bytes, sizeof(bytes), error);
		if (got < 0 || spool_append(parts->spool, bytes, (size_t)got, error) < 0)
			return -1;
	}
	part.bytes.end = parts->spool->size;
	part.bytes.ending = stream_ending(file->stream);
	return array_push(&parts->list, part) ? 0 : fail_memory(error);
}

struct stream *parts_open(const struct parts *parts, const struct part *part, struct error *error)
{
	if (part->is_spooled)
		return stream_open_spooled(parts->spool, part->bytes, error);

	int fd = open(part->path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		return stream_open(fd, error);
	fail_system(error, "%s", part->path);
	return NULL;
}
