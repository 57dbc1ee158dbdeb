/* xz, zstd and bzip2, through libarchive. */
#include <stdlib.h>

#include "base/libraries.h"
#include "trace/session.h"
#include "write/compressor.h"

struct packer {
	struct libarchive call;
	struct archive *archive;
	struct destination *destination;
	bool is_shut; /* after a failure, or once the file is given up, nothing more goes out */
};

static la_ssize_t on_write(struct archive *archive, void *context, const void *bytes, size_t size)
{
	struct packer *packer = context;

	(void)archive;
	if (!packer->is_shut)
		packer->is_shut =
			destination_write(packer->destination, (struct text){ bytes, size }) < 0;
	return (la_ssize_t)size;
}

static int check(const struct packer *packer, bool succeeded)
{
	if (packer->is_shut)
		return -1;
	return succeeded ? 0
			 : fail(&packer->destination->session->error,
				"libarchive cannot compress %s", packer->destination->name);
}

static struct packer *packer_new(void **state, struct destination *destination)
{
	struct error *error = &destination->session->error;
	struct packer *packer = calloc(1, sizeof(*packer));

	*state = packer;
	if (packer && libarchive_load(&packer->call, error) < 0)
		return NULL;
	if (!packer || !(packer->archive = packer->call.archive_write_new())) {
		fail_memory(error);
		return NULL;
	}
	packer->destination = destination;
	return packer;
}

/* Anything short of ARCHIVE_OK for the filter means that libarchive would run a program for it. */
static int start(struct packer *packer, int (*add_filter)(struct archive *), const char *options)
{
	const struct libarchive *call = &packer->call;
	struct archive *archive = packer->archive;
	struct archive_entry *entry = call->archive_entry_new();

	if (!entry)
		return fail_memory(&packer->destination->session->error);
	call->archive_entry_set_filetype(entry, AE_IFREG);

	bool started =
		add_filter(archive) == ARCHIVE_OK &&
		call->archive_write_set_format_raw(archive) == ARCHIVE_OK &&
		call->archive_write_set_options(archive, options) == ARCHIVE_OK &&
		call->archive_write_set_bytes_in_last_block(archive, 1) == ARCHIVE_OK &&
		call->archive_write_open(archive, packer, NULL, on_write, NULL) == ARCHIVE_OK &&
		call->archive_write_header(archive, entry) == ARCHIVE_OK;

	call->archive_entry_free(entry);
	return check(packer, started);
}

/* The default level takes 94 MiB, and is several times as slow. */
static int xz_open(void **state, struct destination *destination)
{
	struct packer *packer = packer_new(state, destination);

	return packer ? start(packer, packer->call.archive_write_add_filter_xz,
			      "compression-level=2")
		      : -1;
}

static int zstd_open(void **state, struct destination *destination)
{
	struct packer *packer = packer_new(state, destination);

	return packer ? start(packer, packer->call.archive_write_add_filter_zstd, "") : -1;
}

static int bzip2_open(void **state, struct destination *destination)
{
	struct packer *packer = packer_new(state, destination);

	return packer ? start(packer, packer->call.archive_write_add_filter_bzip2, "") : -1;
}

static int packer_write(void *state, struct text bytes)
{
	struct packer *packer = state;

	return check(packer, packer->call.archive_write_data(packer->archive, bytes.data,
							     bytes.size) == (la_ssize_t)bytes.size);
}

static int packer_finish(void *state)
{
	struct packer *packer = state;

	return check(packer, packer->call.archive_write_close(packer->archive) == ARCHIVE_OK);
}

static void packer_free(void *state)
{
	struct packer *packer = state;

	packer->is_shut = true;
	if (packer->archive)
		packer->call.archive_write_free(packer->archive);
	free(packer);
}

#define PACKER(suffix, open)                                                                       \
	{                                                                                          \
		suffix, open, packer_write, packer_finish, packer_free                             \
	}

const struct compressor compressor_xz = PACKER(".xz", xz_open);
const struct compressor compressor_zstd = PACKER(".zst", zstd_open);
const struct compressor compressor_bzip2 = PACKER(".bz2", bzip2_open);
