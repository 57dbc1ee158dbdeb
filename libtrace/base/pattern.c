#include "base/pattern.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct pattern {
	pcre2_code *code;
	pcre2_match_data *match;
};

int pattern_compile(struct pattern **pattern, const char *source, const char *option,
		    struct error *error)
{
	PCRE2_UCHAR reason[256];
	PCRE2_SIZE offset;
	int problem;

	*pattern = NULL;
	if (!source)
		return 0;

	pcre2_code *code =
		pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED,
			      PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &problem, &offset, NULL);

	if (!code) {
		if (problem == PCRE2_ERROR_HEAP_FAILED)
			return fail_memory(error);
		pcre2_get_error_message(problem, reason, sizeof(reason));
		return fail_usage(error, "%s '%s': %s at offset %zu", option, source,
				  (const char *)reason, offset);
	}
	/* Where this fails, pcre2_match() interprets. */
	pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);

	pcre2_match_data *match = pcre2_match_data_create(1, NULL);

	*pattern = match ? malloc(sizeof(**pattern)) : NULL;
	if (!*pattern) {
		pcre2_match_data_free(match);
		pcre2_code_free(code);
		return fail_memory(error);
	}
	**pattern = (struct pattern){ code, match };
	return 0;
}

int pattern_match(struct pattern *pattern, struct text text, struct error *error)
{
	PCRE2_UCHAR reason[256];
	int found = pcre2_match(pattern->code, (PCRE2_SPTR)(text.size ? text.data : ""), text.size,
				0, 0, pattern->match, NULL);

	if (found >= 0 || found == PCRE2_ERROR_NOMATCH)
		return found >= 0;
	pcre2_get_error_message(found, reason, sizeof(reason));
	return fail(error, "cannot match the name '%.*s': %s; simplify the regular expression",
		    TEXT_ARGS(text), (const char *)reason);
}

void pattern_free(struct pattern *pattern)
{
	if (!pattern)
		return;
	pcre2_match_data_free(pattern->match);
	pcre2_code_free(pattern->code);
	free(pattern);
}
