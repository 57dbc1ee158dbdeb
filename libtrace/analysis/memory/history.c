#include "analysis/memory/history.h"

#include "base/sort.h"

#define KINDS_OF_CHANGES (KIND_BIT(KIND_INSTANT) | KIND_BIT(KIND_OP) | KIND_BIT(KIND_ANNOTATION))
/* A larger size is damage, and would let sums overflow. */
#define BYTES_MAX ((int64_t)1 << 60)

void history_add_needs(struct needs *needs)
{
	needs->links = needs->selects = needs->reads_setting = needs->finds_earliest = true;
	needs->stored_kinds |= KIND_BIT(KIND_INSTANT);
	needs_add_facts(needs, KINDS_OF_CHANGES, FACTS_CHANGE);
}

static bool is_size(int64_t bytes)
{
	return bytes >= -BYTES_MAX && bytes <= BYTES_MAX;
}

static int find_pool(struct history *history, struct names *keys, const struct span *span,
		     uint32_t name, uint32_t *pool)
{
	struct error *error = history->store->trace->error;
	int64_t key[] = { span_rank(history->store, span), name };
	int is_new = names_intern(keys, (struct text){ (char *)key, sizeof(key) }, pool, error);

	if (is_new > 0 && !array_push(&history->pools, (struct pool){ .rank = key[0],
								      .name = name,
								      .reserved = NO_NUMBER,
								      .capacity = NO_NUMBER,
								      .refused = NO_NUMBER,
								      .least_rise = NO_NUMBER,
								      .last_step = NO_STEP }))
		return fail_memory(error);
	return is_new < 0 ? -1 : 0;
}

static int list_changes(struct history *history, struct names *keys)
{
	const struct store *store = history->store;
	const struct selection *selection = &store->trace->session->selection;
	uint64_t last_key = UINT64_MAX;
	uint32_t pool = 0;

	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];
		struct memory_change record = { 0 };

		if (!store_has(store, span, FACT(MEMORY_CHANGE)) || !span_is_timed(span))
			continue;
		store_record(store, span, FACT_MEMORY_CHANGE, &record);

		uint64_t key = (uint64_t)span->track << 32 | record.pool;

		if (key != last_key && find_pool(history, keys, span, record.pool, &pool) < 0)
			return -1;
		last_key = key;

		struct change change = {
			.time = span->start,
			.offset = span->offset,
			.span = i,
			.pool = pool,
			.freed_by = NEVER_FREED,
			.is_selected = span->in_scope &&
				       (!selection->has_device ||
					number_set_has(&selection->devices, record.device)) &&
				       selection_accepts_time(
					       selection, span->start - store->earliest, 0, true)
		};

		history->pools.items[pool].end++;
		if (!bulk_push(store->trace->bulk, &history->changes, change))
			return -1;
	}
	return 0;
}

static inline bool precedes(const void *left, const void *right, const void *context)
{
	const struct change *a = left;
	const struct change *b = right;

	(void)context;
	if (a->pool != b->pool)
		return a->pool < b->pool;
	return a->time != b->time ? a->time < b->time : a->offset < b->offset;
}

/* `live` gives the place of the block at an address, plus 1. False if memory is short. */
static bool follow_block(struct history *history, struct map *live, size_t place,
			 const struct memory_change *record)
{
	struct change *change = &history->changes.items[place];
	int64_t address = store_fact(history->store, change_span(history, place), FACT_ADDRESS);
	bool frees = record->flags & CHANGE_FREES;
	int64_t bytes = record->bytes > 0 && is_size(record->bytes) ? record->bytes : 0;

	change->bytes = frees ? -bytes : bytes;
	if (address == NO_NUMBER)
		return true;

	uint64_t *slot = map_insert(live, (uint64_t)address);

	if (!slot)
		return false;
	/* An address that is given out again was freed, whether or not that was recorded. */
	if (*slot) {
		history->changes.items[*slot - 1].freed_by = (uint32_t)place;
		if (frees && !bytes)
			change->bytes = -history->changes.items[*slot - 1].bytes;
	}
	change->is_block = !frees;
	*slot = frees ? 0 : place + 1;
	return true;
}

