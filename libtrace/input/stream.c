/*
 * A stream is a chain: a file, a pipe or an archive member at the bottom, and one link above it for
 * each layer of compression. To rewind, the bottom is spooled if it must be, and the rest unpacks
 * again, so that $TMPDIR holds as little as possible.
 */
#include "input/stream.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/platform.h"
#include "base/spool.h"
#include "input/codec.h"

#define LAYERS_LIMIT 4
#define COPY_SIZE ((size_t)1 << 20)
/* The parts of a file compress differently, so a forecast needs a sample and a margin. */
#define FORECAST_FROM ((uint64_t)16 << 20)
#define FORECAST_MARGIN 4

struct stream {
	uint64_t position;

	/* A plain file, if there is no source. Standard input need not start at its first byte. */
	int fd;
	uint64_t start;
	uint64_t size;

	struct source *source;
	uint64_t drawn;     /* from the source */
	bool drained;       /* it has no more */
	struct spool spool; /* its first bytes */
	unsigned holds;

	const struct codec *codec;
	struct stream *packed; /* what the codec reads */

	size_t head_size;
	char head[STREAM_HEAD_SIZE];
};

struct pipe {
	struct source source;
	int fd;
};

static int fail_to_read(struct error *error)
{
	fail_system(error, "cannot read");
	error->has_subject = false;
	return -1;
}

static ssize_t pipe_read(struct source *source, void *bytes, size_t size, struct error *error)
{
	ssize_t got = file_read(((struct pipe *)source)->fd, bytes, size);

	return got < 0 ? fail_to_read(error) : got;
}

static void pipe_close(struct source *source)
{
	close(((struct pipe *)source)->fd);
	free(source);
}

static bool is_plain_file(const struct stream *stream)
{
	return !stream->source && !stream->codec;
}

static bool has_lost_bytes(const struct stream *stream)
{
	return stream->drawn != stream->spool.size;
}

static ssize_t draw(struct stream *stream, char *bytes, size_t size, bool keep, struct error *error)
{
	size_t done = 0;

	while (done < size && !stream->drained) {
		ssize_t got =
			stream->source->read(stream->source, bytes + done, size - done, error);

		if (got < 0)
			return -1;
		stream->drained = !got;
		done += (size_t)got;
	}
	stream->drawn += done;
	if (keep && spool_append(&stream->spool, bytes, done, error) < 0)
		return -1;
	return (ssize_t)done;
}

static int load_head(struct stream *stream, struct error *error)
{
	if (is_plain_file(stream)) {
		stream->head_size =
			stream->size < STREAM_HEAD_SIZE ? stream->size : STREAM_HEAD_SIZE;
		return stream_read_at(stream, 0, stream->head, stream->head_size, error);
	}

	ssize_t size = draw(stream, stream->head, STREAM_HEAD_SIZE, true, error);

	stream->head_size = size < 0 ? 0 : (size_t)size;
	return size < 0 ? -1 : 0;
}

/* Begins, or begins again, to unpack a `packed` that is at its start. */
static int start_codec(struct stream *stream, struct error *error)
{
	if (stream->source)
		stream->source->close(stream->source);
	spool_release(&stream->spool);
	stream->drawn = 0;
	stream->source = stream->codec->open(stream->codec, stream->packed, error);
	stream->drained = !stream->source;
	return stream->source ? load_head(stream, error) : -1;
}

/* Puts a link on top of the chain for as long as its head looks compressed. */
static int add_codecs(struct stream **top, struct error *error)
{
	const struct codec *codec;

	for (int layers = 0; (codec = codec_find(stream_head(*top))); layers++) {
		if (layers == LAYERS_LIMIT)
			return fail(error, "compressed more than %d times over, which is the limit",
				    LAYERS_LIMIT);

		struct stream *link = calloc(1, sizeof(*link));

		if (!link)
			return fail_memory(error);
		link->codec = codec;
		link->packed = *top;
		*top = link;
		if (start_codec(link, error) < 0)
			return -1;
	}
	return 0;
}

static struct stream *build_chain(struct stream *bottom, struct error *error)
{
	struct stream *top = bottom;

	bottom->holds++;
	if (load_head(bottom, error) < 0 || add_codecs(&top, error) < 0) {
		stream_close(top);
		return NULL;
	}
	bottom->holds--;
	return top;
}

struct stream *stream_open_source(struct source *source, struct error *error)
{
	struct stream *stream = calloc(1, sizeof(*stream));

	if (!stream) {
		source->close(source);
		fail_memory(error);
		return NULL;
	}
	stream->source = source;
	return build_chain(stream, error);
}

struct stream *stream_open(int fd, struct error *error)
{
	struct stat status;
	off_t start = !fstat(fd, &status) && S_ISREG(status.st_mode) ? lseek(fd, 0, SEEK_CUR) : -1;

	if (start >= 0 && start < status.st_size) {
		struct stream *stream = calloc(1, sizeof(*stream));

		if (stream) {
			stream->fd = fd;
			stream->start = (uint64_t)start;
			stream->size = (uint64_t)(status.st_size - start);
			return build_chain(stream, error);
		}
	} else {
		struct pipe *pipe = malloc(sizeof(*pipe));

		if (pipe) {
			*pipe = (struct pipe){ { .read = pipe_read, .close = pipe_close }, fd };
			/* A larger pipe lets its writer run while we work. */
			wish_for_pipe_size(fd, COPY_SIZE);
			return stream_open_source(&pipe->source, error);
		}
	}
	close(fd);
	fail_memory(error);
	return NULL;
}

