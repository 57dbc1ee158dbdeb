#include "read/sqlite/strings.h"

static const struct cause cause_no_name = {
	SEVERITY_PARTIAL,
	"the database lacks the name of some events, which are counted as (unknown)"
};

int strings_open(struct strings *strings, struct database *database, const char *table,
		 const char *columns)
{
	return query_open_keyed(&strings->query, database, table, columns);
}

void strings_close(struct strings *strings)
{
	query_close(&strings->query);
	map_release(&strings->known);
	arena_release(&strings->arena);
	*strings = (struct strings){ 0 };
}

struct string *strings_find(struct strings *strings, int64_t id)
{
	struct trace *trace = strings->query.database->trace;
	const uint64_t *known = map_find(&strings->known, (uint64_t)id);

	if (known)
		return (struct string *)(uintptr_t)*known; /* NOLINT(performance-no-int-to-ptr) */

	int is_found = query_find(&strings->query, id);

	if (is_found < 0)
		return NULL;
	if (!is_found)
		trace_note(trace, &cause_no_name, NO_OFFSET, TEXT(""));

	struct text text = arena_copy(&strings->arena, is_found ? query_text(&strings->query, 1)
								: TEXT("(unknown)"));
	struct string *string = arena_alloc(&strings->arena, sizeof(*string));
	uint64_t *slot = text.data && string ? map_insert(&strings->known, (uint64_t)id) : NULL;

	if (!slot) {
		fail_memory(trace->error);
		return NULL;
	}
	*string = (struct string){ .text = text };
	*slot = (uintptr_t)string;
	return string;
}
