/* Each pool of a trace's memory: its level over time, and how long each block lives. */
#ifndef ANALYSIS_MEMORY_HISTORY_H
#define ANALYSIS_MEMORY_HISTORY_H

#include "spans/store.h"

#define NEVER_FREED UINT32_MAX

/* An allocation, a free, or a failure to allocate. */
struct change {
	wide_picos time;
	uint64_t offset;
	int64_t level; /* after it */
	int64_t bytes; /* negative for a free */
	uint32_t span;
	uint32_t pool;
	uint32_t freed_by; /* of a block: the place of the change that ends it */
	bool is_block;     /* an allocation whose address is known */
	bool is_selected;
};

/* Its numbers may be NO_NUMBER. From `start` on, they are of the selected changes. */
struct pool {
	int64_t rank;
	uint32_t name;
	size_t first; /* its changes */
	size_t end;
	bool has_levels; /* else they are summed from 0 */
	bool has_blocks;
	bool lost_events;

	size_t selected; /* how many */
	int64_t start;
	size_t peak; /* the place of the first change that reaches it */
	int64_t last;
	int64_t reserved;
	int64_t capacity;
	int64_t refused;    /* the largest allocation that failed */
	int64_t least_rise; /* from the end of one step to that of the next */
	uint32_t last_step;
	uint64_t steps;
};

/* All zeros may be released. */
struct history {
	const struct store *store;
	ARRAY(struct pool) pools;
	ARRAY(struct change) changes; /* by pool, then time */
};

void history_add_needs(struct needs *needs);
int history_find(struct history *history, const struct store *store);
void history_release(struct history *history);

static inline const struct span *change_span(const struct history *history, size_t place)
{
	return &history->store->spans.items[history->changes.items[place].span];
}

static inline struct memory_change change_record(const struct history *history, size_t place)
{
	struct memory_change record;

	store_record(history->store, change_span(history, place), FACT_MEMORY_CHANGE, &record);
	return record;
}

/* All that the pool holds from its device after a change, or NO_NUMBER. */
int64_t change_reserved(const struct history *history, size_t place);

#endif
