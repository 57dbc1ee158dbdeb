#include "base/sorter.h"

#include "base/array.h"
#include "base/spool.h"

/* The least that is read from a run at once. With the memory, it sets how many merge together. */
#define BLOCK_SIZE ((size_t)32 << 10)

/* A record is this, then its payload, the same in memory and on disk. */
struct __attribute__((packed, may_alias)) record {
	uint64_t group;
	wide_picos time;
	int64_t tie;
	uint32_t size;
};

/* A sorted stretch of the spool. */
struct run {
	uint64_t start;
	uint64_t end;
};

/* The unread part of a run: first what is in `block` from `at` on, then `rest`. */
struct cursor {
	struct run rest;
	struct buffer block;
	size_t at;
};

struct sorter {
	size_t memory;
	bool is_reading;

	struct buffer held;  /* records not yet in a run */
	ARRAY(size_t) order; /* their offsets */
	size_t next;         /* in `order`, when there are no runs */

	struct spool spool;
	ARRAY(struct run) runs;
	struct record last_spilled;

	ARRAY(struct cursor) heap;
	bool top_is_taken;
};

static inline int compare(const struct record *a, const struct record *b)
{
	if (a->group != b->group)
		return a->group < b->group ? -1 : 1;
	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return (a->tie > b->tie) - (a->tie < b->tie);
}

static inline const struct record *record_at(const struct buffer *buffer, size_t offset)
{
	return (const struct record *)(buffer->data + offset);
}

static inline size_t record_size(const struct record *record)
{
	return sizeof(*record) + record->size;
}

/* Merges from the back and stops once the right half is placed, so order already there is free. */
static void merge_halves(const struct buffer *held, size_t *order, size_t left, size_t count,
			 size_t *spare)
{
	if (compare(record_at(held, order[left - 1]), record_at(held, order[left])) <= 0)
		return;

	size_t right = count - left;

	memcpy(spare, order + left, right * sizeof(*spare));
	while (right) {
		bool takes_left = left && compare(record_at(held, order[left - 1]),
						  record_at(held, spare[right - 1])) > 0;

		order[--count] = takes_left ? order[--left] : spare[--right];
	}
}

static int sort_held(struct sorter *sorter, struct error *error)
{
	size_t count = sorter->order.count;
	size_t *spare = malloc((count / 2 + 1) * sizeof(*spare));

	if (!spare)
		return fail_memory(error);
	/* Each stretch is merged as soon as its halves are, while its records are in the cache. */
	for (size_t end = 2; end <= count; end += 2)
		for (size_t size = 2; end % size == 0; size *= 2)
			merge_halves(&sorter->held, sorter->order.items + end - size, size / 2,
				     size, spare);
	/* What remains is one stretch for each bit of the count. */
	for (size_t size = 1; size < count; size *= 2) {
		size_t tail = count % size;

		if (count & size && tail)
			merge_halves(&sorter->held, sorter->order.items + count - tail - size, size,
				     size + tail, spare);
	}
	free(spare);
	return 0;
}

/* Moves the held records to the spool, as more of the last run if they follow on from it. */
static int spill(struct sorter *sorter, struct error *error)
{
	if (!sorter->order.count)
		return 0;
	if (sort_held(sorter, error) < 0)
		return -1;

	const struct record *record = record_at(&sorter->held, sorter->order.items[0]);

	if ((!sorter->runs.count || compare(&sorter->last_spilled, record) > 0) &&
	    !array_push(&sorter->runs, (struct run){ .start = sorter->spool.size }))
		return fail_memory(error);
	for (size_t i = 0; i < sorter->order.count; i++) {
		record = record_at(&sorter->held, sorter->order.items[i]);
		if (spool_append(&sorter->spool, record, record_size(record), error) < 0)
			return -1;
	}
	sorter->last_spilled = *record;
	sorter->runs.items[sorter->runs.count - 1].end = sorter->spool.size;
	sorter->held.size = 0;
	sorter->order.count = 0;
	return 0;
}

static inline const struct record *cursor_record(const struct cursor *cursor)
{
	return record_at(&cursor->block, cursor->at);
}

/* Makes sure that the block has `wanted` unread bytes. */
static int cursor_fill(struct cursor *cursor, const struct spool *spool, size_t wanted,
		       struct error *error)
{
	size_t kept = cursor->block.size - cursor->at;

	if (kept >= wanted)
		return 0;

	size_t size = (wanted > BLOCK_SIZE ? wanted : BLOCK_SIZE) - kept;

	if (size > cursor->rest.end - cursor->rest.start)
		size = cursor->rest.end - cursor->rest.start;
	if (kept)
		memmove(cursor->block.data, cursor->block.data + cursor->at, kept);
	cursor->block.size = kept;
	cursor->at = 0;

	char *room = buffer_room(&cursor->block, size);

	if (!room)
		return fail_memory(error);
	if (spool_read(spool, cursor->rest.start, room, size, error) < 0)
		return -1;
	cursor->rest.start += size;
	cursor->block.size += size;
	return 0;
}

static int cursor_load(struct cursor *cursor, const struct spool *spool, struct error *error)
{
	if (cursor_fill(cursor, spool, sizeof(struct record), error) < 0)
		return -1;
	return cursor_fill(cursor, spool, record_size(cursor_record(cursor)), error);
}

/* Of equal records, the one in the earlier run goes first. */
static bool cursor_precedes(const struct cursor *a, const struct cursor *b)
{
	int order = compare(cursor_record(a), cursor_record(b));

	return order ? order < 0 : a->rest.end < b->rest.end;
}

