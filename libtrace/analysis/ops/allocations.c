#include "analysis/ops/allocations.h"

#include "base/sort.h"

struct allocation allocation_of(const struct store *store, const struct span *span)
{
	struct allocation allocation = { .time = span->start, .rank = span_rank(store, span) };

	if (store_has(store, span, FACT(HOST_BYTES)))
		allocation.bytes.host = store_fact(store, span, FACT_HOST_BYTES);
	else
		allocation.bytes.device = store_fact(store, span, FACT_DEVICE_BYTES);
	return allocation;
}

static inline bool precedes(const void *left, const void *right, const void *context)
{
	const struct allocation *a = left;
	const struct allocation *b = right;

	(void)context;
	return a->rank != b->rank ? a->rank < b->rank : a->time < b->time;
}

int allocations_seal(struct allocations *allocations, struct bulk bulk)
{
	struct allocation *events = allocations->events.items;

	if (sort_array(bulk, &allocations->events, precedes, NULL) < 0)
		return -1;
	for (size_t i = 1; i < allocations->events.count; i++) {
		events[i].bytes.host += events[i - 1].bytes.host;
		events[i].bytes.device += events[i - 1].bytes.device;
	}
	return 0;
}

void allocations_release(struct allocations *allocations)
{
	bulk_release(&allocations->events);
}

static struct net_bytes sum_before(const struct allocations *allocations, int64_t rank,
				   wide_picos time)
{
	size_t before = sorted_place(
		(struct sorting){ .item_size = sizeof(struct allocation), .precedes = precedes },
		allocations->events.items, allocations->events.count,
		&(struct allocation){ .time = time, .rank = rank });

	return before ? allocations->events.items[before - 1].bytes : (struct net_bytes){ 0, 0 };
}

struct net_bytes allocations_between(const struct allocations *allocations, int64_t rank,
				     wide_picos start, wide_picos end)
{
	struct net_bytes before = sum_before(allocations, rank, start);
	struct net_bytes after = sum_before(allocations, rank, end + 1);

	return (struct net_bytes){ after.host - before.host, after.device - before.device };
}
