/*
 * Preloaded into a tool, it fails the allocation numbered $FAIL_ALLOCATION, counting from 1, and
 * says so on standard error.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

/* The C library's function of this name, kept in `next`. */
#define FIND(next, name)                                                                           \
	if (!(next))                                                                               \
	*(void **)&(next) = dlsym(RTLD_NEXT, name)

static atomic_long countdown;

/* Allocations before this are the loader's. */
__attribute__((constructor)) static void start_counting(void)
{
	const char *number = getenv("FAIL_ALLOCATION");

	countdown = number ? strtol(number, NULL, 10) : 0;
}

static bool fails(void)
{
	static const char notice[] = "allocation failed\n";

	if (atomic_fetch_sub(&countdown, 1) != 1 ||
	    write(STDERR_FILENO, notice, sizeof(notice) - 1) < 0)
		return false;
	errno = ENOMEM;
	return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void *malloc(size_t size)
{
	static void *(*next)(size_t);

	FIND(next, "malloc");
	return fails() ? NULL : next(size);
}

void *calloc(size_t count, size_t size)
{
	static void *(*next)(size_t, size_t);

	FIND(next, "calloc");
	return fails() ? NULL : next(count, size);
}

void *realloc(void *memory, size_t size)
{
	static void *(*next)(void *, size_t);

	FIND(next, "realloc");
	return fails() ? NULL : next(memory, size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
