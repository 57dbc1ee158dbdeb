#include "write/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/platform.h"
#include "base/random.h"
#include "trace/session.h"

enum {
	LINKS_MAX = 40,
	NEW_FILE_MODE = 0666,
};

static int fail_writing(const struct destination *destination)
{
	return fail_system(&destination->session->error, "cannot write %s", destination->name);
}

int destination_refuse_input(struct mltrace *session, const char *name, const struct stat *file)
{
	if (S_ISREG(file->st_mode) && session_reads_file(session, file))
		return fail(&session->error, "%s is also an input: write to another file", name);
	return 0;
}

static int refuse_input(const struct destination *destination, const struct stat *file)
{
	return destination_refuse_input(destination->session, destination->name, file);
}

/* With its last slash; 0 for a name in the working directory. */
static int directory_size(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash - path) + 1 : 0;
}

/* `name` in the directory of `path`. */
static bool sibling_path(char out[PATH_MAX], const char *path, const char *name)
{
	if (snprintf(out, PATH_MAX, "%.*s%s", directory_size(path), path, name) < PATH_MAX)
		return true;
	errno = ENAMETOOLONG;
	return false;
}

/* The descriptor that a path such as /dev/fd/3 stands for, or -1. */
static int named_descriptor(const char *path)
{
	struct text text = text_of(path);
	uint64_t number;

	if ((text_starts(text, "/dev/fd/") || text_starts(text, "/proc/self/fd/")) &&
	    text_to_u64(text_from(text, (size_t)directory_size(path)), &number) && number < INT_MAX)
		return (int)number;
	return -1;
}

/* Unlike realpath(), it follows a link to a file that is yet to be made. */
static bool follow_links(char target[PATH_MAX], const char *path)
{
	char link[PATH_MAX];
	char next[PATH_MAX];

	if (!sibling_path(target, "", path))
		return false;
	for (int i = 0; i < LINKS_MAX; i++) {
		ssize_t size = readlink(target, link, sizeof(link) - 1);

		if (size < 0 || named_descriptor(target) >= 0)
			return true;
		link[size] = '\0';
		if (!sibling_path(next, link[0] == '/' ? "" : target, link))
			return false;
		memcpy(target, next, sizeof(next));
	}
	errno = ELOOP;
	return false;
}

bool destination_identify(struct destination_id *id, const char *path)
{
	char target[PATH_MAX];
	char directory[PATH_MAX];

	id->name[0] = '\0';
	if (!path || !strcmp(path, "-"))
		return !fstat(STDOUT_FILENO, &id->file);
	if (!stat(path, &id->file))
		return true;
	return follow_links(target, path) && sibling_path(directory, target, ".") &&
	       !stat(directory, &id->file) &&
	       snprintf(id->name, sizeof(id->name), "%s", target + directory_size(target)) <
		       (int)sizeof(id->name);
}

static bool invent_name(const struct destination *destination, char path[PATH_MAX])
{
	unsigned long long number;
	char name[40];

	random_fill(&number, sizeof(number));
	snprintf(name, sizeof(name), ".mltrace-%016llx", number);
	return sibling_path(path, destination->target, name);
}

static int open_descriptor(struct destination *destination, int fd)
{
	struct stat file;

	destination->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (destination->fd < 0 || fstat(destination->fd, &file) < 0)
		return fail_writing(destination);
	return refuse_input(destination, &file);
}

/* A file with no name vanishes however the process ends, but not every file system has them. */
static int open_staged(struct destination *destination)
{
	char path[PATH_MAX];

	destination->is_staged = true;
	if (sibling_path(path, destination->target, "."))
		destination->fd = open_nameless_file(path, NEW_FILE_MODE);
	if (destination->fd >= 0)
		return 0;
	if (invent_name(destination, path))
		destination->fd =
			open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
	if (destination->fd < 0)
		return fail_writing(destination);
	memcpy(destination->temporary, path, sizeof(path));
	return 0;
}

static int open_replacement(struct destination *destination, const struct stat *old)
{
	if (refuse_input(destination, old) < 0)
		return -1;
	if (access(destination->target, W_OK) < 0)
		return fail_writing(destination);
	if (open_staged(destination) < 0)
		return -1;
	/* A file system that has no permissions is no reason to fail. */
	(void)fchmod(destination->fd, old->st_mode & ALL_PERMISSIONS);
	return 0;
}

int destination_open(struct destination *destination, struct mltrace *session, const char *path)
{
	struct stat old;

	*destination = (struct destination){ .session = session, .name = path, .fd = -1 };
	if (!path || !strcmp(path, "-")) {
		destination->name = "standard output";
		return open_descriptor(destination, STDOUT_FILENO);
	}
	if (!*path)
		return fail_usage(&session->error, "the output's name is empty");
	if (!follow_links(destination->target, path))
		return fail_writing(destination);
	if (named_descriptor(destination->target) >= 0)
		return open_descriptor(destination, named_descriptor(destination->target));
	if (stat(path, &old) < 0)
		return errno == ENOENT ? open_staged(destination) : fail_writing(destination);
	if (S_ISREG(old.st_mode))
		return open_replacement(destination, &old);
	destination->fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	return destination->fd < 0 ? fail_writing(destination) : 0;
}

int destination_write(struct destination *destination, struct text bytes)
{
	while (bytes.size) {
		ssize_t written = write(destination->fd, bytes.data, bytes.size);

		if (written >= 0)
			bytes = text_from(bytes, (size_t)written);
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = destination->fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return fail_writing(destination);
	}
	return 0;
}

/* linkat() cannot replace a file, so the last step is always a rename. */
static bool link_temporary(struct destination *destination)
{
	char self[40];
	char path[PATH_MAX];

	snprintf(self, sizeof(self), "/proc/self/fd/%d", destination->fd);
	if (!invent_name(destination, path) ||
	    linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW) < 0)
		return false;
	memcpy(destination->temporary, path, sizeof(path));
	return true;
}

int destination_commit(struct destination *destination)
{
	struct stat old;
	int fd = destination->fd;

	if (destination->is_staged) {
		/* By now the traces inside directories are known too. */
		if (!stat(destination->target, &old) && refuse_input(destination, &old) < 0)
			return -1;
		if (!destination->temporary[0] && !link_temporary(destination))
			return fail_writing(destination);
	}
	destination->fd = -1;
	/* A network file system may report a full disk only now. */
	if (close(fd) < 0 ||
	    (destination->is_staged && rename(destination->temporary, destination->target) < 0))
		return fail_writing(destination);
	destination->temporary[0] = '\0';
	return 0;
}

void destination_release(struct destination *destination)
{
	if (destination->fd >= 0)
		close(destination->fd);
	if (destination->temporary[0])
		unlink(destination->temporary);
}
