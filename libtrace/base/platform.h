/*
 * What only Linux or glibc has. A port to another system changes this pair of files, and the
 * control of other processes in capture/program.c and tools/cli/.
 */
#ifndef BASE_PLATFORM_H
#define BASE_PLATFORM_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Read, write and execute, for everyone. */
#define ALL_PERMISSIONS 0777

/* For a lock that is held only briefly, so that to spin beats to sleep. */
#ifdef PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#define BRIEF_MUTEX_INITIALIZER PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#else
#define BRIEF_MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER
#endif

/* To or from the order of bytes that has the lowest first. */
static inline uint64_t little_endian(uint64_t word)
{
	return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word : __builtin_bswap64(word);
}

/* What follows the last '/', which may be nothing. */
const char *path_last_part(const char *path);
/* NULL if there is none. */
const char *find_last_byte(const char *bytes, char byte, size_t size);
/* As strcmp(), but "rank2" comes before "rank10". */
int compare_naturally(const char *a, const char *b);
/* As qsort(), with a third argument for `compare`. */
void sort_with(void *items, size_t count, size_t size,
	       int (*compare)(const void *left, const void *right, void *context), void *context);

/* For a value of errno. It may lie in `room`. */
const char *error_text(int number, char *room, size_t size);
/* NULL if it is not set, or if the program has more rights than its user. */
const char *trusted_variable(const char *name);
/* Those that this process may use; UINT_MAX if they are too many to count. */
unsigned count_usable_cores(void);
/* 16 bytes that the system drew at random for this process. */
const void *process_secret(void);

/* A file in this folder that has no name until it is linked; -1 where there is no such thing. */
int open_nameless_file(const char *folder, unsigned mode);

/* Private pages, or MAP_FAILED. With `old`, which they replace, they begin with its bytes. */
void *map_pages(void *old, size_t old_size, size_t size);

/* These are only wishes. */
void wish_for_huge_pages(void *pages, size_t size);
void wish_for_huge_block(void *block); /* from malloc() */
void wish_to_discard_pages(void *pages, size_t size, bool are_of_file);
void wish_for_pipe_size(int fd, size_t size);

#endif
