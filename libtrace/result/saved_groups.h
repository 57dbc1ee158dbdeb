/* Groups in a saved state: the names and types of their fields, and then their rows. */
#ifndef RESULT_SAVED_GROUPS_H
#define RESULT_SAVED_GROUPS_H

#include "result/groups.h"
#include "result/state.h"

#define SAVED_FIELDS_MAX 64

/* A measure's type is its enum rule. */
enum {
	FIELD_NUMBER_KEY = 32,
	FIELD_TEXT_KEY,
};

/* What each saved row holds, in order. A distribution's histogram follows all of it. */
struct saved_layout {
	struct saved_field {
		struct text name; /* empty: it is there, and says nothing */
		unsigned type;
	} fields[SAVED_FIELDS_MAX];
	size_t count;
};

void groups_save(const struct groups *groups, struct buffer *out);
/*
 * Adds the rows, summed over keys that the groups lack. A key named "rank" is read by
 * state_take_rank(). Only a state of version 1 needs a `layout`, as it does not hold its own.
 */
int groups_load(struct groups *groups, struct state_reader *reader,
		const struct saved_layout *layout);

#endif
