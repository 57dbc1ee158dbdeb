/*
 * Preloaded into a tool, it fails the allocation numbered $FAIL_ALLOCATION, counting from 1, and
 * says so on standard error.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*,*-identifier-naming): glibc's own names */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
/* NOLINTEND(*-reserved-identifier,cert-dcl*,*-identifier-naming) */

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
	return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
	return fails() ? NULL : __libc_realloc(memory, size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
