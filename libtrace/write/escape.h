/* Untrusted text, made safe for where it is going. Invalid UTF-8 always becomes U+FFFD. */
#ifndef WRITE_ESCAPE_H
#define WRITE_ESCAPE_H

#include "base/buffer.h"
#include "trace/event.h"

/* Nothing else changes: for protobuf strings, and for JSON with EVENT_BAD_UTF8. */
void escape_utf8(struct buffer *out, struct text text);

/* A JSON string, with its quotes. */
void escape_json(struct buffer *out, struct text text);
/* The same without the quotes, to build one string from several parts. */
void escape_json_part(struct buffer *out, struct text text);
/* A JSON string, with its quotes, that is also safe inside an HTML <script> element. */
void escape_json_in_html(struct buffer *out, struct text text);
/* The fewest digits that read back the same. NaN and infinities become strings. */
void escape_json_real(struct buffer *out, double value);
/* An argument's value, without its key. ARG_BYTES becomes a string of hexadecimal digits. */
void escape_json_arg(struct buffer *out, const struct arg *arg);

enum cell_flags {
	CELL_RAW = 1 << 0,   /* no apostrophe before what a spreadsheet would run as a formula */
	CELL_SHOWN = 1 << 1, /* it goes to a terminal, so control characters are spelt out */
};

/* One cell between `separator`s (a comma or a tab), quoted as RFC 4180 says if it needs to be. */
void escape_cell(struct buffer *out, struct text text, char separator, unsigned flags);

/* For HTML text and quoted attributes. */
void escape_html(struct buffer *out, struct text text);

/* Control characters are spelt out, as \n, \x1b or \u202e. */
void escape_terminal(struct buffer *out, struct text text);
/* The same for whole lines of any format: line feeds and tabs stay, and JSON stays valid. */
void escape_terminal_lines(struct buffer *out, struct text text);

#endif
