/*
 * Listing the steps of a store from their markers. A marker holds in a
 * scope: its process and the devices that it drives. Scopes are numbered as processes are.
 */
#include "base/order.h"
#include "base/platform.h"
#include "spans/store_loader.h"

static int compare_markers(const void *left, const void *right, void *store)
{
	const struct span *spans = ((const struct store *)store)->spans.items;
	const struct label *a = left;
	const struct label *b = right;

	if (a->rank != b->rank)
		return ORDER(a->rank, b->rank);
	if (a->type != b->type)
		return ORDER(a->type, b->type);
	if (spans[a->span].start != spans[b->span].start)
		return ORDER(spans[a->span].start, spans[b->span].start);
	return ORDER(a->span, b->span);
}

/* Of one rank. */
struct marking {
	uint32_t process; /* the first that has markers, plus 1 */
	bool has_several;
	bool is_on_device;
};

static void note_markers(struct loader *loader, struct marking *markings)
{
	const struct store *store = loader->store;
	const struct labels *markers = &loader->labels[LABEL_MARKER];

	for (size_t i = 0; i < markers->count; i++) {
		struct label *marker = &markers->items[i];
		struct marking *marking = &markings[marker->rank];
		uint32_t process = span_process(store, marker->span);

		if (!marking->process)
			marking->process = process + 1;
		/* The devices of a rank run the same steps. */
		if (store->spans.items[marker->span].on_device) {
			marking->is_on_device = loader->has_device_steps = true;
			marker->type = marking->process - 1;
		} else {
			marking->has_several |= marking->process != process + 1;
			marker->type = process;
		}
		loader->scopes.items[process] = process;
	}
}

/* A process that only has calls or device work serves another, whose steps it is in. */
static void share_scopes(struct loader *loader, const struct marking *markings)
{
	const struct store_index *index = loader->store->index;
	uint32_t *scopes = loader->scopes.items;

	for (uint32_t process = 0; process < loader->scopes.count; process++) {
		const struct process_traits *traits =
			&loader->store->index->processes.items[process];
		const struct marking *marking = &markings[index->rank_places.items[process]];
		bool is_device =
			loader->store->trace->processes.items[process]->device != NO_NUMBER;

		if (scopes[process] != NO_PROCESS || traits->has_ops)
			continue;
		if (traits->host != NO_PROCESS &&
		    (scopes[traits->host] == traits->host ||
		     loader->store->index->processes.items[traits->host].has_ops))
			scopes[process] = scopes[traits->host];
		else if (marking->process && !marking->has_several &&
			 (is_device || !marking->is_on_device))
			scopes[process] = marking->process - 1;
	}
}

/* Gives each process its scope, and each marker, as its type, the scope that lists its step. */
static int find_scopes(struct loader *loader)
{
	struct store_index *index = loader->store->index;
	struct marking *markings = calloc(index->ranks.count, sizeof(*markings));

	if (!markings || !array_extend(&loader->scopes, loader->store->trace->processes.count)) {
		free(markings);
		return fail_memory(loader->error);
	}
	for (size_t i = 0; i < loader->scopes.count; i++)
		loader->scopes.items[i] = NO_PROCESS;
	note_markers(loader, markings);
	share_scopes(loader, markings);
	free(markings);
	return 0;
}

/* The steps of one scope, as its markers come in order of time. */
struct step_list {
	size_t first;
	struct map by_number; /* the latest with each, plus 1 */
};

static wide_picos step_end(const struct store *store, const struct step *step)
{
	return store->spans.items[step->span].start + step->length;
}

static bool lies_in(const struct store *store, const struct span *span, const struct step *step)
{
	return span->track == store->spans.items[step->span].track &&
	       nests_in(span->start, span_end(span), step_end(store, step));
}

/*
 * The step that a marker marks again, or NO_STEP. A number that comes back after other steps, as in
 * a new epoch, begins another.
 */
static uint32_t find_repeated(const struct store *store, const struct step_list *list,
			      const struct label *marker)
{
	const struct span *span = &store->spans.items[marker->span];
	const uint64_t *place = map_find(&list->by_number, (uint64_t)marker->id);

	size_t count = store->steps.count;

	/* Of the spans that a user's pattern matches, one inside another is no further step. */
	if (store->trace->session->selection.marker.pattern && count > list->first &&
	    lies_in(store, span, &store->steps.items[count - 1]))
		return (uint32_t)count - 1;
	if (!place)
		return NO_STEP;

	const struct step *step = &store->steps.items[*place - 1];
	bool is_repeat = marker->id == NO_NUMBER ? lies_in(store, span, step)
						 : *place == store->steps.count ||
							   span->start < step_end(store, step);

	return is_repeat && span_end(span) - store->spans.items[step->span].start <= DURATION_MAX
		       ? (uint32_t)(*place - 1)
		       : NO_STEP;
}

