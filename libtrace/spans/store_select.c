/* The session's selection, applied to the spans of a store. */
#include "spans/autograd.h"
#include "spans/scopes.h"
#include "spans/store_loader.h"

#define KINDS_WITHIN (KINDS_HOST | KIND_BIT(KIND_PYTHON) | KIND_BIT(KIND_OTHER))
#define NO_TRACK UINT32_MAX

struct choice {
	struct loader *loader;
	struct verdicts names; /* by --name and --exclude */
	/* For --within. */
	struct verdicts named;
	struct verdicts scopes;
	struct cover by_track;   /* the spans that it names */
	struct cover by_process; /* the same */
	struct cover tasks;      /* by track: what autograd's threads do while one of those waits */
	struct inherited inside;
};

/* Whether --within names a span, or its name scope: 1, 0 or -1. */
static int is_named(const struct choice *choice, const struct span *span)
{
	int64_t scope = store_fact(choice->loader->store, span, FACT_SCOPE);

	if (scope != NO_NUMBER)
		return verdict_of(&choice->scopes, (uint32_t)scope);
	return span_is(span, KINDS_WITHIN) && !span->is_point
		       ? verdict_of(&choice->named, span->name)
		       : 0;
}

static int cover_named(struct choice *choice)
{
	const struct store *store = choice->loader->store;
	struct bulk bulk = choice->loader->bulk;

	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];
		struct interval interval = { span->start, span->duration, span->track, 0 };
		int named = is_named(choice, span);

		if (named < 0)
			return -1;
		if (!named || !span_is_timed(span) || !span_is(span, KINDS_WITHIN))
			continue;
		if (cover_add(&choice->by_track, interval, bulk) < 0)
			return -1;
		interval.group = span_process(store, i);
		if (cover_add(&choice->by_process, interval, bulk) < 0)
			return -1;
	}
	return cover_seal(&choice->by_track, bulk) < 0 ? -1 : cover_seal(&choice->by_process, bulk);
}

/*
 * On a GPU, backward() only waits, on the thread of the forward ops. A task with no forward op has
 * the caller of the one before it, or else any thread is taken.
 */
static int cover_tasks(struct choice *choice, const struct autograd *autograd)
{
	const struct store *store = choice->loader->store;
	uint32_t caller = NO_TRACK;

	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *task = &store->spans.items[i];

		if (i && task->track != task[-1].track)
			caller = NO_TRACK;
		if (!autograd_is_task(store, task) || !span_is_timed(task) ||
		    task->parent != NO_SPAN)
			continue;

		uint32_t forward = autograd_first_forward(autograd, task);

		if (forward != NO_SPAN)
			caller = store->spans.items[forward].track;

		uint32_t around = caller != NO_TRACK
					  ? cover_find(&choice->by_track, caller, task->start, 0)
					  : cover_find(&choice->by_process, span_process(store, i),
						       task->start, task->duration);

		if (around != NOT_COVERED && caller != task->track &&
		    cover_add(&choice->tasks,
			      (struct interval){ task->start, task->duration, task->track, 0 },
			      choice->loader->bulk) < 0)
			return -1;
	}
	return cover_seal(&choice->tasks, choice->loader->bulk);
}

static uint32_t if_it_is_inside(const void *context, const struct span *span, uint32_t index)
{
	const struct choice *choice = context;
	/* Where starts are coarse, only the parents can be trusted. */
	bool has_exact_times =
		span->is_point ||
		(!span->on_device && !(choice->loader->store->facts_found & FACTS_FINE));
	bool is_covered = has_exact_times && span_is_timed(span) &&
			  (cover_find(&choice->by_track, span->track, span->start,
				      span->duration) != NOT_COVERED ||
			   cover_find(&choice->tasks, span->track, span->start, span->duration) !=
				   NOT_COVERED);

	return is_covered || is_named(choice, span) ? index : INHERITS;
}

/* As it is recorded, or as the key `layer` shows it. */
static int judge_scope(const void *pattern, struct text scope, struct error *error)
{
	struct buffer layer = { 0 };
	int matches = pattern_match(pattern, scope, error);

	if (matches)
		return matches;
	scope_add_layer(&layer, scope);
	matches = layer.failed ? fail_memory(error)
			       : pattern_match(pattern, buffer_text(&layer), error);
	buffer_release(&layer);
	return matches;
}

static int prepare_within(struct choice *choice)
{
	const struct store *store = choice->loader->store;
	struct autograd autograd = { 0 };
	bool failed = verdicts_init(&choice->named, store, judge_by_pattern,
				    choice->loader->selection->within) < 0 ||
		      verdicts_init(&choice->scopes, store, judge_scope,
				    choice->loader->selection->within) < 0 ||
		      cover_named(choice) < 0 || autograd_init(&autograd, store) < 0 ||
		      cover_tasks(choice, &autograd) < 0 ||
		      inherited_init(&choice->inside, store, if_it_is_inside, choice) < 0;

	autograd_release(&autograd);
	return -failed;
}

static int judge_name(const void *selection, struct text name, struct error *error)
{
	return selection_accepts_name(selection, name, error);
}

static int select_section(void *context, void *part, uint32_t from, uint32_t to)
{
	const struct choice *choice = context;
	const struct selection *selection = choice->loader->selection;
	const struct store *store = choice->loader->store;
	bool takes_stand_ins = selection_takes_stand_ins(selection);

	(void)part;
	for (uint32_t i = from; i < to; i++) {
		struct span *span = &store->spans.items[i];
		bool is_kernel = (span->flags & EVENT_STAND_IN) && takes_stand_ins;
		int accepted = verdict_of(&choice->names,
					  is_kernel ? span_kernel_name(store->facts.items, span)
						    : span_recorded_name(store->facts.items, span));
		bool in_step = span->step == NO_STEP
				       ? !selection->has_steps
				       : selection_accepts_step(
						 selection, store->steps.items[span->step].number);

		if (accepted < 0)
			return -1;
		span->in_scope = in_step && (!selection->within ||
					     inherited_of(&choice->inside, i) != NO_SPAN);
		span->selected =
			accepted && span->in_scope &&
			selection_accepts_device(selection, is_kernel ? KIND_KERNEL : span->kind,
						 span_is(span, KINDS_HOST | KIND_BIT(KIND_PYTHON))
							 ? -1
							 : span->device) &&
			selection_accepts_time(selection, span->start - store->earliest,
					       span->duration, span_is_timed(span));
	}
	return 0;
}

int loader_select(struct loader *loader)
{
	struct choice choice = { .loader = loader };

	if (!selection_narrows(loader->selection))
		return 0;

	bool failed =
		(loader->selection->within && prepare_within(&choice) < 0) ||
		verdicts_init(&choice.names, loader->store, judge_name, loader->selection) < 0 ||
		store_sweep(loader->store,
			    (struct sweep){ .context = &choice, .work = select_section }) < 0;

	verdicts_release(&choice.names);
	verdicts_release(&choice.named);
	verdicts_release(&choice.scopes);
	cover_release(&choice.by_track);
	cover_release(&choice.by_process);
	cover_release(&choice.tasks);
	inherited_release(&choice.inside);
	return -failed;
}
