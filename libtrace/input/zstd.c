/* zstd, by its own library: libarchive takes the windows of `zstd --long` for damage. */
#include <stdlib.h>

#include "base/libraries.h"
#include "input/codec.h"

#define INPUT_SIZE ((size_t)128 << 10)
#define MAGIC_SIZE 4
#define WINDOW_LOG_MAX 31

struct zstd {
	struct source source;
	struct stream *packed;
	struct libzstd call;
	ZSTD_DCtx *context;
	bool in_frame;
	ZSTD_inBuffer unread;
	char input[INPUT_SIZE];
};

static struct text unread_text(const struct zstd *zstd)
{
	return (struct text){ zstd->input + zstd->unread.pos,
			      zstd->unread.size - zstd->unread.pos };
}

/* 1 if there are more bytes, 0 at the end, or -1. */
static int refill(struct zstd *zstd, struct error *error)
{
	struct text rest = unread_text(zstd);

	memmove(zstd->input, rest.data, rest.size);

	ssize_t got =
		stream_read(zstd->packed, zstd->input + rest.size, INPUT_SIZE - rest.size, error);

	if (got < 0)
		return -1;
	zstd->unread = (ZSTD_inBuffer){ zstd->input, rest.size + (size_t)got, 0 };
	return got > 0;
}

/* 1 at the start of a frame, 0 at the end, or -1. Zeros may pad a file to whole blocks. */
static int begin_frame(struct zstd *zstd, struct error *error)
{
	for (int status = 1; status;) {
		while (unread_text(zstd).size && !unread_text(zstd).data[0])
			zstd->unread.pos++;
		status = unread_text(zstd).size < MAGIC_SIZE ? refill(zstd, error) : 0;
		if (status < 0)
			return -1;
	}
	zstd->in_frame = zstd_begins(unread_text(zstd));
	if (!zstd->in_frame && unread_text(zstd).size)
		zstd->source.ending = STREAM_TRAILING;
	return zstd->in_frame;
}

/* 0 if the data is at fault, else -1. */
static int explain(struct zstd *zstd, ZSTD_ErrorCode code, struct error *error)
{
	if (code == ZSTD_error_memory_allocation)
		return fail_memory(error);
	if (code == ZSTD_error_dictionary_wrong)
		return fail(error, "it was compressed with a dictionary: unpack it with 'zstd -D'");
	zstd->source.ending = STREAM_BAD_CHECKSUM;
	return 0;
}

static ssize_t zstd_read(struct source *source, void *bytes, size_t size, struct error *error)
{
	struct zstd *zstd = (struct zstd *)source;
	ZSTD_outBuffer out = { bytes, size, 0 };

	while (!out.pos && source->ending == STREAM_WHOLE) {
		int status = zstd->in_frame ? 1 : begin_frame(zstd, error);

		if (status <= 0)
			return status;

		size_t result =
			zstd->call.ZSTD_decompressStream(zstd->context, &out, &zstd->unread);
		ZSTD_ErrorCode code = zstd->call.ZSTD_getErrorCode(result);

		if (code != ZSTD_error_no_error)
			return explain(zstd, code, error) < 0 ? -1 : (ssize_t)out.pos;
		zstd->in_frame = result;
		if (out.pos || !zstd->in_frame)
			continue;
		status = refill(zstd, error);
		if (status < 0)
			return -1;
		if (!status)
			source->ending = STREAM_CUT;
	}
	return (ssize_t)out.pos;
}

static void zstd_close(struct source *source)
{
	struct zstd *zstd = (struct zstd *)source;

	if (zstd->context)
		zstd->call.ZSTD_freeDCtx(zstd->context);
	free(zstd);
}

static int start(struct zstd *zstd, struct error *error)
{
	if (libzstd_load(&zstd->call, error) < 0)
		return -1;
	zstd->context = zstd->call.ZSTD_createDCtx();
	if (!zstd->context)
		return fail_memory(error);
	zstd->call.ZSTD_DCtx_setParameter(zstd->context, ZSTD_d_windowLogMax, WINDOW_LOG_MAX);
	return 0;
}

struct source *zstd_open(const struct codec *codec, struct stream *packed, struct error *error)
{
	struct zstd *zstd = calloc(1, sizeof(*zstd));

	(void)codec;
	if (!zstd) {
		fail_memory(error);
		return NULL;
	}
	zstd->source = (struct source){ .read = zstd_read, .close = zstd_close };
	zstd->packed = packed;
	zstd->unread.src = zstd->input;
	if (start(zstd, error) == 0)
		return &zstd->source;
	zstd_close(&zstd->source);
	return NULL;
}

bool zstd_begins(struct text head)
{
	/* A frame to be skipped, as pzstd writes first, has one of sixteen numbers. */
	return text_starts(head, "\x28\xB5\x2F\xFD") ||
	       (text_starts(text_from(head, 1), "\x2A\x4D\x18") && (head.data[0] & 0xF0) == 0x50);
}