static int add_marker(struct loader *loader, struct step_list *list, const struct label *marker)
{
	struct store *store = loader->store;
	struct span *span = &store->spans.items[marker->span];
	int64_t place = (int64_t)(store->steps.count - list->first);

	span->step = find_repeated(store, list, marker);
	if (span->step == NO_STEP) {
		uint64_t *latest = map_insert(&list->by_number, (uint64_t)marker->id);
		struct step step = { marker->id != NO_NUMBER ? marker->id : place,
				     store->index->ranks.items[marker->rank], marker->span, 0 };

		if (!latest || !array_push(&store->steps, step))
			return fail_memory(loader->error);
		*latest = store->steps.count;
		span->step = (uint32_t)(*latest - 1);
	}

	struct step *step = &store->steps.items[span->step];
	struct interval interval = { span->start, span->duration, span_process(store, marker->span),
				     span->step };

	if (span_end(span) > step_end(store, step))
		step->length += (picos)(span_end(span) - step_end(store, step));
	return span_is_timed(span) ? cover_add(&loader->steps, interval, loader->bulk) : 0;
}

static int list_steps(struct loader *loader)
{
	struct store *store = loader->store;
	struct labels *markers = &loader->labels[LABEL_MARKER];
	struct step_list list = { 0 };
	int status = find_scopes(loader);

	sort_with(markers->items, markers->count, sizeof(struct label), compare_markers, store);
	for (size_t i = 0; i < markers->count && !status; i++) {
		if (i && markers->items[i].type != markers->items[i - 1].type) {
			map_release(&list.by_number);
			list.first = store->steps.count;
		}
		status = add_marker(loader, &list, &markers->items[i]);
	}
	map_release(&list.by_number);
	return status < 0 ? -1 : cover_seal(&loader->steps, loader->bulk);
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

/* Takes as markers those of `others` whose rank has none yet. */
static int fall_back_on(struct loader *loader, const struct labels *others, bool are_groups)
{
	struct labels *markers = &loader->labels[LABEL_MARKER];
	bool *is_marked = calloc(loader->store->index->ranks.count + 1, sizeof(*is_marked));
	bool has_room = true;

	if (!is_marked)
		return fail_memory(loader->error);

	for (size_t i = 0; i < markers->count; i++)
		is_marked[markers->items[i].rank] = true;
	for (size_t i = 0; i < others->count && has_room; i++)
		if (!is_marked[others->items[i].rank] &&
		    !(are_groups && follows_in_group(others, i)))
			has_room = bulk_push(loader->bulk, markers, others->items[i]);
	free(is_marked);
	return has_room ? 0 : -1;
}

/*
 * Where the host marks no steps, each of old TensorFlow's groups is one, marked by the span that it
 * grew from. Where the host has no groups either, a device's own line of steps serves.
 */
static int find_other_markers(struct loader *loader)
{
	struct labels *members = &loader->labels[LABEL_GROUP];
	struct labels on_host = { 0 };
	bool has_room = true;

	sort_with(members->items, members->count, sizeof(struct label), compare_groups,
		  loader->store);
	for (size_t i = 0; i < members->count && has_room; i++)
		if (!loader->store->spans.items[members->items[i].span].on_device)
			has_room = bulk_push(loader->bulk, &on_host, members->items[i]);

	bool failed = (has_room ? fall_back_on(loader, &on_host, true)
				: fail_memory(loader->error)) < 0 ||
		      fall_back_on(loader, &loader->labels[LABEL_DEVICE_STEP], false) < 0 ||
		      fall_back_on(loader, members, true) < 0;

	bulk_release(&on_host);
	return -failed;
}

/* Old TensorFlow did the linking itself: the members of a group are in the step of its marker. */
static void assign_groups(struct store *store, struct labels *members)
{
	struct span *spans = store->spans.items;

	sort_with(members->items, members->count, sizeof(struct label), compare_groups, store);
	for (size_t i = 0; i < members->count; i++)
		if (follows_in_group(members, i) && spans[members->items[i].span].step == NO_STEP)
			spans[members->items[i].span].step = spans[members->items[i - 1].span].step;
}

static int compare_device_markers(const void *left, const void *right, void *store)
{
	const struct label *a = left;
	const struct label *b = right;
	int order = ORDER(span_process(store, a->span), span_process(store, b->span));

	return order ? order : compare_markers(a, b, store);
}

/* Devices run the same steps, so each numbers the spans that a pattern matches on it from 0. */
static void number_device_markers(struct store *store, struct labels *markers)
{
	wide_picos reach = LONG_AGO;
	int64_t number = -1;

	sort_with(markers->items, markers->count, sizeof(struct label), compare_device_markers,
		  store);
	for (struct label *marker = markers->items; marker < markers->items + markers->count;
	     marker++) {
		const struct span *span = &store->spans.items[marker->span];

		if (marker > markers->items &&
		    span_process(store, marker->span) != span_process(store, marker[-1].span)) {
			reach = LONG_AGO;
			number = -1;
		}
		number += span->start >= reach;
		reach = later(reach, span_end(span));
		if (marker->id == NO_NUMBER)
			marker->id = number;
	}
}

int loader_list_steps(struct loader *loader)
{
	struct labels *on_device = &loader->labels[LABEL_DEVICE_STEP];
	bool has_pattern = loader->selection->marker.pattern;

	if (has_pattern && on_device->count)
		number_device_markers(loader->store, on_device);
	if ((has_pattern ? fall_back_on(loader, on_device, false) : find_other_markers(loader)) < 0)
		return -1;
	if (!loader->labels[LABEL_MARKER].count)
		return 0;
	if (list_steps(loader) < 0)
		return -1;
	if (loader->labels[LABEL_GROUP].count && !has_pattern)
		assign_groups(loader->store, &loader->labels[LABEL_GROUP]);
	return 0;
}
