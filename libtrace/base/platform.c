#include "base/platform.h"

#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

const char *path_last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *find_last_byte(const char *bytes, char byte, size_t size)
{
	return size ? memrchr(bytes, byte, size) : NULL;
}

int compare_naturally(const char *a, const char *b)
{
	return strverscmp(a, b);
}

void sort_with(void *items, size_t count, size_t size,
	       int (*compare)(const void *left, const void *right, void *context), void *context)
{
	if (count)
		qsort_r(items, count, size, compare, context);
}

const char *error_text(int number, char *room, size_t size)
{
#ifdef __GLIBC__
	return strerror_r(number, room, size);
#else
	return strerror_r(number, room, size) ? "Unknown error" : room;
#endif
}

const char *trusted_variable(const char *name)
{
	return secure_getenv(name);
}

unsigned count_usable_cores(void)
{
	cpu_set_t cores;

	return sched_getaffinity(0, sizeof(cores), &cores) ? UINT_MAX : (unsigned)CPU_COUNT(&cores);
}

const void *process_secret(void)
{
	return (const void *)getauxval(AT_RANDOM); /* NOLINT(performance-no-int-to-ptr) */
}

/* It is linked by its name in /proc. */
int open_nameless_file(const char *folder, unsigned mode)
{
	return access("/proc/self/fd", X_OK) ? -1
					     : open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
}

void *map_pages(void *old, size_t old_size, size_t size)
{
/* ThreadSanitizer does not see pages move, and would take their next user for a race. */
#if defined(MREMAP_MAYMOVE) && !defined(__SANITIZE_THREAD__)
	if (old)
		return mremap(old, old_size, size, MREMAP_MAYMOVE);
#endif
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (old && pages != MAP_FAILED) {
		memcpy(pages, old, old_size);
		munmap(old, old_size);
	}
	return pages;
}

void wish_for_huge_pages(void *pages, size_t size)
{
	madvise(pages, size, MADV_HUGEPAGE);
}

void wish_for_huge_block(void *block)
{
	size_t before = (uintptr_t)block % (size_t)getpagesize();

	wish_for_huge_pages((char *)block - before, before + malloc_usable_size(block));
}

void wish_to_discard_pages(void *pages, size_t size, bool are_of_file)
{
	madvise(pages, size, are_of_file ? MADV_REMOVE : MADV_DONTNEED);
}

void wish_for_pipe_size(int fd, size_t size)
{
	fcntl(fd, F_SETPIPE_SZ, (int)size);
}
