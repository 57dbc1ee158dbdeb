/* Growable arrays of any type; all zeros is empty. The macros evaluate `array` more than once. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(table) (sizeof(table) / sizeof((table)[0]))

/* NOLINTBEGIN(bugprone-macro-parentheses,bugprone-sizeof-expression) */
#define ARRAY(type)                                                                                \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count;                                                                      \
		size_t capacity;                                                                   \
	}

#define ARRAY_ITEM_SIZE(array) sizeof(*(array)->items)
/* NOLINTEND(bugprone-macro-parentheses,bugprone-sizeof-expression) */

/* Room for `wanted` items in all. False if memory is short. */
#define array_reserve(array, wanted)                                                               \
	((wanted) <= (array)->capacity ||                                                          \
	 ((array)->items =                                                                         \
		  array_grow((array)->items, &(array)->capacity, wanted, ARRAY_ITEM_SIZE(array)),  \
	  (wanted) <= (array)->capacity))

/* Appends a value. False if memory is short. */
#define array_push(array, ...)                                                                     \
	(array_reserve(array, (array)->count + 1) &&                                               \
	 ((array)->items[(array)->count++] = (__VA_ARGS__), true))

/* Appends zeroed items until there are at least `wanted`. False if memory is short. */
#define array_extend(array, wanted)                                                                \
	((wanted) <= (array)->count ||                                                             \
	 (array_reserve(array, wanted) &&                                                          \
	  (memset((array)->items + (array)->count, 0,                                              \
		  ((wanted) - (array)->count) * ARRAY_ITEM_SIZE(array)),                           \
	   (array)->count = (wanted), true)))

#define array_release(array) (free((array)->items), (void)memset(array, 0, sizeof(*(array))))

#define HUGE_PAGE ((size_t)2 << 20)

/* For a block from malloc(), which it gives back. In a large one, small pages cost most of the
 * time. */
void *prefer_huge_pages(void *block, size_t size);

/* The items, moved. On failure they and `capacity` stay as they were. */
void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

#endif
