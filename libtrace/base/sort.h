/*
 * A stable merge of the runs that an array has already: traces are nearly in order, and then it
 * takes linear time. It is inlined, so that each caller's comparison is too.
 */
#ifndef BASE_SORT_H
#define BASE_SORT_H

#include "base/bulk.h"

#define SORT_INLINE static inline __attribute__((always_inline))

/* Whether `a` must come before `b`. */
typedef bool sort_order(const void *a, const void *b, const void *context);

struct sorting {
	struct bulk bulk;
	size_t item_size;
	sort_order *precedes;
	const void *context;
};

struct sort_spare {
	char *items;
	size_t count;
	size_t capacity;
};

/* For a right run that is the shorter, so that it is the one to be set aside. */
SORT_INLINE bool sort_merge_backward(struct sorting how, const char *left, char *right, char *end,
				     struct sort_spare *spare)
{
	size_t size = how.item_size;
	size_t rest = (size_t)(end - right);

	if (!bulk_reserve(how.bulk, spare, rest))
		return false;
	memcpy(spare->items, right, rest);
	while (rest) {
		end -= size;
		if (right > left &&
		    how.precedes(spare->items + rest - size, right - size, how.context))
			memcpy(end, right -= size, size);
		else
			memcpy(end, spare->items + (rest -= size), size);
	}
	return true;
}

SORT_INLINE bool sort_merge(struct sorting how, char *left, char *right, char *end,
			    struct sort_spare *spare)
{
	size_t size = how.item_size;

	/* What already precedes all of the right run stays where it is. */
	for (size_t count = (size_t)(right - left) / size; count;) {
		size_t half = count / 2;
		bool stays = !how.precedes(right, left + half * size, how.context);

		left += stays ? (half + 1) * size : 0;
		count = stays ? count - half - 1 : half;
	}
	if (left >= right)
		return true;
	if (end - right < right - left)
		return sort_merge_backward(how, left, right, end, spare);
	if (!bulk_reserve(how.bulk, spare, (size_t)(right - left)) || !spare->items)
		return false;

	const char *from = memcpy(spare->items, left, (size_t)(right - left));

	for (; left < right && right < end; left += size) {
		if (how.precedes(right, from, how.context)) {
			memcpy(left, right, size);
			right += size;
		} else {
			memcpy(left, from, size);
			from += size;
		}
	}
	memcpy(left, from, (size_t)(right - left));
	return true;
}

SORT_INLINE int sort_runs(struct sorting how, void *items, size_t count)
{
	/* Where the runs begin. Each is over twice as long as the next, so there are few. */
	char *runs[66];
	size_t depth = 0;
	struct sort_spare spare = { 0 };
	char *end = count ? (char *)items + count * how.item_size : items;
	bool has_room = true;

	for (char *at = items; at < end && has_room;) {
		runs[depth++] = at;
		do
			at += how.item_size;
		while (at < end && !how.precedes(at, at - how.item_size, how.context));
		for (;
		     depth > 1 && has_room &&
		     (at == end || runs[depth - 1] - runs[depth - 2] <= 2 * (at - runs[depth - 1]));
		     depth--)
			has_room = sort_merge(how, runs[depth - 2], runs[depth - 1], at, &spare);
	}
	bulk_free(spare.items);
	return has_room ? 0 : -1;
}

/* How many of some sorted items precede `key`. */
SORT_INLINE size_t sorted_place(struct sorting how, const void *items, size_t count,
				const void *key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (how.precedes((const char *)items + middle * how.item_size, key, how.context))
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* Sorts an ARRAY(): 0 or -1. */
#define sort_array(bulk, array, precedes, context)                                                 \
	sort_runs((struct sorting){ bulk, ARRAY_ITEM_SIZE(array), precedes, context },             \
		  (array)->items, (array)->count)

#endif
