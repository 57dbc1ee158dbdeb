#include "base/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/human.h"
#include "base/platform.h"

#define MEMORY_LIMIT ((size_t)1 << 20)
/* Left free for other programs: this much, or a twentieth of a smaller file system. */
#define RESERVE_MAX ((uint64_t)256 << 20)

const char *spool_directory(void)
{
	const char *name = trusted_variable("TMPDIR");

	return name && *name ? name : "/tmp";
}

static int fail_to_write(struct error *error)
{
	return fail_system(error,
			   "cannot write a temporary file in %s (set TMPDIR to use another place)",
			   spool_directory());
}

int spool_create_file(struct error *error)
{
	char path[PATH_MAX];

	errno = ENAMETOOLONG;
	if (snprintf(path, sizeof(path), "%s/mltrace-XXXXXX", spool_directory()) >=
	    (int)sizeof(path))
		return fail_to_write(error);

	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return fail_to_write(error);
	unlink(path);
	return fd;
}

static int create_file(struct spool *spool, struct error *error)
{
	spool->fd = spool_create_file(error);
	spool->has_file = spool->fd >= 0;
	return spool->has_file ? 0 : -1;
}

uint64_t spool_room(const struct spool *spool)
{
	uint64_t in_file = spool->size - spool->tail.size;
	uint64_t room = UINT64_MAX;
	struct statvfs disk;
	struct rlimit limit;

	/* Some file systems give no size. */
	if (spool->has_file && !fstatvfs(spool->fd, &disk) && disk.f_blocks) {
		uint64_t available = (uint64_t)disk.f_bavail * disk.f_frsize;
		uint64_t reserve = (uint64_t)disk.f_blocks * disk.f_frsize / 20;

		if (reserve > RESERVE_MAX)
			reserve = RESERVE_MAX;
		room = in_file + (available > reserve ? available - reserve : 0);
	}
	/* Writing past this limit would kill the process. */
	return !getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < room ? limit.rlim_cur : room;
}

int spool_refuse(const struct spool *spool, const char *how_much, uint64_t size,
		 struct error *error)
{
	struct buffer sizes = { 0 };

	human_bytes(&sizes, size < INT64_MAX ? (int64_t)size : INT64_MAX);
	buffer_printf(&sizes, " in %s, which has room for ", spool_directory());
	human_bytes(&sizes, (int64_t)spool_room(spool));
	fail(error, "a temporary file would take %s %s: set TMPDIR to a place with more space",
	     how_much, buffer_string(&sizes));
	error->has_subject = true;
	buffer_release(&sizes);
	return -1;
}

static int write_all(const struct spool *spool, struct text bytes, struct error *error)
{
	while (bytes.size) {
		ssize_t done = write(spool->fd, bytes.data, bytes.size);

		if (done < 0 && errno != EINTR)
			return fail_to_write(error);
		bytes = text_from(bytes, done < 0 ? 0 : (size_t)done);
	}
	return 0;
}

int spool_append(struct spool *spool, const void *bytes, size_t size, struct error *error)
{
	if (size < MEMORY_LIMIT - spool->tail.size) {
		buffer_add(&spool->tail, bytes, size);
		if (spool->tail.failed)
			return fail_memory(error);
	} else {
		if (!spool->has_file && create_file(spool, error) < 0)
			return -1;
		if (spool->size + size > spool_room(spool))
			return spool_refuse(spool, "at least", spool->size + size, error);
		if (write_all(spool, buffer_text(&spool->tail), error) < 0 ||
		    write_all(spool, (struct text){ bytes, size }, error) < 0)
			return -1;
		spool->tail.size = 0;
	}
	spool->size += size;
	return 0;
}

int spool_read(const struct spool *spool, uint64_t offset, void *bytes, size_t size,
	       struct error *error)
{
	uint64_t in_file = spool->size - spool->tail.size;
	size_t from_file = 0;

	if (offset > spool->size || size > spool->size - offset)
		return fail(error, "read past the end of a temporary file");
	if (offset < in_file) {
		from_file = in_file - offset < size ? (size_t)(in_file - offset) : size;
		errno = EIO;
		if (file_read_at(spool->fd, offset, bytes, from_file) != (ssize_t)from_file)
			return fail_system(error, "cannot read a temporary file in %s",
					   spool_directory());
	}
	if (size > from_file)
		memcpy((char *)bytes + from_file, spool->tail.data + (offset + from_file - in_file),
		       size - from_file);
	return 0;
}

void spool_release(struct spool *spool)
{
	if (spool->has_file)
		close(spool->fd);
	buffer_release(&spool->tail);
	*spool = (struct spool){ 0 };
}

int spool_extend_file(int fd, uint64_t size, uint64_t new_size, struct error *error)
{
	struct spool file = { .size = size, .fd = fd, .has_file = true };

	if (new_size > spool_room(&file))
		return spool_refuse(&file, "at least", new_size, error);
	do
		errno = posix_fallocate(fd, (off_t)size, (off_t)(new_size - size));
	while (errno == EINTR);
	return errno ? fail_to_write(error) : 0;
}
