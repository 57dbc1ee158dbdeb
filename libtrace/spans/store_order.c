/* Putting a store's spans in order, and nesting them. */
#include "spans/store_loader.h"

static const struct cause cause_one_tick = {
	SEVERITY_NOTICE, "a span ends one microsecond after its caller, and still counts inside it"
};

static struct fine_times fine_times_of(const struct loader *loader, uint32_t arrival)
{
	return arrival < loader->fine_times.count ? loader->fine_times.items[arrival]
						  : (struct fine_times){ 0 };
}

/* Whether the span that arrived as number `a` goes before number `b` of the same track. */
static bool precedes(const struct loader *loader, uint32_t a, uint32_t b)
{
	const struct span *first = &loader->store->spans.items[a];
	const struct span *second = &loader->store->spans.items[b];

	if (first->start != second->start)
		return first->start < second->start;

	struct fine_times fine_a = fine_times_of(loader, a);
	struct fine_times fine_b = fine_times_of(loader, b);

	if (fine_a.start != fine_b.start)
		return fine_a.start < fine_b.start;
	if (first->duration != second->duration)
		return first->duration > second->duration;
	return loader->offsets.items[a] < loader->offsets.items[b];
}

static size_t run_end(const struct loader *loader, const uint32_t *order, size_t at, size_t count)
{
	if (at < count)
		at++;
	while (at < count && !precedes(loader, order[at], order[at - 1]))
		at++;
	return at;
}

/* Merges neighbouring runs in pairs. False once the whole is one run. */
static bool merge_runs(const struct loader *loader, uint32_t *order, uint32_t *spare, size_t count)
{
	size_t merged = 0;

	for (size_t begin = 0; begin < count; merged++) {
		size_t middle = run_end(loader, order, begin, count);
		size_t end = run_end(loader, order, middle, count);
		size_t left = begin;
		size_t right = middle;

		memcpy(spare + begin, order + begin, (middle - begin) * sizeof(*order));
		for (size_t to = begin; left < middle; to++)
			order[to] = right < end && precedes(loader, order[right], spare[left])
					    ? order[right++]
					    : spare[left++];
		begin = end;
	}
	return merged > 1;
}

/* Producers write a track as a few sorted runs, which a merge of runs sorts in linear time. */
static int sort_spans(const struct loader *loader, uint32_t *order, uint32_t *spare)
{
	const struct store *store = loader->store;
	size_t tracks = store->trace->tracks.count;
	uint32_t *next = calloc(tracks + 1, sizeof(*next));

	if (!next)
		return fail_memory(loader->error);
	for (size_t i = 0; i < store->spans.count; i++)
		next[store->spans.items[i].track + 1]++;
	for (size_t track = 1; track < tracks; track++)
		next[track] += next[track - 1];
	for (uint32_t i = 0; i < store->spans.count; i++)
		order[next[store->spans.items[i].track]++] = i;
	for (size_t track = 0, begin = 0; track < tracks; begin = next[track++])
		while (merge_runs(loader, order + begin, spare, next[track] - begin))
			;
	free(next);
	return 0;
}

/* Moves the span that arrived as order[i] to place i, with no second copy. It spoils `order`. */
static void permute(struct span *spans, uint32_t *order, size_t count)
{
	for (uint32_t first = 0; first < count; first++) {
		if (order[first] == first)
			continue;

		struct span displaced = spans[first];
		uint32_t to = first;

		while (order[to] != first) {
			uint32_t from = order[to];

			spans[to] = spans[from];
			order[to] = to;
			to = from;
		}
		spans[to] = displaced;
		order[to] = to;
	}
}

static bool can_nest(const struct span *span)
{
	return span_is_timed(span) &&
	       (span_layer(span) != LAYER_DEVICE || (span->flags & EVENT_NESTS));
}

/* A start and a duration that are rounded apart can carry a child one tick past its parent. */
static bool is_one_tick_over(const struct span *inner, const struct span *outer)
{
	wide_picos excess = span_end(inner) - span_end(outer);

	if (inner->start + excess > span_end(outer) ||
	    ((inner->flags | outer->flags) & EVENT_NESTS))
		return false;
	return excess <= PICOS_PER_NS || (excess == PICOS_PER_US && !(inner->duration % excess) &&
					  !(outer->duration % excess));
}

static bool is_child(const struct loader *loader, const uint32_t *order, uint32_t inner,
		     uint32_t outer)
{
	const struct span *spans = loader->store->spans.items;
	const struct span *child = &spans[inner];
	const struct span *parent = &spans[outer];
	struct fine_times fine = fine_times_of(loader, inner);
	picos outer_end = fine_times_of(loader, outer).end;

	/* Late in a long trace, the floats can make one moment of a span and its parent's end. */
	if (fine.end && outer_end && (fine.start != outer_end || fine.end != outer_end))
		return nests_in(fine.start, fine.end, outer_end);
	if (child->start >= span_end(parent))
		return false;
	/* Nothing begins in the tick by which a span is over. */
	if (!outer_end && parent->parent != NO_SPAN &&
	    child->start >= span_end(&spans[order[parent->parent]]))
		return false;
	if (span_end(child) <= span_end(parent))
		return true;
	if (!is_one_tick_over(child, parent))
		return false;
	if (span_end(child) - span_end(parent) > PICOS_PER_NS)
		trace_note(loader->store->trace, &cause_one_tick, loader->offsets.items[inner],
			   TEXT(""));
	return true;
}

/* In each layer, the chain of parents from the latest span serves as the stack. */
static void nest(struct loader *loader, const uint32_t *order)
{
	struct span *spans = loader->store->spans.items;
	uint32_t latest[LAYER_COUNT] = { NO_SPAN, NO_SPAN, NO_SPAN, NO_SPAN };

	for (size_t i = 0; i < loader->store->spans.count; i++) {
		struct span *span = &spans[order[i]];
		uint32_t *open = &latest[span_layer(span)];

		if (!can_nest(span))
			continue;
		if (*open != NO_SPAN && spans[order[*open]].track != span->track)
			*open = NO_SPAN;
		while (*open != NO_SPAN && !is_child(loader, order, order[i], order[*open]))
			*open = spans[order[*open]].parent;
		span->parent = *open;
		*open = (uint32_t)i;
	}
}

/* Whatever knew a span by its order of arrival learns its place. */
static int renumber(struct loader *loader, const uint32_t *place)
{
	struct store *store = loader->store;

	for (size_t kind = 0; kind < LABEL_KINDS; kind++) {
		for (size_t i = 0; i < loader->labels[kind].count; i++) {
			struct label *label = &loader->labels[kind].items[i];
			const struct span *span = &store->spans.items[label->span];

			label->rank = store_rank_place(store, store_track(store, span));
			label->span = place[label->span];
		}
	}
	for (size_t i = 0; i < store->spans.count && loader->options.again; i++) {
		uint64_t *span =
			map_insert(&store->index->span_at_offset, loader->offsets.items[i]);

		if (!span)
			return fail_memory(loader->error);
		*span = place[i];
	}
	return 0;
}

int loader_order(struct loader *loader)
{
	size_t count = loader->store->spans.count;
	uint32_t *order = calloc(count + 1, 2 * sizeof(*order));

	if (!order)
		return fail_memory(loader->error);

	uint32_t *place = order + count;
	int status = sort_spans(loader, order, place);

	if (!status) {
		for (uint32_t i = 0; i < count; i++)
			place[order[i]] = i;
		nest(loader, order);
		status = renumber(loader, place);
		permute(loader->store->spans.items, order, count);
	}
	free(order);
	array_release(&loader->offsets);
	return status;
}
