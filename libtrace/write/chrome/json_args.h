/* An event's arguments as the members of a JSON object, of which a repeated key keeps the last. */
#ifndef WRITE_JSON_ARGS_H
#define WRITE_JSON_ARGS_H

#include "write/chrome/renumber.h"

/* Keys past this many in one object are not compared with each other. */
#define JSON_ARGS_COMPARED 64

/* Set the first three fields, and zero the rest. One serves for many objects. */
struct json_args {
	struct buffer *out;
	bool as_strings;         /* spell every value as jax.profiler does */
	struct renumbering *ids; /* or NULL */

	size_t count;
	uint64_t key_marks;
	struct json_member {
		size_t start;
		size_t key_size;
		size_t size;
	} members[JSON_ARGS_COMPARED];
	struct buffer id;
	/* Few reals occur, often, and printf is slow. */
	struct spelt_real {
		uint64_t bits;
		char text[16];
	} reals[256];
};

void json_args_release(struct json_args *args);

void json_args_open(struct json_args *args);
/* An arg_visitor, whose context is the struct json_args. */
int json_args_add(void *context, const struct arg *arg);
/* What the output has no other place for: an aggregate's count, or the step in a file's name. */
bool json_args_has_implied(const struct event *event);
void json_args_add_implied(struct json_args *args, const struct event *event);
void json_args_close(struct json_args *args);

#endif
