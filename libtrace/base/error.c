#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/platform.h"
#include "base/utf8.h"

void error_copy(struct error *to, const struct error *from)
{
	while (__atomic_test_and_set(&to->is_locked, __ATOMIC_ACQUIRE))
		continue;
	to->code = from->code;
	to->has_subject = from->has_subject;
	memcpy(to->message, from->message, sizeof(to->message));
	__atomic_clear(&to->is_locked, __ATOMIC_RELEASE);
}

void error_set(struct error *error, enum mltrace_result code, const char *format, ...)
{
	struct error made = { .code = code };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(made.message, sizeof(made.message), format, arguments);
	va_end(arguments);
	utf8_defuse(made.message);
	error_copy(error, &made);
}

void error_set_system(struct error *error, const char *format, ...)
{
	int number = errno;
	char subject[sizeof(error->message)];
	char reason[128];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(subject, sizeof(subject), format, arguments);
	va_end(arguments);
	error_set(error, number == EPIPE ? MLTRACE_CLOSED : MLTRACE_FAILED, "%s: %s", subject,
		  error_text(number, reason, sizeof(reason)));
	error->has_subject = true;
}

int error_blame(struct error *error, const char *path)
{
	if (error->code == MLTRACE_FAILED && !error->has_subject) {
		fail(error, "%s: %s", path, error->message);
		error->has_subject = true;
	}
	return -1;
}
