#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"

void error_set(struct error *error, enum mltrace_result code, const char *format, ...)
{
	struct error made = { .code = code };
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(made.message, sizeof(made.message), format, arguments);
	va_end(arguments);
	utf8_defuse(made.message);
	*error = made;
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
		  strerror_r(number, reason, sizeof(reason)));
	error->has_subject = true;
}
