#include "base/bulk.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/platform.h"
#include "base/spool.h"
#include "base/text.h"

#define BUDGET_USUAL ((uint64_t)512 << 20)
/* Smaller arrays come from malloc(), and are not counted. */
#define MAPPED_MIN ((size_t)256 << 10)
#define NO_FILE (-1)

/* It lies before the items, and keeps them in step with the cache's lines. */
union header {
	struct {
		size_t size;           /* with the header */
		struct budget *budget; /* of anonymous pages; else NULL */
		int fd;
	};
	char line[BULK_HEADER_SIZE];
};

void budget_init(struct budget *budget)
{
	static const int limits[] = { RLIMIT_DATA, RLIMIT_AS };
	const char *given = trusted_variable("MLTRACE_MEMORY_BYTES");
	uint64_t bytes = BUDGET_USUAL;
	struct rlimit limit;

	for (size_t i = 0; i < COUNT_OF(limits); i++)
		if (!getrlimit(limits[i], &limit) && limit.rlim_cur / 2 < bytes)
			bytes = limit.rlim_cur / 2;
	if (given)
		text_to_u64(text_of(given), &bytes);
	budget->left = bytes < INT64_MAX ? (int64_t)bytes : INT64_MAX;
}

static union header *header_of(void *items)
{
	return items ? (union header *)items - 1 : NULL;
}

static union header *map_anonymous(struct budget *budget, union header *old, size_t size)
{
	int64_t more = (int64_t)(size - (old ? old->size : 0));
	union header *made = MAP_FAILED;

	if (atomic_fetch_sub(&budget->left, more) >= more)
		made = map_pages(old, old ? old->size : 0, size);
	if (made == MAP_FAILED) {
		budget->left += more;
		return NULL;
	}
	/* A fault for each small page would cost more than all the work on it. */
	wish_for_huge_pages(made, size);
	*made = (union header){ { size, budget, NO_FILE } };
	return made;
}

static union header *map_file(union header *old, size_t size, struct error *error)
{
	int fd = old ? old->fd : spool_create_file(error);
	union header *made = MAP_FAILED;

	if (fd >= 0 && spool_extend_file(fd, old ? old->size : 0, size, error) == 0) {
		made = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (made == MAP_FAILED)
			fail_memory(error);
		else if (old)
			munmap(old, old->size);
	}
	if (made == MAP_FAILED) {
		if (!old && fd >= 0)
			close(fd);
		return NULL;
	}
	wish_for_huge_pages(made, size);
	*made = (union header){ { size, NULL, fd } };
	return made;
}

/* New memory is zeroed. */
static union header *allocate(struct bulk bulk, size_t size)
{
	union header *made =
		size < MAPPED_MIN ? calloc(1, size) : map_anonymous(bulk.budget, NULL, size);

	if (size >= MAPPED_MIN)
		return made ? made : map_file(NULL, size, bulk.error);
	if (made)
		*made = (union header){ { size, NULL, NO_FILE } };
	else
		fail_memory(bulk.error);
	return made;
}

static union header *resize(struct bulk bulk, union header *old, size_t size)
{
	if (old && old->fd != NO_FILE)
		return map_file(old, size, bulk.error);

	union header *made = old && old->budget ? map_anonymous(old->budget, old, size) : NULL;

	if (!made && (made = allocate(bulk, size)) && old) {
		memcpy(made + 1, old + 1, old->size - sizeof(*old));
		bulk_free(old + 1);
	}
	return made;
}

/* 0 if no memory could hold it. */
static size_t size_for(size_t count, size_t item_size)
{
	size_t size;

	if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 4)
		return 0;
	size += sizeof(union header);
	return size < HUGE_PAGE ? size : (size + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
}

void *bulk_grow(struct bulk bulk, void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = *capacity + *capacity / 2;
	size_t size = size_for(grown > wanted ? grown : wanted + 8, item_size);
	union header *made = size ? resize(bulk, header_of(items), size) : NULL;

	if (!size)
		fail_memory(bulk.error);
	if (!made)
		return items;
	*capacity = (size - sizeof(*made)) / item_size;
	return made + 1;
}

void *bulk_new(struct bulk bulk, size_t count, size_t item_size)
{
	return bulk_grow(bulk, NULL, &(size_t){ 0 }, count, item_size);
}

void bulk_free(void *items)
{
	union header *header = header_of(items);

	if (!header || header->size < MAPPED_MIN) {
		free(header);
		return;
	}
	if (header->budget)
		header->budget->left += (int64_t)header->size;
	else
		close(header->fd);
	munmap(header, header->size);
}

void bulk_discard(void *items, size_t page)
{
	union header *header = header_of(items);

	if (page)
		wish_to_discard_pages((char *)header + page * HUGE_PAGE, HUGE_PAGE,
				      !header->budget);
}
