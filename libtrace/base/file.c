#include "base/file.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/platform.h"

ssize_t file_read(int fd, void *bytes, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = read(fd, (char *)bytes + done, size - done);

		if (!got)
			break;
		if (got > 0)
			done += (size_t)got;
		else if (errno == EAGAIN) /* a pipe that the parent left non-blocking */
			poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
		else if (errno != EINTR)
			return -1;
	}
	return (ssize_t)done;
}

ssize_t file_read_at(int fd, uint64_t offset, void *bytes, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));

		if (!got)
			break;
		if (got > 0)
			done += (size_t)got;
		else if (errno != EINTR)
			return -1;
	}
	return (ssize_t)done;
}

int file_make_directories(const char *path)
{
	char parent[PATH_MAX];

	for (const char *end = path; *end;) {
		end += 1 + strcspn(end + 1, "/");
		snprintf(parent, sizeof(parent), "%.*s", (int)(end - path), path);
		if (mkdir(parent, ALL_PERMISSIONS) < 0 && errno != EEXIST)
			return -1;
	}
	return 0;
}
