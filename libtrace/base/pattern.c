#include "base/pattern.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/buffer.h"
#include "base/utf8.h"

struct pattern {
	pcre2_code *code;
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

	/* With PCRE2_MATCH_INVALID_UTF, the JIT of 10.42 fails \S, \D and \W beyond ASCII. */
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED, PCRE2_UTF,
					 &problem, &offset, NULL);

	if (!code) {
		if (problem == PCRE2_ERROR_HEAP_FAILED)
			return fail_memory(error);
		pcre2_get_error_message(problem, reason, sizeof(reason));
		return fail_usage(error, "%s '%s': %s at offset %zu", option, source,
				  (const char *)reason, offset);
	}
	/* Where this fails, pcre2_match() interprets. */
	pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);

	*pattern = malloc(sizeof(**pattern));
	if (!*pattern) {
		pcre2_code_free(code);
		return fail_memory(error);
	}
	**pattern = (struct pattern){ code };
	return 0;
}

/* A name is matched as it is shown: with U+FFFD for what is not UTF-8. */
static struct text as_shown(struct buffer *shown, struct text text)
{
	if (utf8_is_valid(text))
		return text;
	while (text.size) {
		const char *first = text.data;
		bool is_valid = utf8_next(&text) != UTF8_INVALID;

		buffer_add_text(shown,
				is_valid ? text_between(first, text.data) : TEXT(UTF8_REPLACEMENT));
	}
	return buffer_text(shown);
}

static int run(const struct pattern *pattern, struct text text, uint32_t options)
{
	pcre2_match_data *match = pcre2_match_data_create(1, NULL);
	int found = match ? pcre2_match(pattern->code, (PCRE2_SPTR)(text.size ? text.data : ""),
					text.size, 0, options | PCRE2_NO_UTF_CHECK, match, NULL)
			  : PCRE2_ERROR_NOMEMORY;

	pcre2_match_data_free(match);
	return found;
}

int pattern_match(const struct pattern *pattern, struct text text, struct error *error)
{
	PCRE2_UCHAR reason[256];
	struct buffer copy = { 0 };
	struct text shown = as_shown(&copy, text);
	int found = copy.failed ? PCRE2_ERROR_NOMEMORY : run(pattern, shown, 0);

	/* The JIT has a small stack of a fixed size, and the interpreter has the heap. */
	if (found == PCRE2_ERROR_JIT_STACKLIMIT)
		found = run(pattern, shown, PCRE2_NO_JIT);
	buffer_release(&copy);
	if (found == PCRE2_ERROR_NOMEMORY)
		return fail_memory(error);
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
	pcre2_code_free(pattern->code);
	free(pattern);
}
