/*
 * A function that can fail fills a struct error and returns -1. Its callers pass the -1 up.
 * Messages are lower case and say the cause, then what to do.
 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <mltrace/handle.h>

#define PRINTF_LIKE(at) __attribute__((format(printf, at, (at) + 1)))

struct error {
	enum mltrace_result code;
	char message[1024]; /* one line, safe for a terminal */
	bool has_subject;   /* it names the file at fault, so no trace's path goes before it */
	bool is_locked;     /* the threads of one pass share an error, and may fail at once */
};

/* An argument may be the error's own message, to put something before it. */
void error_set(struct error *error, enum mltrace_result code, const char *format, ...)
	PRINTF_LIKE(3);
void error_copy(struct error *to, const struct error *from);
/* Appends the text of errno to a subject. EPIPE gives MLTRACE_CLOSED. */
void error_set_system(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* Puts a path before the message, unless that names its subject or an option is at fault. Gives -1.
 */
int error_blame(struct error *error, const char *path);

/* Macros, so that static analysis sees the -1. */
#define fail(error, ...) (error_set(error, MLTRACE_FAILED, __VA_ARGS__), error_returned())
#define fail_usage(error, ...) (error_set(error, MLTRACE_INVALID, __VA_ARGS__), error_returned())
#define fail_system(error, ...) (error_set_system(error, __VA_ARGS__), error_returned())
#define fail_memory(error) fail(error, "out of memory")

static inline int error_returned(void)
{
	return -1;
}

#endif
