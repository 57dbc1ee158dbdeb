#include "capture/arrival.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/platform.h"
#include "base/random.h"
#include "trace/session.h"

#define BLOCK_SIZE 65536

static int set_path(struct arrival *arrival, const char *path)
{
	if (snprintf(arrival->path, sizeof(arrival->path), "%s", path) < PATH_MAX)
		return 0;
	return fail(&arrival->session->error, "a path is too long: %.200s", path);
}

static int open_output(struct arrival *arrival, const char *path)
{
	output_close(&arrival->output, -1);
	return output_open(&arrival->output, arrival->session, path, OUTPUT_BINARY);
}

/* An empty file is no loss, and is what mktemp(1) hands out. */
static bool holds_data(const char *path)
{
	struct stat file;

	return !stat(path, &file) && S_ISREG(file.st_mode) && file.st_size > 0;
}

/* The path with `insert` before the file's name, or else before the name's suffixes. */
static int vary_path(const struct arrival *arrival, char out[PATH_MAX], const char *insert,
		     bool before_name)
{
	const char *path = arrival->path;
	const char *slash = strrchr(path, '/');
	const char *at = slash ? slash + 1 : path;

	if (!before_name)
		at = strstr(at, ".xplane.pb") ? strstr(at, ".xplane.pb")
					      : text_end(output_plain_name(path));
	if (snprintf(out, PATH_MAX, "%.*s%s%s", (int)(at - path), path, insert, at) < PATH_MAX)
		return 0;
	return fail(&arrival->session->error, "a path is too long: %.200s", path);
}

int arrival_init(struct arrival *arrival, struct mltrace *session, const char *path,
		 enum arrival_place place)
{
	struct stat file;
	uint32_t salt;
	char prefix[16];

	arrival->session = session;
	arrival->place = place;
	if (set_path(arrival, path) < 0)
		return -1;
	if (place == ARRIVAL_REMOTE)
		return 0;
	if (strcmp(path, "-") != 0 && holds_data(path))
		return fail(&session->error,
			    "%s is there already, and a capture replaces no file; remove it, or %s",
			    path,
			    place == ARRIVAL_IN_RUN ? "give another --session-id"
						    : "name another output");
	arrival->is_pipe = !strcmp(path, "-") || (!lstat(path, &file) && !S_ISREG(file.st_mode));
	if (open_output(arrival, arrival->path) < 0)
		return -1;
	if (arrival->is_pipe)
		return 0;
	/* Searches of a directory pass over names that begin like this. */
	random_fill(&salt, sizeof(salt));
	snprintf(prefix, sizeof(prefix), "._%08x.", salt);
	if (vary_path(arrival, arrival->hidden_path, prefix, true) < 0 ||
	    open_output(arrival, arrival->hidden_path) < 0)
		return -1;
	output_close(&arrival->output, -1);
	return 0;
}

void arrival_release(struct arrival *arrival)
{
	output_close(&arrival->output, -1);
	spool_release(&arrival->spool);
}

/* A capture that shares the run's directory removes it if it fails while that is empty. */
static int restore_directory(const struct arrival *arrival)
{
	char copy[PATH_MAX];

	if (arrival->place != ARRIVAL_IN_RUN ||
	    !mkdir(dirname(memcpy(copy, arrival->path, PATH_MAX)), ALL_PERMISSIONS) ||
	    errno == EEXIST)
		return 0;
	return fail_system(&arrival->session->error, "cannot create %s", copy);
}

int arrival_begin(struct arrival *arrival)
{
	if (arrival->place == ARRIVAL_REMOTE)
		return fail(&arrival->session->error,
			    "the server sent its trace instead of writing %s", arrival->path);
	if (arrival->is_pipe) {
		spool_release(&arrival->spool);
		return 0;
	}
	return restore_directory(arrival) < 0 ? -1 : open_output(arrival, arrival->hidden_path);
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

/* 1 if the name is now ours, 0 if it is taken. Not every file system renames exclusively. */
static int claim(const struct arrival *arrival, const char *path)
{
	int fd = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, S_IRUSR);
	struct stat old;

	if (fd >= 0) {
		close(fd);
		return 1;
	}
	if (errno != EEXIST)
		return -1;
	if (arrival->place != ARRIVAL_NAMED || lstat(path, &old) < 0 || !S_ISREG(old.st_mode) ||
	    old.st_size)
		return 0;
	/* A file system that has no permissions is no reason to fail. */
	(void)chmod(arrival->hidden_path, old.st_mode & ALL_PERMISSIONS);
	return 1;
}

static int take_free_name(struct arrival *arrival)
{
	char path[PATH_MAX];
	char ending[16];
	int claimed;

	memcpy(path, arrival->path, sizeof(path));
	for (unsigned number = 2; !(claimed = claim(arrival, path)); number++) {
		snprintf(ending, sizeof(ending), "_%u", number);
		if (vary_path(arrival, path, ending, false) < 0)
			return -1;
	}
	if (claimed < 0 || rename(arrival->hidden_path, path) < 0)
		return fail_system(&arrival->session->error, "cannot rename %s to %s",
				   arrival->hidden_path, path);
	if (strcmp(path, arrival->path) != 0 &&
	    session_warn(arrival->session, "%s appeared meanwhile, so the trace is in %s",
			 arrival->path, path) < 0)
		return -1;
	return set_path(arrival, path);
}

int arrival_commit(struct arrival *arrival)
{
	if (arrival->is_pipe)
		return output_close(&arrival->output, drain_spool(arrival));
	if (output_close(&arrival->output, restore_directory(arrival)) < 0)
		return -1;
	return take_free_name(arrival);
}

int arrival_divert(struct arrival *arrival, const char *path)
{
	if (set_path(arrival, path) < 0 || open_output(arrival, arrival->path) < 0)
		return -1;
	return arrival_commit(arrival);
}
