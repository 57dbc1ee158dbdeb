/* Finding the step that each span of a store belongs to. */
#include "spans/store_loader.h"

/* The step that was looked up last, which holds on its track until some time. */
struct step_cursor {
	uint32_t track;
	uint32_t step;
	wide_picos until;
};

static int assign_file_step(struct loader *loader)
{
	struct store *store = loader->store;
	const struct store_index *index = store->index;
	const struct labels *markers = &loader->labels[LABEL_MARKER];

	for (size_t i = 0; i < index->ranks.count; i++)
		if (!array_push(&store->steps, (struct step){ store->trace->file_step,
							      index->ranks.items[i], NO_SPAN, 0 }))
			return fail_memory(loader->error);
	for (size_t i = 0; i < markers->count; i++) {
		struct step *step = &store->steps.items[markers->items[i].rank];
		picos length = store->spans.items[markers->items[i].span].duration;

		if (length > step->length) {
			step->span = markers->items[i].span;
			step->length = length;
		}
	}
	for (size_t i = 0; i < store->spans.count; i++)
		store->spans.items[i].step =
			store_rank_place(store, store_track(store, &store->spans.items[i]));
	return 0;
}

/* The step that a span's process is in at its start, or NO_STEP. */
static uint32_t step_at(const struct loader *loader, struct step_cursor *cursor,
			const struct span *span)
{
	if (span->track != cursor->track || span->start >= cursor->until) {
		cursor->track = span->track;
		cursor->step = cover_find_until(
			&loader->steps,
			loader->scopes.items[store_track(loader->store, span)->process->index],
			span->start, &cursor->until);
	}
	return cursor->step;
}

/*
 * The step of its start, or INHERITS to take that of the span outward. Work that was caused from
 * elsewhere may run late, unless it runs inside a marker on the marker's own thread.
 */
static uint32_t own_step(const struct loader *loader, struct step_cursor *cursor,
			 const struct span *span)
{
	const struct store *store = loader->store;
	const struct span *spans = store->spans.items;

	if (span->step != NO_STEP)
		return span->step;
	if (!span_is_timed(span))
		return INHERITS;
	if (span->is_point)
		return span->parent != NO_SPAN && spans[span->parent].on_device
			       ? INHERITS
			       : step_at(loader, cursor, span);

	bool has_link =
		span->on_device && (span_outer(span) != NO_SPAN || span_is_launched(store, span));

	if (has_link && !loader->has_device_steps)
		return INHERITS;

	bool is_caused = span->cause != NO_SPAN ||
			 (span->parent != NO_SPAN && spans[span->parent].inherits_step);
	uint32_t step = step_at(loader, cursor, span);
	const struct span *marker = step == NO_STEP ? NULL : &spans[store->steps.items[step].span];

	if (marker && marker->on_device)
		return step;
	return has_link || (is_caused && (!marker || marker->track != span->track)) ? INHERITS
										    : step;
}

struct assignment {
	const struct loader *loader;
	struct inherited steps;
	_Atomic bool *inherits; /* for each stretch of a grain's spans, whether any does */
};

static int find_own_steps(void *context, void *part, uint32_t from, uint32_t to)
{
	const struct assignment *assignment = context;
	const struct store *store = assignment->loader->store;
	struct step_cursor cursor = { .until = LONG_AGO };
	uint32_t marked_until = 0;

	(void)part;
	for (uint32_t i = from; i < to; i++) {
		struct span *span = &store->spans.items[i];

		span->step = own_step(assignment->loader, &cursor, span);
		if (span->step != INHERITS)
			continue;
		span->inherits_step = true;
		if (i >= marked_until) {
			assignment->inherits[i / store->trace->grain] = true;
			marked_until =
				(uint32_t)((i / store->trace->grain + 1) * store->trace->grain);
		}
	}
	return 0;
}

static uint32_t step_unless_inherited(const void *context, const struct span *span, uint32_t index)
{
	(void)context;
	(void)index;
	return span->inherits_step ? INHERITS : span->step;
}

static int inherit_steps(void *context, void *part, uint32_t from, uint32_t to)
{
	const struct assignment *assignment = context;
	const struct store *store = assignment->loader->store;

	(void)part;
	if (!assignment->inherits[from / store->trace->grain])
		return 0;
	for (uint32_t i = from; i < to; i++) {
		struct span *span = &store->spans.items[i];

		inherited_prefetch(&assignment->steps, i, to);
		if (span->inherits_step)
			span->step = inherited_of(&assignment->steps, span_outer(span));
	}
	return 0;
}

int loader_assign_steps(struct loader *loader)
{
	const struct store *store = loader->store;
	const struct trace *trace = store->trace;
	struct assignment assignment = { .loader = loader };

	if (trace->file_step != NO_NUMBER && !loader->selection->marker.pattern)
		return assign_file_step(loader);
	if (loader_list_steps(loader) < 0)
		return -1;
	if (!store->steps.count || store->index->ignores_steps)
		return 0;

	bool failed = !(assignment.inherits =
				bulk_new(loader->bulk, store->spans.count / trace->grain + 1,
					 sizeof(*assignment.inherits))) ||
		      inherited_init(&assignment.steps, store, step_unless_inherited, NULL) < 0 ||
		      store_sweep(store, (struct sweep){ .context = &assignment,
							 .work = find_own_steps }) < 0 ||
		      sweep_run(&(struct sweep){ .context = &assignment,
						 .count = store->spans.count,
						 .step = trace->grain,
						 .work = inherit_steps },
				trace->threads, trace->error) < 0;

	inherited_release(&assignment.steps);
	bulk_free(assignment.inherits);
	return -failed;
}
