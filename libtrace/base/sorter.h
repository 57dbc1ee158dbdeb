/* A stable sort of any number of records in bounded memory, spilling to $TMPDIR. */
#ifndef BASE_SORTER_H
#define BASE_SORTER_H

#include "base/picos.h"

/* Ascending, field by field. For nesting: the track, the start, and the duration negated. */
struct sort_key {
	uint64_t group;
	wide_picos time;
	int64_t tie;
};

static inline bool sort_key_precedes(struct sort_key a, struct sort_key b)
{
	if (a.group != b.group)
		return a.group < b.group;
	return a.time != b.time ? a.time < b.time : a.tie < b.tie;
}

/* What one holds, but in tests. Few are filled at once, so streaming tools stay within 64 MiB. */
#define SORT_MEMORY ((size_t)12 << 20)

struct sorter;

/* `memory` bounds what it holds, in bytes. NULL if memory is short. */
struct sorter *sorter_new(size_t memory);
void sorter_free(struct sorter *sorter);

/* Not after the first sorter_next(). */
int sorter_add(struct sorter *sorter, struct sort_key key, const void *payload, size_t size,
	       struct error *error);

/* 1 for a record, 0 at the end, or -1. The payload is not aligned, and lasts until the next call.
 */
int sorter_next(struct sorter *sorter, struct sort_key *key, struct text *payload,
		struct error *error);

#endif
