/* gzip, inflated by ISA-L straight into the caller's buffer. */
#include <stdlib.h>

#include "base/libraries.h"
#include "input/codec.h"

#define INPUT_SIZE ((size_t)128 << 10)
/* The most zeros that a whole member ends with, and a little more. */
#define OWN_ZEROS_MAX 16

enum header_flag {
	HAS_CHECKSUM = 1 << 1,
	HAS_EXTRA = 1 << 2,
	HAS_NAME = 1 << 3,
	HAS_COMMENT = 1 << 4,
};

/* What next_byte() gives in place of a byte. */
enum {
	NO_MORE = -2,
	FAILED = -1,
};

/*
 * A crash can leave a file's tail filled with zeros, and those inflate to copies of earlier text,
 * whole events included. So zeros are withheld until it is known what follows them.
 */
struct gzip {
	struct source source;
	struct stream *packed;
	bool in_member;
	uint64_t zeros_due; /* to be inflated next */
	size_t input_due;   /* then this much of `input` */
	uint64_t zeros_withheld;
	uint8_t zeros[256];
	struct libisal isal;
	struct inflate_state state;
	uint8_t input[INPUT_SIZE];
};

static bool wants_final_zeros(const struct gzip *gzip)
{
	return gzip->zeros_withheld <= OWN_ZEROS_MAX ||
	       (gzip->in_member &&
		(gzip->state.block_state == ISAL_CHECKSUM_CHECK || !gzip->state.total_out));
}

/* 1 if something is now due, 0 at the end, or -1. */
static int read_input(struct gzip *gzip, struct error *error)
{
	size_t used = 0;
	ssize_t size;

	while (!used && (size = stream_read(gzip->packed, gzip->input, INPUT_SIZE, error))) {
		if (size < 0)
			return -1;
		for (used = (size_t)size; used && !gzip->input[used - 1];)
			used--;
		if (!used)
			gzip->zeros_withheld += (size_t)size;
	}
	if (used || wants_final_zeros(gzip))
		gzip->zeros_due = gzip->zeros_withheld;
	gzip->input_due = used;
	gzip->zeros_withheld = (size_t)size - used;
	return gzip->zeros_due || used;
}

/* 1 once the inflater has input, 0 at the end, or -1. */
static int feed(struct gzip *gzip, struct error *error)
{
	struct inflate_state *state = &gzip->state;

	if (state->avail_in)
		return 1;
	if (!gzip->zeros_due && !gzip->input_due) {
		int status = read_input(gzip, error);

		if (status <= 0)
			return status;
	}
	if (gzip->zeros_due) {
		state->next_in = gzip->zeros;
		state->avail_in = gzip->zeros_due < sizeof(gzip->zeros) ? (uint32_t)gzip->zeros_due
									: sizeof(gzip->zeros);
		gzip->zeros_due -= state->avail_in;
	} else {
		state->next_in = gzip->input;
		state->avail_in = (uint32_t)gzip->input_due;
		gzip->input_due = 0;
	}
	return 1;
}

static int next_byte(struct gzip *gzip, struct error *error)
{
	int status = feed(gzip, error);

	if (status <= 0)
		return status ? FAILED : NO_MORE;
	gzip->state.avail_in--;
	return *gzip->state.next_in++;
}

/* These give a negative number if next_byte() does. */
static int skip_bytes(struct gzip *gzip, int count, struct error *error)
{
	int byte = 0;

	while (count-- > 0 && byte >= 0)
		byte = next_byte(gzip, error);
	return byte;
}

static int skip_string(struct gzip *gzip, struct error *error)
{
	int byte = 1;

	while (byte > 0)
		byte = next_byte(gzip, error);
	return byte;
}

static int skip_extra(struct gzip *gzip, struct error *error)
{
	int low = next_byte(gzip, error);
	int high = low < 0 ? low : next_byte(gzip, error);

	return high < 0 ? high : skip_bytes(gzip, high * 256 + low, error);
}

/* From after the magic. ISA-L's own parser forgets the flags if a header spans two buffers. */
static int skip_header(struct gzip *gzip, struct error *error)
{
	int flags = next_byte(gzip, error);
	int status = flags < 0 ? flags : skip_bytes(gzip, 6, error);

	if (status >= 0 && flags & HAS_EXTRA)
		status = skip_extra(gzip, error);
	if (status >= 0 && flags & HAS_NAME)
		status = skip_string(gzip, error);
	if (status >= 0 && flags & HAS_COMMENT)
		status = skip_string(gzip, error);
	if (status >= 0 && flags & HAS_CHECKSUM)
		status = skip_bytes(gzip, 2, error);
	return status;
}

/* 1 at the start of a member's data, 0 at the end, or -1. */
static int begin_member(struct gzip *gzip, struct error *error)
{
	int byte = 0;

	while (!byte)
		byte = next_byte(gzip, error);
	if (byte == NO_MORE)
		return 0;
	for (const char *magic = "\x1F\x8B\x08"; byte >= 0; byte = next_byte(gzip, error)) {
		if (byte != (unsigned char)*magic) {
			gzip->source.ending = STREAM_TRAILING;
			return 0;
		}
		if (!*++magic)
			break;
	}
	gzip->isal.isal_inflate_reset(&gzip->state);
	gzip->state.crc_flag = ISAL_GZIP_NO_HDR_VER;
	gzip->in_member = true;
	if (byte >= 0)
		byte = skip_header(gzip, error);
	if (byte == NO_MORE)
		gzip->source.ending = STREAM_CUT;
	return byte == FAILED ? -1 : byte >= 0;
}

static ssize_t gzip_read(struct source *source, void *bytes, size_t size, struct error *error)
{
	struct gzip *gzip = (struct gzip *)source;
	struct inflate_state *state = &gzip->state;
	uint32_t room = size < INT32_MAX ? (uint32_t)size : INT32_MAX;

	while (source->ending == STREAM_WHOLE) {
		int status = gzip->in_member ? 1 : begin_member(gzip, error);

		if (status <= 0)
			return status;
		state->next_out = bytes;
		state->avail_out = room;
		if (gzip->isal.isal_inflate(state) != ISAL_DECOMP_OK)
			source->ending = STREAM_BAD_CHECKSUM;
		gzip->in_member = state->block_state != ISAL_BLOCK_FINISH;
		if (state->avail_out < room)
			return room - state->avail_out;
		if (!gzip->in_member || source->ending != STREAM_WHOLE)
			continue;
		status = feed(gzip, error);
		if (status < 0)
			return -1;
		if (!status)
			source->ending = STREAM_CUT;
	}
	return 0;
}

static void gzip_close(struct source *source)
{
	free(source);
}

struct source *gzip_open(const struct codec *codec, struct stream *packed, struct error *error)
{
	struct gzip *gzip = calloc(1, sizeof(*gzip));

	(void)codec;
	if (!gzip) {
		fail_memory(error);
		return NULL;
	}
	if (libisal_load(&gzip->isal, error) < 0) {
		free(gzip);
		return NULL;
	}
	gzip->source = (struct source){ .read = gzip_read, .close = gzip_close };
	gzip->packed = packed;
	gzip->isal.isal_inflate_init(&gzip->state);
	return &gzip->source;
}
