/* What an output's name promises. Whoever opens the file will go by it, so it is obeyed or refused.
 */
#ifndef WRITE_SUFFIX_H
#define WRITE_SUFFIX_H

#include "base/error.h"
#include "base/text.h"

/*
 * Formats go by their names in --format and --to, and "state". `formats` has commas between those
 * that a writer offers, its default first. A `path` may be NULL.
 */

/* The one of `formats` that the path's suffix asks for. Empty, with an error, if none fits it. */
struct text suffix_choose(const char *path, const char *formats, struct error *error);

static inline int suffix_check(const char *path, const char *formats, struct error *error)
{
	return suffix_choose(path, formats, error).size ? 0 : -1;
}

#endif
