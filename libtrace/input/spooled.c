#include "input/spooled.h"

#include <stdlib.h>

#include "input/source.h"

struct spooled_source {
	struct source source;
	const struct spool *spool;
	struct spooled rest;
};

static ssize_t read_spooled(struct source *source, void *bytes, size_t size, struct error *error)
{
	struct spooled_source *spooled = (struct spooled_source *)source;
	struct spooled *rest = &spooled->rest;

	if (size >= rest->end - rest->begin) {
		size = (size_t)(rest->end - rest->begin);
		source->ending = rest->ending;
	}
	if (spool_read(spooled->spool, rest->begin, bytes, size, error) < 0)
		return -1;
	rest->begin += size;
	return (ssize_t)size;
}

static void close_spooled(struct source *source)
{
	free(source);
}

struct stream *stream_open_spooled(const struct spool *spool, struct spooled bytes,
				   struct error *error)
{
	struct spooled_source *spooled = malloc(sizeof(*spooled));

	if (!spooled) {
		fail_memory(error);
		return NULL;
	}
	*spooled = (struct spooled_source){ { .read = read_spooled, .close = close_spooled },
					    spool,
					    bytes };
	return stream_open_source(&spooled->source, error);
}
