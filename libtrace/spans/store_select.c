/* The session's selection, applied to the spans of a store. */
#include "spans/store_loader.h"
#include "trace/session.h"

enum verdict {
	UNJUDGED,
	ACCEPTED,
	REJECTED,
};

static bool accepts_step(const struct store *store, uint32_t step)
{
	const struct selection *selection = &store->trace->session->selection;

	return step == NO_STEP ? !selection->has_steps
			       : selection_accepts_step(selection, store->steps.items[step].number);
}

static bool is_covered(const struct store *store, uint32_t track, wide_picos start, picos duration)
{
	return cover_find(&store->index->within, track, start, duration) != NOT_COVERED;
}

static int cover_named(const struct loader *loader, struct cover *cover)
{
	for (size_t i = 0; i < loader->named_spans.count; i++)
		if (cover_add(cover, loader->named_spans.items[i].interval, loader->error) < 0)
			return -1;
	return cover_seal(cover, loader->error);
}

static int cover_within(struct loader *loader)
{
	struct cover named = { 0 };
	bool failed = cover_named(loader, &named) < 0 || loader_follow_autograd(loader, &named) < 0;

	cover_release(&named);
	return failed ? -1 : cover_named(loader, &loader->store->index->within);
}

/* So far `in_scope` marks the spans that --within names. This adds all that is inside them. */
static int spread_within(struct loader *loader)
{
	struct store *store = loader->store;
	uint32_t *inside = calloc(store->spans.count + 1, sizeof(*inside));

	if (!inside)
		return fail_memory(loader->error);

	/* Where starts are coarse, only the parents can be trusted. */
	bool has_exact_times = !loader->fine_times.count;
	int status = cover_within(loader);

	for (size_t i = 0; i < store->spans.count && !status; i++) {
		const struct span *span = &store->spans.items[i];

		if (!span->in_scope &&
		    !(has_exact_times && span_is_timed(span) && !span->on_device &&
		      is_covered(store, span->track, span->start, span->duration)))
			inside[i] = NO_SPAN;
	}
	if (!status)
		status = store_inherit(store, inside);
	for (size_t i = 0; i < store->spans.count; i++)
		store->spans.items[i].in_scope = inside[i] != NO_SPAN;
	free(inside);
	return status;
}

/* 1, 0 or -1. Each name is matched once. */
static int accepts_name(struct loader *loader, const struct span *span, uint8_t *verdicts)
{
	if (verdicts[span->name] == UNJUDGED) {
		int accepted = selection_accepts_name(
			loader->selection, store_name(loader->store, span), loader->error);

		if (accepted < 0)
			return -1;
		verdicts[span->name] = accepted ? ACCEPTED : REJECTED;
	}
	return verdicts[span->name] == ACCEPTED;
}

int loader_select(struct loader *loader)
{
	const struct selection *selection = loader->selection;
	struct store *store = loader->store;
	int accepted = 0;

	if (selection->within && spread_within(loader) < 0)
		return -1;

	uint8_t *verdicts = calloc(names_count(&store->names) + 1, 1);

	if (!verdicts)
		return fail_memory(loader->error);
	for (size_t i = 0; i < store->spans.count && accepted >= 0; i++) {
		struct span *span = &store->spans.items[i];

		accepted = accepts_name(loader, span, verdicts);
		span->in_scope =
			(span->in_scope || !selection->within) && accepts_step(store, span->step);
		span->selected = accepted > 0 && span->in_scope &&
				 selection_accepts_device(selection, span->kind, span->device) &&
				 selection_accepts_time(selection, span->start - store->earliest,
							span->duration, span_is_timed(span));
	}
	free(verdicts);
	return accepted < 0 ? -1 : 0;
}

bool store_in_scope(const struct store *store, const struct event *event)
{
	uint32_t index = store_locate(store, event);
	const struct span *span = index != NO_SPAN ? &store->spans.items[index] : NULL;

	if (span && event->phase == 'X')
		return span->in_scope;
	if (!accepts_step(store, store_step_of(store, event)))
		return false;
	return !store->trace->session->selection.within || (span && span->in_scope) ||
	       (!(event->flags & EVENT_UNTIMED) &&
		is_covered(store, event->track->index, event->start, event->duration));
}
