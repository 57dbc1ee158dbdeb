/* Listing the steps of a store, and finding the one that each span belongs to. */
#include "base/order.h"
#include "model/store_loader.h"

/* While steps are passed on: a span that is known to be in none, and takes none from outside. */
#define OUTSIDE_STEPS (NO_STEP - 1)

uint32_t store_step_at(const struct store *store, const struct track *track, wide_picos time)
{
	uint32_t rank = store_rank_place(store, track);

	return store->index->step_is_file ? rank : cover_find(&store->index->steps, rank, time, 0);
}

static int assign_file_step(struct loader *loader)
{
	struct store *store = loader->store;
	struct store_index *index = store->index;

	index->step_is_file = true;
	for (size_t i = 0; i < index->ranks.count; i++)
		if (!array_push(&store->steps, (struct step){ store->trace->file_step,
							      index->ranks.items[i], NO_SPAN }))
			return fail_memory(loader->error);
	for (size_t i = 0; i < store->spans.count; i++)
		store->spans.items[i].step =
			store_rank_place(store, store_track(store, &store->spans.items[i]));
	return 0;
}

static int compare_markers(const void *left, const void *right, void *store)
{
	const struct span *spans = ((const struct store *)store)->spans.items;
	const struct label *a = left;
	const struct label *b = right;

	if (a->rank != b->rank)
		return ORDER(a->rank, b->rank);
	if (spans[a->span].start != spans[b->span].start)
		return ORDER(spans[a->span].start, spans[b->span].start);
	return ORDER(a->span, b->span);
}

static int list_steps(struct loader *loader)
{
	struct store *store = loader->store;
	struct labels *markers = &loader->labels[LABEL_MARKER];
	int64_t place = 0;

	qsort_r(markers->items, markers->count, sizeof(struct label), compare_markers, store);
	for (uint32_t i = 0; i < markers->count; i++) {
		const struct label *marker = &markers->items[i];
		struct span *span = &store->spans.items[marker->span];
		struct interval interval = { span->start, span->duration, marker->rank, i };

		place = i && marker[-1].rank == marker->rank ? place + 1 : 0;
		span->step = i;
		if (!array_push(&store->steps,
				(struct step){ marker->id != NO_NUMBER ? marker->id : place,
					       store->index->ranks.items[marker->rank],
					       marker->span }))
			return fail_memory(loader->error);
		if (span_is_timed(span) &&
		    cover_add(&store->index->steps, interval, loader->error) < 0)
			return -1;
	}
	return cover_seal(&store->index->steps, loader->error);
}

/* By group; within one, a marker first, then the host's spans from the earliest. */
static int compare_groups(const void *left, const void *right, void *store)
{
	const struct span *spans = ((const struct store *)store)->spans.items;
	const struct label *a = left;
	const struct label *b = right;

	if (a->rank != b->rank)
		return ORDER(a->rank, b->rank);
	if (a->id != b->id)
		return ORDER(a->id, b->id);
	if (spans[a->span].step != spans[b->span].step)
		return ORDER(spans[a->span].step, spans[b->span].step);
	if (spans[a->span].on_device != spans[b->span].on_device)
		return spans[a->span].on_device ? 1 : -1;
	return compare_markers(a, b, store);
}

static bool follows_in_group(const struct labels *members, size_t index)
{
	const struct label *member = &members->items[index];

	return index && member[-1].rank == member->rank && member[-1].id == member->id;
}

/* If nothing else marks steps, each group is one, marked by the span that it grew from. */
static int mark_groups(struct loader *loader)
{
	struct labels *members = &loader->labels[LABEL_GROUP];

	qsort_r(members->items, members->count, sizeof(struct label), compare_groups,
		loader->store);
	for (size_t i = 0; i < members->count; i++)
		if (!follows_in_group(members, i) &&
		    !array_push(&loader->labels[LABEL_MARKER], members->items[i]))
			return fail_memory(loader->error);
	return 0;
}

/* Old TensorFlow did the linking itself: the members of a group are in the step of its marker. */
static void assign_groups(struct store *store, struct labels *members)
{
	struct span *spans = store->spans.items;

	qsort_r(members->items, members->count, sizeof(struct label), compare_groups, store);
	for (size_t i = 0; i < members->count; i++)
		if (follows_in_group(members, i) && spans[members->items[i].span].step == NO_STEP)
			spans[members->items[i].span].step = spans[members->items[i - 1].span].step;
}

/*
 * The step of its start, or NO_STEP to take that of the span outward. Work that was caused from
 * elsewhere may run late, unless it runs inside a marker on the marker's own thread.
 */
static uint32_t own_step(const struct store *store, const struct span *span, const uint32_t *steps)
{
	bool is_caused = span->cause != NO_SPAN ||
			 (span->parent != NO_SPAN && steps[span->parent] == NO_STEP);

	if (span->step != NO_STEP)
		return span->step;
	if (span->launched || (span->on_device && span_outer(span) != NO_SPAN) ||
	    !span_is_timed(span))
		return NO_STEP;

	uint32_t step = store_step_at(store, store_track(store, span), span->start);

	if (step == NO_STEP)
		return is_caused ? NO_STEP : OUTSIDE_STEPS;
	if (is_caused && store->spans.items[store->steps.items[step].span].track != span->track)
		return NO_STEP;
	return step;
}

int loader_assign_steps(struct loader *loader)
{
	struct store *store = loader->store;
	bool uses_groups = loader->labels[LABEL_GROUP].count && !loader->options.step_marker;

	if (store->trace->file_step != NO_NUMBER && !loader->options.step_marker)
		return assign_file_step(loader);
	if (uses_groups && !loader->labels[LABEL_MARKER].count && mark_groups(loader) < 0)
		return -1;
	if (!loader->labels[LABEL_MARKER].count)
		return 0;
	if (list_steps(loader) < 0)
		return -1;
	if (uses_groups)
		assign_groups(store, &loader->labels[LABEL_GROUP]);

	uint32_t *steps = calloc(store->spans.count, sizeof(*steps));

	if (!steps)
		return fail_memory(loader->error);
	for (size_t i = 0; i < store->spans.count; i++)
		steps[i] = own_step(store, &store->spans.items[i], steps);

	int status = store_inherit(store, steps);

	for (size_t i = 0; i < store->spans.count; i++)
		store->spans.items[i].step = steps[i] == OUTSIDE_STEPS ? NO_STEP : steps[i];
	free(steps);
	return status;
}