void stream_close(struct stream *stream)
{
	while (stream) {
		struct stream *below = stream->packed;

		if (is_plain_file(stream))
			close(stream->fd);
		else if (stream->source)
			stream->source->close(stream->source);
		spool_release(&stream->spool);
		free(stream);
		stream = below;
	}
}

const char *stream_compression(const struct stream *stream)
{
	return stream->codec ? stream->codec->name : NULL;
}

struct text stream_head(const struct stream *stream)
{
	return (struct text){ stream->head, stream->head_size };
}

ssize_t stream_read(struct stream *stream, void *bytes, size_t size, struct error *error)
{
	uint64_t stored = stream_size(stream);
	uint64_t at_hand = stream->position < stored ? stored - stream->position : 0;
	size_t done = at_hand < size ? (size_t)at_hand : size;

	if (done && stream_read_at(stream, stream->position, bytes, done, error) < 0)
		return -1;
	if (done < size && stream->source) {
		ssize_t got = draw(stream, (char *)bytes + done, size - done, stream->holds, error);

		if (got < 0)
			return -1;
		done += (size_t)got;
	}
	stream->position += done;
	return (ssize_t)done;
}

enum stream_ending stream_ending(const struct stream *stream)
{
	enum stream_ending worst = STREAM_WHOLE;

	for (; stream; stream = stream->packed)
		if (stream->source && stream->source->ending > worst)
			worst = stream->source->ending;
	return worst;
}

static struct stream *bottom_of(struct stream *stream)
{
	while (stream->packed)
		stream = stream->packed;
	return stream;
}

static int fail_spent(struct error *error)
{
	return fail(error, "a pipe can be read only once: save it to a file first");
}

int stream_hold(struct stream *stream, struct error *error)
{
	struct stream *bottom = bottom_of(stream);

	if (has_lost_bytes(bottom) && !stream_is_random(stream))
		return fail_spent(error);
	bottom->holds++;
	return 0;
}

void stream_let_go(struct stream *stream)
{
	bottom_of(stream)->holds--;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than LAYERS_LIMIT */
int stream_rewind(struct stream *stream, struct error *error)
{
	if (has_lost_bytes(stream)) {
		if (!stream->codec)
			return fail_spent(error);
		if (stream_rewind(stream->packed, error) < 0 || start_codec(stream, error) < 0)
			return -1;
	}
	stream->position = 0;
	return 0;
}

bool stream_is_random(const struct stream *stream)
{
	return is_plain_file(stream) || (stream->drained && !has_lost_bytes(stream));
}

/* Refuses at once what would fill $TMPDIR in the end, going by how much its start has grown. */
static int check_forecast(const struct stream *stream, struct error *error)
{
	uint64_t done;
	uint64_t total;

	stream_progress(stream, &done, &total);
	if (stream->spool.size < FORECAST_FROM || !done || !total)
		return 0;

	double size = (double)stream->spool.size / (double)done * (double)total;

	if (size / FORECAST_MARGIN <= (double)spool_room(&stream->spool))
		return 0;
	return spool_refuse(&stream->spool, "about", size < 0x1p63 ? (uint64_t)size : UINT64_MAX,
			    error);
}

int stream_unpack(struct stream *stream, struct error *error)
{
	if (stream_is_random(stream))
		return 0;
	if (stream_rewind(stream, error) < 0)
		return -1;

	char *bytes = malloc(COPY_SIZE);
	ssize_t got = bytes ? 0 : fail_memory(error);

	while (got >= 0 && !stream->drained)
		got = check_forecast(stream, error) < 0
			      ? -1
			      : draw(stream, bytes, COPY_SIZE, true, error);
	free(bytes);
	return got < 0 ? -1 : 0;
}

uint64_t stream_size(const struct stream *stream)
{
	return is_plain_file(stream) ? stream->size : stream->spool.size;
}

uint64_t stream_extent(const struct stream *stream)
{
	return is_plain_file(stream) ? stream->size : stream->drawn;
}

int stream_read_at(const struct stream *stream, uint64_t offset, void *bytes, size_t size,
		   struct error *error)
{
	if (!is_plain_file(stream))
		return spool_read(&stream->spool, offset, bytes, size, error);

	ssize_t got = file_read_at(stream->fd, stream->start + offset, bytes, size);

	if (got < 0)
		return fail_to_read(error);
	if ((size_t)got < size)
		return fail(error,
			    "the file shrank while it was read: wait for its writer to finish");
	return 0;
}

void stream_progress(const struct stream *stream, uint64_t *done, uint64_t *total)
{
	while (stream->packed && !stream_is_random(stream))
		stream = stream->packed;
	*done = stream->position;
	*total = stream_is_random(stream) ? stream_size(stream) : 0;
}

bool stream_is_locked(const struct stream *stream, off_t offset, off_t size)
{
	struct flock lock = {
		.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = size
	};

	return is_plain_file(stream) && !fcntl(stream->fd, F_GETLK, &lock) &&
	       lock.l_type != F_UNLCK;
}
