#include "write/output.h"

#include <unistd.h>

#include "trace/session.h"
#include "write/compressor.h"
#include "write/escape.h"

struct output_state {
	struct destination destination;
	const struct compressor *compressor; /* or NULL */
	void *compression;
	struct buffer unshown; /* for a terminal: the start of a character that a flush has cut */
};

static const struct compressor *find_compressor(const char *path)
{
	static const struct compressor *const compressors[] = { &compressor_gzip, &compressor_xz,
								&compressor_zstd,
								&compressor_bzip2 };

	for (size_t i = 0; path && i < COUNT_OF(compressors); i++)
		if (text_ends_in_any_case(text_of(path), text_of(compressors[i]->suffix)))
			return compressors[i];
	return NULL;
}

struct text output_plain_name(const char *path)
{
	const struct compressor *compressor = find_compressor(path);
	struct text name = text_of(path ? path : "");

	if (compressor)
		name.size -= strlen(compressor->suffix);
	return name;
}

int output_check_binary(const struct output *output)
{
	const struct destination *destination = &output->state->destination;

	if (!output->is_terminal)
		return 0;
	return fail_usage(&destination->session->error,
			  "binary output is not for a terminal: use -o FILE or a pipe");
}

int output_open(struct output *output, struct mltrace *session, const char *path, unsigned flags)
{
	struct output_state *state = calloc(1, sizeof(*state));

	*output = (struct output){ .state = state };
	if (!state)
		return fail_memory(&session->error);
	if (destination_open(&state->destination, session, path) < 0)
		return -1;
	output->is_terminal = isatty(state->destination.fd);
	state->compressor = find_compressor(path);
	if (!state->compressor && (flags & OUTPUT_GZIP))
		state->compressor = &compressor_gzip;
	if (((flags & OUTPUT_BINARY) || state->compressor) && output_check_binary(output) < 0)
		return -1;
	if (!state->compressor)
		return 0;
	return state->compressor->open(&state->compression, &state->destination);
}

/* All but a last character beyond ASCII, which the next bytes may complete. */
static size_t settled_size(struct text bytes)
{
	for (size_t back = 1; back <= 3 && back <= bytes.size; back++) {
		unsigned char byte = (unsigned char)bytes.data[bytes.size - back];

		if (byte < 0x80)
			break;
		if (byte >= 0xC0)
			return bytes.size - back;
	}
	return bytes.size;
}

static int show(struct output_state *state, struct text bytes, bool is_last)
{
	struct buffer *unshown = &state->unshown;
	struct buffer shown = { 0 };

	buffer_add_text(unshown, bytes);

	size_t size = is_last ? unshown->size : settled_size(buffer_text(unshown));

	escape_terminal_lines(&shown, (struct text){ unshown->data, size });
	unshown->size -= size;
	if (unshown->size)
		memmove(unshown->data, unshown->data + size, unshown->size);

	int status = shown.failed || unshown->failed
			     ? fail_memory(&state->destination.session->error)
			     : destination_write(&state->destination, buffer_text(&shown));

	buffer_release(&shown);
	return status;
}

static int pass_on(struct output *output, struct text bytes)
{
	struct output_state *state = output->state;

	output->flushed += bytes.size;
	if (state->compressor)
		return state->compressor->write(state->compression, bytes);
	if (output->is_terminal)
		return show(state, bytes, false);
	return destination_write(&state->destination, bytes);
}

int output_flush(struct output *output)
{
	struct text bytes = buffer_text(&output->buffer);

	if (output->buffer.failed)
		return fail_memory(&output->state->destination.session->error);
	output->buffer.size = 0;
	return bytes.size ? pass_on(output, bytes) : 0;
}

int output_write(struct output *output, struct text bytes)
{
	if (bytes.size >= OUTPUT_BUFFER_FULL / 4)
		return output_flush(output) < 0 ? -1 : pass_on(output, bytes);
	buffer_add_text(&output->buffer, bytes);
	return output_flush_if_full(output);
}

static int finish(struct output *output)
{
	struct output_state *state = output->state;

	if (output_flush(output) < 0 || (output->is_terminal && show(state, TEXT(""), true) < 0) ||
	    (state->compressor && state->compressor->finish(state->compression) < 0))
		return -1;
	return destination_commit(&state->destination);
}

int output_close(struct output *output, int status)
{
	struct output_state *state = output->state;

	if (state) {
		if (status >= 0)
			status = finish(output);
		if (state->compression)
			state->compressor->free(state->compression);
		destination_release(&state->destination);
		buffer_release(&state->unshown);
		free(state);
	}
	buffer_release(&output->buffer);
	*output = (struct output){ 0 };
	return status < 0 ? -1 : 0;
}
