/* Checks for the unit tests. The first that fails prints its place and ends the program. */
#ifndef TESTS_UNIT_CHECK_H
#define TESTS_UNIT_CHECK_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check_true((condition), #condition, __FILE__, __LINE__)
#define CHECK_INT(got, want) check_int((intmax_t)(got), (intmax_t)(want), #got, __FILE__, __LINE__)
#define CHECK_STRING(got, want) check_string((got), (want), #got, __FILE__, __LINE__)

static inline void check_true(bool holds, const char *source, const char *file, int line)
{
	if (holds)
		return;
	fprintf(stderr, "%s:%d: not true: %s\n", file, line, source);
	_Exit(EXIT_FAILURE);
}

static inline void check_int(intmax_t got, intmax_t want, const char *source, const char *file,
			     int line)
{
	if (got == want)
		return;
	fprintf(stderr, "%s:%d: %s is %jd, not %jd\n", file, line, source, got, want);
	_Exit(EXIT_FAILURE);
}

static inline void check_string(const char *got, const char *want, const char *source,
				const char *file, int line)
{
	if (got && strcmp(got, want) == 0)
		return;
	fprintf(stderr, "%s:%d: %s is \"%s\", not \"%s\"\n", file, line, source,
		got ? got : "(null)", want);
	_Exit(EXIT_FAILURE);
}

#endif
