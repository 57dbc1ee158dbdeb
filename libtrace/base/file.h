/* System calls on files, carried through to the end. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include <stdint.h>
#include <sys/types.h>

/* Both give fewer than `size` bytes only at the end, and -1 with errno on failure. */
ssize_t file_read(int fd, void *bytes, size_t size);
ssize_t file_read_at(int fd, uint64_t offset, void *bytes, size_t size);

/* Makes a directory and its parents, where they are missing: 0, or -1 with errno. */
int file_make_directories(const char *path);

#endif
