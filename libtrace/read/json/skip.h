/* Finding the end of a JSON object without reading it: most of a trace is passed this way. */
#ifndef READ_JSON_SKIP_H
#define READ_JSON_SKIP_H

#include <stdbool.h>

/*
 * `*at` is inside an object and outside any string, in text with JSON_PADDING after it.
 * True: `*at` is now the object's closing brace.
 * False: `*at` is a byte that calls for a real parser: a backslash, a NUL, a brace in a string, or
 * an object that is not a member's value. Stray quotes and lost braces always lead to one of these
 * before the next event is reached, so damage cannot make it pass over two events as one. It can
 * make it stop early, so check what follows.
 */
typedef bool json_skipper(const char **at);

/* The fastest that this processor can run, or the one in plain C. */
json_skipper *json_skipper_for(bool portable);

#endif
