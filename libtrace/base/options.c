#include "base/options.h"

#include <string.h>

int options_copy(void *ours, size_t size, const void *theirs, struct error *error)
{
	memset(ours, 0, size);
	if (!theirs)
		return 0;

	size_t given = *(const size_t *)theirs;

	if (given < sizeof(given))
		return fail_usage(error, "the options' size is not set");
	for (size_t at = size; at < given; at++)
		if (((const char *)theirs)[at])
			return fail_usage(error, "an option needs a newer libmltrace");
	memcpy(ours, theirs, given < size ? given : size);
	return 0;
}