static int follow_levels(struct history *history, struct pool *pool)
{
	struct change *changes = history->changes.items;
	struct map live = { 0 };
	wide_picos unexplained = 0;
	bool has_room = true;

	for (size_t i = pool->first; i < pool->end && has_room; i++) {
		struct memory_change record = change_record(history, i);
		int64_t recorded = store_fact(history->store, change_span(history, i), FACT_LEVEL);

		has_room =
			(record.flags & CHANGE_FAILED) || follow_block(history, &live, i, &record);

		int64_t summed = (i > pool->first ? changes[i - 1].level : 0) + changes[i].bytes;

		changes[i].level = is_size(recorded) ? recorded : is_size(summed) ? summed : 0;
		/* Threads can race between the count and the clock, which cancels out in the end.
		 */
		if (pool->has_levels && (record.flags & CHANGE_IS_EXACT))
			unexplained += changes[i].level - summed;
		pool->has_levels |= is_size(recorded);
		pool->has_blocks |= changes[i].is_block;
	}
	pool->lost_events = unexplained != 0;
	map_release(&live);
	return has_room ? 0 : fail_memory(history->store->trace->error);
}

int64_t change_reserved(const struct history *history, size_t place)
{
	int64_t reserved = store_fact(history->store, change_span(history, place), FACT_RESERVED);

	if (reserved <= 0 || !is_size(reserved))
		return NO_NUMBER;
	return change_record(history, place).flags & CHANGE_RESERVE_ADDS
		       ? reserved + history->changes.items[place].level
		       : reserved;
}

static void raise_to(int64_t *most, int64_t value)
{
	*most = value > *most ? value : *most;
}

/* The levels at the ends of the last two steps so far. */
struct step_ends {
	int64_t before;
	int64_t latest;
};

static void close_step(struct pool *pool, struct step_ends *ends)
{
	if (pool->steps > 1 &&
	    (pool->least_rise == NO_NUMBER || ends->latest - ends->before < pool->least_rise))
		pool->least_rise = ends->latest - ends->before;
	ends->before = ends->latest;
}

static void open_pool(const struct history *history, struct pool *pool, size_t first)
{
	const struct change *changes = history->changes.items;
	const struct store *store = history->store;
	struct memory_change record = change_record(history, first);
	const struct process *process = store_track(store, change_span(history, first))->process;
	const struct hardware *device =
		record.device < 0 ? NULL : setting_hardware(store->trace, process, record.device);

	pool->start = first > pool->first ? changes[first - 1].level
					  : changes[first].level - changes[first].bytes;
	pool->peak = first;
	if (record.capacity < 0 && device && device->memory_bytes > 0)
		pool->capacity = device->memory_bytes;
}

static void measure(const struct history *history, struct pool *pool)
{
	const struct change *changes = history->changes.items;
	struct step_ends ends = { 0 };

	for (size_t i = pool->first; i < pool->end; i++) {
		if (!changes[i].is_selected)
			continue;

		const struct span *span = change_span(history, i);
		struct memory_change record = change_record(history, i);

		if (!pool->selected++)
			open_pool(history, pool, i);
		pool->peak = changes[i].level > changes[pool->peak].level ? i : pool->peak;
		pool->last = changes[i].level;
		raise_to(&pool->reserved, change_reserved(history, i));
		raise_to(&pool->capacity, record.capacity > 0 ? record.capacity : NO_NUMBER);
		raise_to(&pool->refused, record.flags & CHANGE_FAILED ? record.bytes : NO_NUMBER);
		if (span->step == NO_STEP)
			continue;
		if (pool->last_step == NO_STEP || span->step > pool->last_step) {
			close_step(pool, &ends);
			pool->last_step = span->step;
			pool->steps++;
		}
		ends.latest = changes[i].level;
	}
	close_step(pool, &ends);
}

int history_find(struct history *history, const struct store *store)
{
	struct names keys = { 0 };

	*history = (struct history){ .store = store };

	int status = (store->facts_found & FACT(MEMORY_CHANGE)) && list_changes(history, &keys) < 0
			     ? -1
			     : sort_array(store->trace->bulk, &history->changes, precedes, NULL);

	names_release(&keys);
	for (size_t i = 0; i < history->pools.count && !status; i++) {
		struct pool *pool = &history->pools.items[i];
		int is_named =
			selection_accepts_name(&store->trace->session->selection,
					       store_text(store, pool->name), store->trace->error);

		pool->first = i ? pool[-1].end : 0;
		pool->end += pool->first;
		status = is_named > 0 ? follow_levels(history, pool) : is_named;
		if (is_named > 0 && !status)
			measure(history, pool);
	}
	return status;
}

void history_release(struct history *history)
{
	array_release(&history->pools);
	bulk_release(&history->changes);
}
