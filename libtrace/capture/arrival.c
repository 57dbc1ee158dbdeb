#include "capture/arrival.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "model/session.h"

#define BLOCK_SIZE 65536

static int set_path(struct arrival *arrival, const char *path)
{
	if (snprintf(arrival->path, sizeof(arrival->path), "%s", path) < PATH_MAX)
		return 0;
	return fail(&arrival->session->error, "a path is too long: %.200s", path);
}

static int reopen(struct arrival *arrival)
{
	output_close(&arrival->output, -1);
	return output_open(&arrival->output, arrival->session, arrival->path, OUTPUT_BINARY);
}

int arrival_init(struct arrival *arrival, struct mltrace *session, const char *path,
		 bool makes_directory)
{
	struct stat file;

	arrival->session = session;
	arrival->makes_directory = makes_directory;
	if (set_path(arrival, path) < 0)
		return -1;
	if (makes_directory)
		return 0;
	arrival->is_pipe = !strcmp(path, "-") || (!lstat(path, &file) && !S_ISREG(file.st_mode));
	return reopen(arrival);
}

static const char *directory_of(const struct arrival *arrival, char copy[PATH_MAX])
{
	return dirname(memcpy(copy, arrival->path, PATH_MAX));
}

void arrival_release(struct arrival *arrival)
{
	char copy[PATH_MAX];

	output_close(&arrival->output, -1);
	spool_release(&arrival->spool);
	/* It fails unless the directory is empty. */
	if (arrival->makes_directory)
		rmdir(directory_of(arrival, copy));
}

int arrival_begin(struct arrival *arrival)
{
	char copy[PATH_MAX];

	if (arrival->is_pipe) {
		spool_release(&arrival->spool);
		return 0;
	}
	if (arrival->makes_directory && mkdir(directory_of(arrival, copy), ACCESSPERMS) < 0 &&
	    errno != EEXIST)
		return fail_system(&arrival->session->error, "cannot create %s", copy);
	return reopen(arrival);
}

int arrival_write(struct arrival *arrival, struct text bytes)
{
	if (!arrival->is_pipe)
		return output_write(&arrival->output, bytes);
	return spool_append(&arrival->spool, bytes.data, bytes.size, &arrival->session->error);
}

int arrival_copy(struct arrival *arrival, int fd, const char *name)
{
	char block[BLOCK_SIZE];
	ssize_t size;

	if (arrival_begin(arrival) < 0)
		return -1;
	while ((size = file_read(fd, block, sizeof(block))) > 0)
		if (arrival_write(arrival, (struct text){ block, (size_t)size }) < 0)
			return -1;
	return size ? fail_system(&arrival->session->error, "cannot read %s", name) : 0;
}

static int drain_spool(struct arrival *arrival)
{
	const struct spool *spool = &arrival->spool;
	char block[BLOCK_SIZE];

	for (uint64_t at = 0; at < spool->size; at += sizeof(block)) {
		size_t size = spool->size - at < sizeof(block) ? spool->size - at : sizeof(block);

		if (spool_read(spool, at, block, size, &arrival->session->error) < 0 ||
		    output_write(&arrival->output, (struct text){ block, size }) < 0)
			return -1;
	}
	return 0;
}

int arrival_commit(struct arrival *arrival)
{
	return output_close(&arrival->output, drain_spool(arrival));
}

int arrival_divert(struct arrival *arrival, const char *path)
{
	return set_path(arrival, path) < 0 || reopen(arrival) < 0 ? -1 : arrival_commit(arrival);
}
