/*
 * Putting a store's spans in order. A sample divides them into buckets, and each thread sorts a
 * bucket at a time and copies it to its place in a new array.
 */

#include "base/sort.h"
#include "spans/store_loader.h"

#define SAMPLES_PER_BUCKET 8
#define RECENT_TRACKS 8

struct bucket {
	uint32_t first; /* its place in the order; while that is filled, where its next span goes */
	wide_picos reach; /* the latest end on its last track */
	uint64_t facts;   /* that any of its spans has */
};

struct ordering {
	struct store *store;
	struct bulk bulk;
	const struct span *arrived;
	struct span *sorted;
	ARRAY(uint32_t) pivots; /* the least span of each bucket but the first */
	ARRAY(struct bucket) buckets;
	uint32_t *bucket_of;    /* by span */
	uint32_t *order;        /* NULL if they are in order already */
	uint32_t *last_readers; /* by page of `arrived`: the last bucket that has a span there */
	uint32_t finished;      /* buckets */
};

_Static_assert(sizeof(struct span) == 64, "no span straddles two pages");

static inline bool precedes(const void *a, const void *b, const void *context)
{
	const struct ordering *ordering = context;

	return store_precedes(ordering->store, &ordering->arrived[*(const uint32_t *)a],
			      &ordering->arrived[*(const uint32_t *)b]);
}

static int sort_numbers(const struct ordering *ordering, uint32_t *numbers, size_t count)
{
	return sort_runs((struct sorting){ ordering->bulk, sizeof(*numbers), precedes, ordering },
			 numbers, count);
}

static int choose_pivots(struct ordering *ordering)
{
	const struct store *store = ordering->store;
	size_t stride = store->trace->grain / SAMPLES_PER_BUCKET;
	size_t kept = 0;

	for (size_t i = 0; i < store->spans.count; i += stride)
		if (!bulk_push(ordering->bulk, &ordering->pivots, (uint32_t)i))
			return -1;
	if (sort_numbers(ordering, ordering->pivots.items, ordering->pivots.count) < 0)
		return -1;
	for (size_t i = SAMPLES_PER_BUCKET; i < ordering->pivots.count; i += SAMPLES_PER_BUCKET)
		ordering->pivots.items[kept++] = ordering->pivots.items[i];
	ordering->pivots.count = kept;
	return array_extend(&ordering->buckets, kept + 2) ? 0 : fail_memory(ordering->bulk.error);
}

static int find_buckets(void *context, void *part, uint32_t from, uint32_t to)
{
	const struct ordering *ordering = context;
	const uint32_t *pivots = ordering->pivots.items;
	uint32_t count = (uint32_t)ordering->pivots.count;
	uint32_t recent[RECENT_TRACKS] = { 0 };

	(void)part;
	for (uint32_t i = from; i < to; i++) {
		/* A span is nearly always in the bucket of the one before it on its track. */
		uint32_t *bucket = &recent[ordering->arrived[i].track % RECENT_TRACKS];

		if ((*bucket && precedes(&i, &pivots[*bucket - 1], ordering)) ||
		    (*bucket < count && !precedes(&i, &pivots[*bucket], ordering))) {
			*bucket = 0;
			for (uint32_t high = count; *bucket < high;) {
				uint32_t middle = *bucket + (high - *bucket) / 2;

				if (precedes(&i, &pivots[middle], ordering))
					high = middle;
				else
					*bucket = middle + 1;
			}
		}
		ordering->bucket_of[i] = *bucket;
	}
	return 0;
}

static size_t page_of(size_t span)
{
	return bulk_page_of(span * sizeof(struct span));
}

static void fill_buckets(struct ordering *ordering)
{
	struct bucket *buckets = ordering->buckets.items;
	const uint32_t *bucket_of = ordering->bucket_of;
	uint32_t count = (uint32_t)ordering->store->spans.count;

	/* Neighbours share a bucket, so both loops go a stretch at a time. */
	for (uint32_t i = 0, end = 0; i < count; i = end) {
		while (end < count && bucket_of[end] == bucket_of[i])
			end++;
		buckets[bucket_of[i]].first += end - i;
		for (size_t page = page_of(i), last = page_of(end - 1); page <= last; page++)
			if (ordering->last_readers[page] < bucket_of[i])
				ordering->last_readers[page] = bucket_of[i];
	}
	for (uint32_t i = 0, sum = 0; i < ordering->buckets.count; i++) {
		sum += buckets[i].first;
		buckets[i].first = sum;
	}
	for (uint32_t i = count; i > 0;) {
		uint32_t bucket = bucket_of[i - 1];
		uint32_t at = buckets[bucket].first;

		for (; i > 0 && bucket_of[i - 1] == bucket; i--)
			ordering->order[--at] = i - 1;
		buckets[bucket].first = at;
	}
}

/* A process may be named after its events, and only the end shows whether launches stand in. */
static void complete(struct store *store, struct span *span, bool uses_stand_ins)
{
	if (!span->start && store->index->doubts_zero)
		span->flags |= EVENT_UNTIMED;
	if (!span_is(span, KINDS_HOST | KIND_BIT(KIND_PYTHON))) {
		int64_t device = store_track(store, span)->process->device;

		if (span->device < 0 && device >= 0 && device <= INT32_MAX)
			span->device = (int32_t)device;
		span->on_device = span->device >= 0 || span_is_on_gpu(span);
	} else if ((span->flags & EVENT_STAND_IN) && uses_stand_ins) {
		int64_t *other =
			&store->facts
				 .items[span_fact_place(store->facts.items, span, FACT_OTHER_NAME)];
		uint32_t kernel_name = (uint32_t)*other;

		*other = span->name;
		span->name = kernel_name;
		span->kind = KIND_KERNEL;
	}
}

