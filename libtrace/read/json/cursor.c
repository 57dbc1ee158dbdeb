#include "read/json/cursor.h"

#include <stdio.h>

#include "read/json/lex.h"

enum {
	WINDOW_SIZE = 256 << 10,
	VALUE_LIMIT = 16 << 20,
	/* What lies deeper is taken whole. */
	SKIP_DEPTH = 4,
};

static bool fill(struct json_cursor *cursor, size_t size)
{
	uint64_t left = stream_size(cursor->stream) - cursor->at;

	size = left < size ? (size_t)left : size;
	cursor->window.size = 0;
	cursor->window_at = cursor->at;

	char *room = buffer_room(&cursor->window, size + JSON_PADDING);

	cursor->has_failed =
		(room ? stream_read_at(cursor->stream, cursor->at, room, size, cursor->error)
		      : fail_memory(cursor->error)) < 0;
	if (!room || cursor->has_failed)
		return false;
	memset(room + size, 0, JSON_PADDING);
	cursor->window.size = size;
	return true;
}

static struct text rest_of_window(const struct json_cursor *cursor)
{
	return cursor->at < cursor->window_at
		       ? TEXT("")
		       : text_from(buffer_text(&cursor->window), cursor->at - cursor->window_at);
}

/* The next byte that is not white space, or 0 if the cursor is stuck. */
static char peek(struct json_cursor *cursor)
{
	while (!json_cursor_is_stuck(cursor)) {
		struct text rest = rest_of_window(cursor);

		if (!rest.size) {
			cursor->is_broken = fill(cursor, WINDOW_SIZE) && !cursor->window.size;
			continue;
		}

		const char *next = json_space(rest.data);

		cursor->at += (uint64_t)(next - rest.data);
		if (next < text_end(rest)) {
			cursor->is_broken = !*next;
			return *next;
		}
	}
	return 0;
}

static bool take_byte(struct json_cursor *cursor, char byte)
{
	bool is_next = peek(cursor) == byte;

	cursor->at += is_next;
	return is_next;
}

struct text json_cursor_take(struct json_cursor *cursor)
{
	for (size_t size = WINDOW_SIZE; peek(cursor); size *= 4) {
		struct text rest = rest_of_window(cursor);
		const char *end = json_value(rest.data, JSON_DEPTH_LIMIT, &(unsigned){ 0 });

		/* A number might go on. */
		if (end && (end < text_end(rest) || end[-1] == '}' || end[-1] == ']')) {
			cursor->at += (uint64_t)(end - rest.data);
			return text_between(rest.data, end);
		}
		cursor->is_broken =
			size > VALUE_LIMIT || cursor->at + rest.size == stream_size(cursor->stream);
		if (!cursor->is_broken)
			fill(cursor, size);
	}
	return TEXT("");
}

static bool next_before(struct json_cursor *cursor, char closing)
{
	take_byte(cursor, ',');
	return !take_byte(cursor, closing) && !json_cursor_is_stuck(cursor);
}

bool json_cursor_next(struct json_cursor *cursor)
{
	return next_before(cursor, ']');
}

bool json_cursor_next_member(struct json_cursor *cursor)
{
	if (!next_before(cursor, '}'))
		return false;

	struct text key = json_cursor_take(cursor);
	bool is_string = text_starts(key, "\"");

	key = json_content(key);
	snprintf(cursor->key, sizeof(cursor->key), "%.*s",
		 key.size < sizeof(cursor->key) ? (int)key.size : 0, key.data);
	cursor->is_broken |= !is_string || !take_byte(cursor, ':');
	return !json_cursor_is_stuck(cursor);
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static void skip(struct json_cursor *cursor, unsigned depth)
{
	if (depth && take_byte(cursor, '{'))
		while (json_cursor_next_member(cursor))
			skip(cursor, depth - 1);
	else if (depth && take_byte(cursor, '['))
		while (json_cursor_next(cursor))
			skip(cursor, 0);
	else
		json_cursor_take(cursor);
}

void json_cursor_skip(struct json_cursor *cursor)
{
	skip(cursor, SKIP_DEPTH);
}

bool json_cursor_enter(struct json_cursor *cursor, char bracket)
{
	if (take_byte(cursor, bracket))
		return true;
	json_cursor_skip(cursor);
	return false;
}

bool json_cursor_has_more(struct json_cursor *cursor)
{
	if (json_cursor_is_stuck(cursor) || peek(cursor) == '{')
		return !json_cursor_is_stuck(cursor);
	cursor->is_broken = cursor->at < stream_size(cursor->stream);
	return false;
}
