#include "spans/store.h"

#include "base/order.h"
#include "spans/store_loader.h"
#include "trace/session.h"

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
	if (!array_reserve(&index->ranks, count) || !array_extend(&index->rank_places, count))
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

static int index_spans(struct loader *loader)
{
	struct store_index *index = loader->store->index;
	const struct labels *aggregates = &loader->labels[LABEL_OCCURRENCES];

	for (size_t i = 0; i < aggregates->count; i++) {
		uint64_t *count = map_insert(&index->occurrences, aggregates->items[i].span);

		if (!count)
			return fail_memory(loader->error);
		*count = (uint64_t)aggregates->items[i].id;
	}
	if (!loader->options.again || !loader->has_other_events)
		return 0;
	return store_cover(loader->store, KINDS_HOST | KINDS_DEVICE, &index->spans);
}

int store_load(struct store *store, struct trace *trace, const struct store_options *options)
{
	struct loader loader = { .store = store,
				 .error = trace->error,
				 .selection = &trace->session->selection };

	*store = (struct store){ .trace = trace, .index = calloc(1, sizeof(*store->index)) };
	if (!store->index)
		return fail_memory(trace->error);
	if (options)
		loader.options = *options;
	loader.options.kinds |= KINDS_HOST | KINDS_DEVICE;

	bool failed = loader_collect(&loader) < 0 || list_ranks(store) < 0 ||
		      loader_order(&loader) < 0 || loader_find_hosts(&loader) < 0 ||
		      loader_link(&loader) < 0 || loader_assign_steps(&loader) < 0 ||
		      loader_select(&loader) < 0 || index_spans(&loader) < 0;

	for (size_t kind = 0; kind < LABEL_KINDS; kind++)
		array_release(&loader.labels[kind]);
	array_release(&loader.offsets);
	array_release(&loader.fine_times);
	array_release(&loader.arrow_ends);
	array_release(&loader.processes);
	array_release(&loader.named_spans);
	audit_release(&loader.audit);
	self_times_release(&loader.self_times);
	details_release(&loader.details);
	return failed ? -1 : 0;
}

void store_release(struct store *store)
{
	struct store_index *index = store->index;

	if (index) {
		array_release(&index->ranks);
		array_release(&index->rank_places);
		array_release(&index->scopes);
		cover_release(&index->steps);
		cover_release(&index->within);
		cover_release(&index->spans);
		map_release(&index->span_at_offset);
		map_release(&index->occurrences);
		free(index);
	}
	array_release(&store->spans);
	array_release(&store->steps);
	names_release(&store->names);
	*store = (struct store){ 0 };
}

uint64_t span_count(const struct store *store, const struct span *span)
{
	if (!span->aggregate)
		return 1;
	return *map_find(&store->index->occurrences, (uint64_t)(span - store->spans.items));
}

int store_inherit(const struct store *store, uint32_t *values)
{
	const struct span *spans = store->spans.items;
	bool *settled = calloc(store->spans.count + 1, sizeof(*settled));

	if (!settled)
		return fail_memory(store->trace->error);
	for (uint32_t first = 0; first < store->spans.count; first++) {
		uint32_t last = first;

		while (last != NO_SPAN && !settled[last] && values[last] == NO_SPAN)
			last = span_outer(&spans[last]);
		for (uint32_t at = first; at != last; at = span_outer(&spans[at])) {
			values[at] = last == NO_SPAN ? NO_SPAN : values[last];
			settled[at] = true;
		}
	}
	free(settled);
	return 0;
}

int store_cover(const struct store *store, unsigned kinds, struct cover *cover)
{
	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];
		struct interval interval = { span->start, span->duration, span->track, i };

		if ((KIND_BIT(span->kind) & kinds) && span_is_timed(span) &&
		    cover_add(cover, interval, store->trace->error) < 0)
			return -1;
	}
	return cover_seal(cover, store->trace->error);
}

int store_count_steps(const struct store *store, unsigned kinds, struct step_counts *counts)
{
	bool has_window = store->trace->session->selection.has_window;
	bool *is_counted = calloc(store->steps.count + 1, sizeof(*is_counted));

	if (!is_counted)
		return fail_memory(store->trace->error);
	for (size_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];

		if (span->step == NO_STEP || is_counted[span->step] || !span->in_scope ||
		    !(KIND_BIT(span->kind) & kinds) || (has_window && !span->selected))
			continue;

		uint64_t *of_rank =
			map_insert(&counts->of_rank, (uint64_t)store->steps.items[span->step].rank);

		if (!of_rank) {
			free(is_counted);
			return fail_memory(store->trace->error);
		}
		is_counted[span->step] = true;
		counts->all++;
		++*of_rank;
	}
	free(is_counted);
	return 0;
}

uint32_t store_locate(const struct store *store, const struct event *event)
{
	if (event->phase == 'X') {
		const uint64_t *own = map_find(&store->index->span_at_offset, event->offset);

		return own ? (uint32_t)*own : NO_SPAN;
	}
	if (event->flags & EVENT_UNTIMED)
		return NO_SPAN;
	return cover_find(&store->index->spans, event->track->index, event->start, 0);
}

uint32_t store_step_of(const struct store *store, const struct event *event)
{
	uint32_t index = store_locate(store, event);
	const struct span *span = index != NO_SPAN ? &store->spans.items[index] : NULL;

	if (span && (event->phase == 'X' || span->on_device))
		return span->step;
	if ((event->flags & EVENT_UNTIMED) && !store->index->step_is_file)
		return NO_STEP;
	return store_step_at(store, event->track, event->start);
}
