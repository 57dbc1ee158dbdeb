/* Regular expressions from the user, in PCRE2's syntax. Threads may share one. */
#ifndef BASE_PATTERN_H
#define BASE_PATTERN_H

#include "base/error.h"
#include "base/text.h"

struct pattern;

/* `option` names the source in a usage error. A NULL `source` gives a NULL pattern. */
int pattern_compile(struct pattern **pattern, const char *source, const char *option,
		    struct error *error);
/* 1 if it matches anywhere, 0 if not, -1 if the match would take too long. */
int pattern_match(const struct pattern *pattern, struct text text, struct error *error);
void pattern_free(struct pattern *pattern);

#endif