static void heap_sink(struct sorter *sorter, size_t at)
{
	struct cursor *heap = sorter->heap.items;

	for (size_t child; (child = 2 * at + 1) < sorter->heap.count; at = child) {
		if (child + 1 < sorter->heap.count &&
		    cursor_precedes(&heap[child + 1], &heap[child]))
			child++;
		if (!cursor_precedes(&heap[child], &heap[at]))
			return;

		struct cursor parent = heap[at];

		heap[at] = heap[child];
		heap[child] = parent;
	}
}

static int merge_begin(struct sorter *sorter, size_t first, size_t count, struct error *error)
{
	if (!array_extend(&sorter->heap, count))
		return fail_memory(error);
	for (size_t i = count; i-- > 0;) {
		sorter->heap.items[i].rest = sorter->runs.items[first + i];
		if (cursor_load(&sorter->heap.items[i], &sorter->spool, error) < 0)
			return -1;
		heap_sink(sorter, i);
	}
	return 0;
}

static int merge_next(struct sorter *sorter, const struct record **record, struct error *error)
{
	struct cursor *top = sorter->heap.items;

	if (sorter->top_is_taken) {
		top->at += record_size(cursor_record(top));
		if (top->at == top->block.size && top->rest.start == top->rest.end) {
			buffer_release(&top->block);
			*top = top[--sorter->heap.count];
		} else if (cursor_load(top, &sorter->spool, error) < 0) {
			return -1;
		}
		heap_sink(sorter, 0);
	}
	sorter->top_is_taken = sorter->heap.count > 0;
	if (sorter->top_is_taken)
		*record = cursor_record(top);
	return sorter->top_is_taken;
}

static int merge_into(struct sorter *sorter, size_t first, size_t count, struct spool *merged,
		      struct error *error)
{
	const struct record *record = NULL;
	int status = merge_begin(sorter, first, count, error);

	while (status >= 0 && (status = merge_next(sorter, &record, error)) > 0)
		status = spool_append(merged, record, record_size(record), error);
	return status;
}

/* Replaces every `width` runs by one. */
static int merge_pass(struct sorter *sorter, size_t width, struct error *error)
{
	struct spool merged = { 0 };
	size_t made = 0;

	for (size_t first = 0; first < sorter->runs.count; first += width) {
		size_t left = sorter->runs.count - first;
		uint64_t start = merged.size;

		if (merge_into(sorter, first, left < width ? left : width, &merged, error) < 0) {
			spool_release(&merged);
			return -1;
		}
		sorter->runs.items[made++] = (struct run){ start, merged.size };
	}
	spool_release(&sorter->spool);
	sorter->spool = merged;
	sorter->runs.count = made;
	return 0;
}

static int begin_reading(struct sorter *sorter, struct error *error)
{
	size_t width = 2 + sorter->memory / (2 * BLOCK_SIZE);

	sorter->is_reading = true;
	if (!sorter->runs.count)
		return sort_held(sorter, error);
	if (spill(sorter, error) < 0)
		return -1;
	buffer_release(&sorter->held);
	array_release(&sorter->order);
	while (sorter->runs.count > width)
		if (merge_pass(sorter, width, error) < 0)
			return -1;
	return merge_begin(sorter, 0, sorter->runs.count, error);
}

struct sorter *sorter_new(size_t memory)
{
	struct sorter *sorter = calloc(1, sizeof(*sorter));

	if (sorter)
		sorter->memory = memory;
	return sorter;
}

void sorter_free(struct sorter *sorter)
{
	if (!sorter)
		return;
	for (size_t i = 0; i < sorter->heap.count; i++)
		buffer_release(&sorter->heap.items[i].block);
	array_release(&sorter->heap);
	array_release(&sorter->runs);
	array_release(&sorter->order);
	buffer_release(&sorter->held);
	spool_release(&sorter->spool);
	free(sorter);
}

int sorter_add(struct sorter *sorter, struct sort_key key, const void *payload, size_t size,
	       struct error *error)
{
	struct record record = { key.group, key.time, key.tie, (uint32_t)size };
	/* An offset for each record, and half as many again while they are sorted. */
	size_t index_size = (sorter->order.count + 1) * sizeof(size_t) * 3 / 2;

	if (size > UINT32_MAX)
		return fail(error, "cannot sort a record of %zu bytes", size);
	if (sorter->held.size + index_size + record_size(&record) > sorter->memory &&
	    spill(sorter, error) < 0)
		return -1;
	if (!array_push(&sorter->order, sorter->held.size))
		return fail_memory(error);
	buffer_add(&sorter->held, &record, sizeof(record));
	buffer_add(&sorter->held, payload, size);
	return sorter->held.failed ? fail_memory(error) : 0;
}

int sorter_next(struct sorter *sorter, struct sort_key *key, struct text *payload,
		struct error *error)
{
	const struct record *record = NULL;

	if (!sorter->is_reading && begin_reading(sorter, error) < 0)
		return -1;
	if (sorter->next < sorter->order.count) {
		record = record_at(&sorter->held, sorter->order.items[sorter->next++]);
	} else {
		int status = merge_next(sorter, &record, error);

		if (status <= 0)
			return status;
	}
	*key = (struct sort_key){ record->group, record->time, record->tie };
	*payload = (struct text){ (const char *)(record + 1), record->size };
	return 1;
}
