/* Walking through valid JSON of any size that lies in a file, one small value at a time. */
#ifndef READ_JSON_CURSOR_H
#define READ_JSON_CURSOR_H

#include "base/buffer.h"
#include "input/stream.h"

/* Set `stream`, which must allow random access, and `error`; zero the rest. */
struct json_cursor {
	const struct stream *stream;
	struct error *error;
	uint64_t at;
	/* Once either is set, every function gives false or nothing. */
	bool is_broken;  /* the text at `at` is cut short or not valid */
	bool has_failed; /* with an error */
	uint64_t window_at;
	struct buffer window;
	char key[64];
};

/* Steps into an object or an array, by its opening bracket. It passes over any other value. */
bool json_cursor_enter(struct json_cursor *cursor, char bracket);
/* Whether the array has another element; otherwise it steps out. */
bool json_cursor_next(struct json_cursor *cursor);
/* The same for an object. `key` is then the member's, or empty if that is long. */
bool json_cursor_next_member(struct json_cursor *cursor);

/* The next value, valid and padded, until the cursor is next used. It may take up to 16 MiB. */
struct text json_cursor_take(struct json_cursor *cursor);
void json_cursor_skip(struct json_cursor *cursor);

/* Between the values at the top: whether another object follows. */
bool json_cursor_has_more(struct json_cursor *cursor);

static inline bool json_cursor_is_stuck(const struct json_cursor *cursor)
{
	return cursor->is_broken || cursor->has_failed;
}

#endif