static int sort_bucket(void *context, void *part, uint32_t index, uint32_t next)
{
	const struct ordering *ordering = context;
	struct store *store = ordering->store;
	struct bucket *bucket = &ordering->buckets.items[index];
	uint32_t end = ordering->buckets.items[next].first;
	bool uses_stand_ins = trace_uses_stand_ins(store->trace);
	wide_picos reach = LONG_AGO;
	uint64_t facts = 0;

	(void)part;
	if (ordering->order &&
	    sort_numbers(ordering, ordering->order + bucket->first, end - bucket->first) < 0)
		return -1;
	for (uint32_t i = bucket->first; i < end; i++) {
		struct span *span = &ordering->sorted[i];

		if (ordering->order)
			*span = ordering->arrived[ordering->order[i]];
		complete(store, span, uses_stand_ins);
		if (i > bucket->first && span->track != span[-1].track)
			reach = LONG_AGO;
		reach = later(reach, span_end(span));
		facts |= (uint64_t)store->facts.items[span->facts];
	}
	bucket->reach = reach;
	bucket->facts = facts;
	return 0;
}

/* So the two arrays together are little larger than one. */
static int give_back_pages(void *context, void *part)
{
	enum {
		BUCKETS_AT_ONCE = 16
	};
	struct ordering *ordering = context;
	size_t pages = page_of(ordering->store->spans.count);

	(void)part;
	if (++ordering->finished % BUCKETS_AT_ONCE)
		return 0;
	for (size_t page = 0; page < pages; page++) {
		if (ordering->last_readers[page] < ordering->finished) {
			bulk_discard(ordering->store->spans.items, page);
			ordering->last_readers[page] = UINT32_MAX;
		}
	}
	return 0;
}

/* Each bucket has a cut before its first span that nothing earlier can enclose, if it has one. */
static int cut_sections(const struct ordering *ordering)
{
	struct store *store = ordering->store;
	const struct span *spans = store->spans.items;
	wide_picos reach = LONG_AGO; /* on the track of the last span so far */

	for (size_t i = 0; i + 1 < ordering->buckets.count; i++) {
		const struct bucket *bucket = &ordering->buckets.items[i];
		uint32_t end = bucket[1].first;
		uint32_t at = bucket->first;

		if (at == end)
			continue;
		/* Fine times can put a span inside one that seems to be over. */
		for (; at && at < end && spans[at].track == spans[at - 1].track &&
		       (spans[at].start <= reach || (store->facts_found & FACTS_FINE));
		     at++)
			reach = later(reach, span_end(&spans[at]));
		if (at < end && !array_push(&store->sections, at))
			return fail_memory(ordering->bulk.error);
		if (at < end)
			reach = bucket->reach;
	}
	return array_push(&store->sections, (uint32_t)store->spans.count)
		       ? 0
		       : fail_memory(ordering->bulk.error);
}

static int sort_all(struct ordering *ordering)
{
	struct store *store = ordering->store;
	const struct trace *trace = store->trace;

	if (choose_pivots(ordering) < 0 ||
	    !(ordering->bucket_of = store_new_array(store, sizeof(uint32_t))) ||
	    !(ordering->order = store_new_array(store, sizeof(uint32_t))) ||
	    !(ordering->last_readers = bulk_new(ordering->bulk, page_of(store->spans.count) + 1,
						sizeof(uint32_t))) ||
	    sweep_run(&(struct sweep){ .context = ordering,
				       .count = store->spans.count,
				       .step = trace->grain,
				       .work = find_buckets },
		      trace->threads, trace->error) < 0)
		return -1;
	fill_buckets(ordering);
	if (!(ordering->sorted = store_new_array(store, sizeof(struct span))))
		return -1;
	return sweep_run(&(struct sweep){ .context = ordering,
					  .count = ordering->buckets.count - 1,
					  .step = 1,
					  .work = sort_bucket,
					  .commit = give_back_pages },
			 trace->threads, trace->error);
}

/* XLA writes them so. */
static int take_as_sorted(struct ordering *ordering)
{
	struct store *store = ordering->store;
	const struct trace *trace = store->trace;
	size_t count = (store->spans.count + trace->grain - 1) / trace->grain;

	ordering->sorted = store->spans.items;
	for (size_t i = 0; i <= count; i++)
		if (!array_push(
			    &ordering->buckets,
			    (struct bucket){ .first = (uint32_t)(i < count ? i * trace->grain
									   : store->spans.count) }))
			return fail_memory(trace->error);
	return sweep_run(
		&(struct sweep){
			.context = ordering, .count = count, .step = 1, .work = sort_bucket },
		trace->threads, trace->error);
}

int loader_order(struct loader *loader)
{
	struct store *store = loader->store;
	struct ordering ordering = { .store = store,
				     .bulk = loader->bulk,
				     .arrived = store->spans.items };
	int status = store->index->is_in_order ? take_as_sorted(&ordering) : sort_all(&ordering);

	if (ordering.sorted != store->spans.items)
		bulk_free(status ? ordering.sorted : store->spans.items);
	if (!status) {
		store->spans.items = ordering.sorted;
		store->spans.capacity = store->spans.count;
		for (size_t i = 0; i < ordering.buckets.count; i++)
			store->facts_found |= ordering.buckets.items[i].facts;
		status = cut_sections(&ordering);
	}
	bulk_release(&ordering.pivots);
	array_release(&ordering.buckets);
	bulk_free(ordering.bucket_of);
	bulk_free(ordering.order);
	bulk_free(ordering.last_readers);
	return status;
}
