/*
 * Rewrites the invalid JSON that profilers write as the valid JSON that they meant, so that only
 * this file knows about damage. Its answer depends on the bytes alone, never on where they stop:
 * if it had to look at the end, it says so, and is to be asked again with more.
 */
#ifndef READ_JSON_MEND_H
#define READ_JSON_MEND_H

#include "base/buffer.h"

enum json_repair {
	REPAIR_QUOTE = 1 << 0,
	REPAIR_BACKSLASH = 1 << 1,
	REPAIR_CONTROL = 1 << 2,
	REPAIR_MISSING_VALUE = 1 << 3,
	REPAIR_BARE_WORD = 1 << 4,
	REPAIR_PUNCTUATION = 1 << 5,
	REPAIR_DECIMAL_COMMA = 1 << 6,
};

#define REPAIR_KINDS 7

struct mender {
	/* Given. */
	const char *end;      /* of the text, which has JSON_PADDING after it */
	bool guess;           /* a quote ends a string only where the text after it fits */
	const char *name_end; /* if not NULL, the quote that ends the outer object's "name" */

	/* Found by json_mend(). */
	struct buffer out;
	unsigned repairs;
	const char *name; /* the opening quote of the outer object's "name", once reached */
	const char *nul;  /* the first NUL that it came to, as at a cut or a hole; else NULL */

	/* Its own. */
	bool met_spaced_list; /* one like [1,5, 2,5] */
	bool joins_in_lists;

	/* These add up over calls. */
	bool hit_end;
	bool too_deep;
	uint64_t effort; /* bytes looked at */
};

/* Past the value at `at`, which is then in `out`, padded; NULL if it makes no sense. */
const char *json_mend(struct mender *mender, const char *at);

/*
 * The next quote after `at` that might end a string with stray quotes in it. NULL once the search
 * meets a sign of another event, or has gone far beyond `start`.
 */
const char *json_next_quote(struct mender *mender, const char *start, const char *at);

/* json_space() that notices the end. */
const char *json_mend_space(struct mender *mender, const char *at);

/* Past `"key":`, with the key as it is written in `key`; NULL if something else is there. */
const char *json_past_key(struct mender *mender, const char *at, struct text *key);

/* The key in `, "key":` at `at`; empty if something else is there. */
struct text json_key_after_comma(struct mender *mender, const char *at);

#endif
