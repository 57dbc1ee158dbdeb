#include "spans/store.h"

#include <stdlib.h>

#include "base/order.h"
#include "base/sort.h"
#include "spans/self_times.h"
#include "spans/store_loader.h"

static int compare_ranks(const void *a, const void *b)
{
	return ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

/* Ids and steps hold within one rank, and a merged trace has many. */
static int list_ranks(struct store *store)
{
	const struct trace *trace = store->trace;
	struct store_index *index = store->index;
	size_t count = trace->processes.count;

	if (!count)
		return 0;
	if (!array_extend(&index->processes, count) || !array_reserve(&index->ranks, count) ||
	    !array_extend(&index->rank_places, count))
		return fail_memory(trace->error);

	int64_t *ranks = index->ranks.items;

	for (size_t i = 0; i < count; i++)
		ranks[i] = trace_rank(trace, trace->processes.items[i]);
	qsort(ranks, count, sizeof(*ranks), compare_ranks);
	for (size_t i = 0; i < count; i++)
		if (!i || ranks[i] != ranks[index->ranks.count - 1])
			ranks[index->ranks.count++] = ranks[i];
	for (size_t i = 0; i < count; i++) {
		int64_t rank = trace_rank(trace, trace->processes.items[i]);
		int64_t *at =
			bsearch(&rank, ranks, index->ranks.count, sizeof(rank), compare_ranks);

		index->rank_places.items[i] = (uint32_t)(at - ranks);
	}
	return 0;
}

/* Ascend's PyTorch has processes beside the one with its ops, and a merge has other ranks. */
static int find_pytorch(const struct store *store)
{
	const struct trace *trace = store->trace;
	struct store_index *index = store->index;
	bool *in_rank = calloc(index->ranks.count + 1, sizeof(*in_rank));

	if (!in_rank)
		return fail_memory(trace->error);
	for (size_t i = 0; i < trace->processes.count; i++)
		in_rank[index->rank_places.items[i]] |= index->processes.items[i].runs_pytorch;
	for (size_t i = 0; i < trace->processes.count; i++) {
		const char *producer = process_producer(trace, trace->processes.items[i]);

		index->processes.items[i].runs_pytorch =
			in_rank[index->rank_places.items[i]] ||
			(producer &&
			 (!strcmp(producer, "Kineto") || !strcmp(producer, "PyTorch legacy")));
	}
	free(in_rank);
	return 0;
}

bool span_is_of_pytorch(const struct store *store, const struct span *span)
{
	return !(span->flags & EVENT_XLA) &&
	       store->index->processes.items[store_track(store, span)->process->index].runs_pytorch;
}

static int set_self_time(void *context, uint32_t span, picos self_time)
{
	struct store *store = context;

	store->facts.items[span_fact_place(store->facts.items, &store->spans.items[span],
					   FACT_SELF_TIME)] = self_time;
	return 0;
}

static int find_self_times(struct store *store)
{
	struct error *error = store->trace->error;
	struct self_times times = { 0 };
	int status = 0;

	if (!(store->facts_found & FACT(SELF_TIME)))
		return 0;
	for (uint32_t i = 0; i < store->spans.count && !status; i++)
		if (store_has(store, &store->spans.items[i], FACT(SELF_TIME)))
			status = self_times_add(&times, store->facts.items, &store->spans.items[i],
						&i, error);
	if (!status)
		status = self_times_finish(&times, set_self_time, store, error);
	self_times_release(&times);
	return status;
}

int store_link(struct store *store)
{
	struct trace *trace = store->trace;
	struct loader loader = { .store = store,
				 .error = trace->error,
				 .bulk = trace->bulk,
				 .selection = &trace->session->selection };
	bool failed = list_ranks(store) < 0 || loader_order(&loader) < 0 ||
		      find_self_times(store) < 0 || loader_label(&loader) < 0 ||
		      find_pytorch(store) < 0 || loader_find_hosts(&loader) < 0 ||
		      loader_link(&loader) < 0 || loader_assign_steps(&loader) < 0 ||
		      loader_select(&loader) < 0;

	for (size_t kind = 0; kind < LABEL_KINDS; kind++)
		bulk_release(&loader.labels[kind]);
	array_release(&loader.scopes);
	cover_release(&loader.steps);
	return -failed;
}

int store_load(struct store *store, struct trace *trace, const struct needs *needs)
{
	return store_collect(store, trace, needs, NULL) < 0 ? -1 : store_link(store);
}

void store_release(struct store *store)
{
	struct store_index *index = store->index;

	if (index) {
		array_release(&index->ranks);
		array_release(&index->rank_places);
		array_release(&index->processes);
		bulk_release(&index->offsets);
		free(index);
	}
	bulk_release(&store->spans);
	bulk_release(&store->facts);
	array_release(&store->sections);
	array_release(&store->section_kinds);
	array_release(&store->steps);
	*store = (struct store){ 0 };
}

static bool is_less(const void *a, const void *b, const void *context)
{
	(void)context;
	return *(const uint32_t *)a < *(const uint32_t *)b;
}

bool store_section_has(const struct store *store, uint32_t from, unsigned kinds)
{
	struct sorting by_place = { .item_size = sizeof(from), .precedes = is_less };

	return kinds & store->section_kinds.items[sorted_place(by_place, store->sections.items,
							       store->sections.count, &from)];
}

int store_sweep(const struct store *store, struct sweep sweep)
{
	sweep.cuts = store->sections.items;
	sweep.count = store->sections.count - 1;
	return sweep_run(&sweep, store->trace->threads, store->trace->error);
}

int store_cover(const struct store *store, unsigned kinds, struct cover *cover)
{
	for (uint32_t i = 0; i < store->spans.count && kinds; i++) {
		const struct span *span = &store->spans.items[i];
		struct interval interval = { span->start, span->duration, span->track, i };

		if (span_is(span, kinds) && span_is_timed(span) &&
		    cover_add(cover, interval, store->trace->bulk) < 0)
			return -1;
	}
	return cover_seal(cover, store->trace->bulk);
}

static bool lies_before(const void *a, const void *b, const void *context)
{
	(void)context;
	return ((const struct span_at_offset *)a)->offset <
	       ((const struct span_at_offset *)b)->offset;
}

int store_index_offsets(struct store *store)
{
	struct store_index *index = store->index;

	if (!bulk_reserve(store->trace->bulk, &index->offsets, store->spans.count))
		return -1;
	for (size_t i = 0; i < store->spans.count; i++)
		index->offsets.items[index->offsets.count++] =
			(struct span_at_offset){ store->spans.items[i].offset, i };
	return sort_array(store->trace->bulk, &index->offsets, lies_before, NULL);
}

uint32_t store_find(const struct store *store, uint64_t offset)
{
	const struct span_at_offset *offsets = store->index->offsets.items;
	size_t count = store->index->offsets.count;
	size_t place = sorted_place(
		(struct sorting){ .item_size = sizeof(*offsets), .precedes = lies_before }, offsets,
		count, &(struct span_at_offset){ .offset = offset });

	return place < count && offsets[place].offset == offset ? (uint32_t)offsets[place].span
								: NO_SPAN;
}
