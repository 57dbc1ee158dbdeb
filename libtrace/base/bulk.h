/*
 * Arrays that grow with a trace. They lie in memory while a budget lasts, and after that in
 * unlinked, mapped files in $TMPDIR. A growing one is an ARRAY() that only these macros change.
 */
#ifndef BASE_BULK_H
#define BASE_BULK_H

#include <stdatomic.h>

#include "base/array.h"
#include "base/error.h"

#define BULK_HEADER_SIZE 64

/* Threads may share one. */
struct budget {
	_Atomic int64_t left; /* in bytes */
};

/* Where arrays take their memory from, and report its lack. */
struct bulk {
	struct budget *budget;
	struct error *error;
};

/* MLTRACE_MEMORY_BYTES; else 512 MiB, or less if the process's limits call for that. */
void budget_init(struct budget *budget);

/* Zeroed, and never NULL but for a failure. */
void *bulk_new(struct bulk bulk, size_t count, size_t item_size);
/* `items` may be NULL. */
void bulk_free(void *items);
/* An array's memory comes in pages. This is the one in which a byte lies. */
static inline size_t bulk_page_of(size_t byte)
{
	return (byte + BULK_HEADER_SIZE) / HUGE_PAGE;
}

/* Gives back a page, whose content is lost. The first, which holds more than items, stays. */
void bulk_discard(void *items, size_t page);
/* The items, moved. On failure they and `capacity` stay as they were. */
void *bulk_grow(struct bulk bulk, void *items, size_t *capacity, size_t wanted, size_t item_size);

/* These are false if they fail, and have then set the error. */
#define bulk_reserve(bulk, array, wanted)                                                          \
	((wanted) <= (array)->capacity ||                                                          \
	 ((array)->items = bulk_grow(bulk, (array)->items, &(array)->capacity, wanted,             \
				     ARRAY_ITEM_SIZE(array)),                                      \
	  (wanted) <= (array)->capacity))
#define bulk_push(bulk, array, ...)                                                                \
	(bulk_reserve(bulk, array, (array)->count + 1) &&                                          \
	 ((array)->items[(array)->count++] = (__VA_ARGS__), true))
/* Appends the items of another array. */
#define bulk_append(bulk, array, more)                                                             \
	(!(more)->count || (bulk_reserve(bulk, array, (array)->count + (more)->count) &&           \
			    (memcpy((array)->items + (array)->count, (more)->items,                \
				    (more)->count * ARRAY_ITEM_SIZE(array)),                       \
			     (array)->count += (more)->count, true)))

#define bulk_release(array) (bulk_free((array)->items), (void)memset(array, 0, sizeof(*(array))))

#endif
