/* Finding what caused each span of a store. No ids can make a cycle; see enum layer. */
#include "base/order.h"
#include "spans/launches.h"
#include "spans/store_loader.h"

static int compare_ids(const struct label *a, const struct label *b)
{
	if (a->rank != b->rank)
		return ORDER(a->rank, b->rank);
	return a->type != b->type ? ORDER(a->type, b->type) : ORDER(a->id, b->id);
}

/* By id, then in an order of time that puts parents before their children. */
static int compare_labels(const void *left, const void *right, void *store)
{
	const struct span *spans = ((const struct store *)store)->spans.items;
	const struct label *a = left;
	const struct label *b = right;
	int order = compare_ids(a, b);

	if (!order)
		order = ORDER(spans[a->span].start, spans[b->span].start);
	return order ? order : ORDER(a->span, b->span);
}

static void sort_causes(struct store *store, struct labels *causes)
{
	size_t kept = 0;

	for (size_t i = 0; i < causes->count; i++)
		if (span_layer(&store->spans.items[causes->items[i].span]) == LAYER_HOST)
			causes->items[kept++] = causes->items[i];
	causes->count = kept;
	if (kept)
		qsort_r(causes->items, kept, sizeof(struct label), compare_labels, store);
}

static size_t count_before(struct store *store, const struct labels *causes,
			   const struct label *effect)
{
	size_t low = 0;
	size_t high = causes->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_labels(&causes->items[middle], effect, store) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/*
 * Ids can be used again, so this is the latest cause before the effect. Only off the host may it
 * seem to come later, since there the clock is another.
 */
static uint32_t find_cause(struct store *store, const struct labels *causes,
			   const struct label *effect)
{
	size_t low = count_before(store, causes, effect);

	if (low && !compare_ids(&causes->items[low - 1], effect))
		return causes->items[low - 1].span;
	if (low < causes->count && !compare_ids(&causes->items[low], effect) &&
	    span_layer(&store->spans.items[effect->span]) != LAYER_HOST)
		return causes->items[low].span;
	return NO_SPAN;
}

/* A link to such a span would only skip the parents between the two. */
static bool is_enclosed(const struct span *span, const struct span *outer)
{
	return span->parent != NO_SPAN && span->track == outer->track &&
	       span_layer(span) == LAYER_HOST &&
	       nests_in(span->start, span_end(span), span_end(outer));
}

static void link_labels(struct store *store, struct labels *causes, const struct labels *effects)
{
	sort_causes(store, causes);
	for (size_t i = 0; i < effects->count; i++) {
		struct span *span = &store->spans.items[effects->items[i].span];
		uint32_t cause = find_cause(store, causes, &effects->items[i]);

		if (span->cause == NO_SPAN && cause != NO_SPAN &&
		    !is_enclosed(span, &store->spans.items[cause]))
			span->cause = cause;
	}
}

/*
 * A CPU's kernels follow the first span of their run: the call that began it, or where the trace
 * gives that no id, the first kernel.
 */
static void link_host_runs(struct store *store, struct labels *runs)
{
	struct span *spans = store->spans.items;
	const struct label *first = NULL;

	for (const struct label *run = runs->items; run < runs->items + runs->count; run++) {
		struct span *span = &spans[run->span];
		bool is_kernel = span->kind == KIND_KERNEL;

		if (!first || compare_ids(first, run) ||
		    (!is_kernel && span->name == spans[first->span].name))
			first = run;
		else if (is_kernel && span->cause == NO_SPAN &&
			 (span->parent == NO_SPAN || spans[span->parent].kind != KIND_KERNEL) &&
			 !is_enclosed(span, &spans[first->span]))
			span->cause = first->span;
	}
}

/* The order in which a TPU's run takes a call with its id. */
enum run_match {
	CALL_FOR_ALL_DEVICES,
	CALL_FOR_ITS_DEVICE,
	ANY_CALL,
	RUN_MATCHES,
};

static bool pick_runs(const struct store *store, const struct labels *runs, enum run_match match,
		      struct labels *calls, struct labels *work)
{
	calls->count = work->count = 0;
	for (size_t i = 0; i < runs->count; i++) {
		struct label run = runs->items[i];
		const struct span *span = &store->spans.items[run.span];
		bool is_call = span_layer(span) == LAYER_HOST;

		if (is_call && match != ANY_CALL &&
		    (span->kind == KIND_KERNEL ||
		     (match == CALL_FOR_ALL_DEVICES && run.type != NO_NUMBER)))
			continue;
		run.type = match != CALL_FOR_ITS_DEVICE ? 0 : is_call ? run.type : span->device;
		struct labels *list = is_call ? calls : work;

		if (!array_push(list, run))
			return false;
	}
	return true;
}

/* JAX's own JSON has no flow ids, and on a CPU no trace has them for kernels. */
static int link_runs(struct loader *loader)
{
	struct store *store = loader->store;
	struct labels calls = { 0 };
	struct labels work = { 0 };
	bool has_room = true;

	for (enum run_match match = 0; match < RUN_MATCHES && has_room; match++) {
		has_room = pick_runs(store, &loader->labels[LABEL_RUN], match, &calls, &work);
		if (has_room)
			link_labels(store, &calls, &work);
	}
	if (has_room && calls.count)
		link_host_runs(store, &calls);
	array_release(&calls);
	array_release(&work);
	return has_room ? 0 : fail_memory(loader->error);
}

static int cover_programs(struct loader *loader, enum label_kind kind, struct cover *programs)
{
	const struct store *store = loader->store;

	for (size_t i = 0; i < loader->labels[kind].count; i++) {
		uint32_t index = loader->labels[kind].items[i].span;
		const struct span *span = &store->spans.items[index];
		struct interval interval = { span->start, span->duration,
					     store_track(store, span)->process->index, index };

		if (span->kind == KIND_DERIVED && span_is_timed(span) &&
		    cover_add(programs, interval, loader->error) < 0)
			return -1;
	}
	return 0;
}

/* A TPU op has no id, but the run of its program, on another line of the device, has. */
static int link_programs(struct loader *loader)
{
	struct store *store = loader->store;
	struct cover programs = { 0 };
	bool failed = cover_programs(loader, LABEL_CONSUMER, &programs) < 0 ||
		      cover_programs(loader, LABEL_RUN, &programs) < 0 ||
		      cover_programs(loader, LABEL_GROUP, &programs) < 0 ||
		      cover_seal(&programs, loader->error) < 0;

	for (size_t i = 0; i < store->spans.count && programs.intervals.count && !failed; i++) {
		struct span *span = &store->spans.items[i];

		if (span_layer(span) == LAYER_DEVICE && (span->flags & EVENT_NESTS) &&
		    span_is_timed(span) && span_outer(span) == NO_SPAN)
			span->cause =
				cover_find(&programs, store_track(store, span)->process->index,
					   span->start, 0);
	}
	cover_release(&programs);
	return failed ? -1 : 0;
}

static int label_arrows(struct loader *loader)
{
	struct store *store = loader->store;
	struct cover spans = { 0 };
	int status = loader->arrow_ends.count
			     ? store_cover(store, KINDS_HOST | KINDS_DEVICE, &spans)
			     : 0;

	for (size_t i = 0; i < loader->arrow_ends.count && !status; i++) {
		const struct arrow_end *end = &loader->arrow_ends.items[i];
		struct labels *labels =
			&loader->labels[end->is_tail ? LABEL_ARROW_TAIL : LABEL_ARROW_HEAD];
		struct label label = { end->id, 0, cover_find(&spans, end->track, end->time, 0),
				       store_rank_place(store,
							store->trace->tracks.items[end->track]) };

		if (label.span != NO_SPAN && !array_push(labels, label))
			status = fail_memory(loader->error);
	}
	cover_release(&spans);
	return status;
}

static void warn_of_no_launch(struct loader *loader)
{
	struct store *store = loader->store;
	const struct labels *launches = &loader->labels[LABEL_LAUNCH];

	for (size_t i = 0; i < loader->labels[LABEL_LAUNCHED].count; i++) {
		const struct label *work = &loader->labels[LABEL_LAUNCHED].items[i];
		const struct span *span = &store->spans.items[work->span];

		if (span->cause != NO_SPAN || !span->launched ||
		    !(KIND_BIT(span->kind) & KINDS_DEVICE))
			continue;

		size_t before = count_before(store, launches, work);

		if (!launches->count || (before && launches->items[before - 1].rank == work->rank &&
					 launches->items[before - 1].type == work->type))
			trace_note(store->trace, &cause_no_launch, NO_OFFSET, TEXT(""));
	}
}

int loader_link(struct loader *loader)
{
	struct store *store = loader->store;
	struct labels *labels = loader->labels;

	for (size_t i = 0; i < labels[LABEL_LAUNCHED].count; i++) {
		struct span *span = &store->spans.items[labels[LABEL_LAUNCHED].items[i].span];

		span->launched = span->on_device;
	}
	if (label_arrows(loader) < 0)
		return -1;
	link_labels(store, &labels[LABEL_ARROW_TAIL], &labels[LABEL_ARROW_HEAD]);
	link_labels(store, &labels[LABEL_LAUNCH], &labels[LABEL_LAUNCHED]);
	link_labels(store, &labels[LABEL_PRODUCER], &labels[LABEL_CONSUMER]);
	if (loader->options.warns_of_no_launch)
		warn_of_no_launch(loader);
	return link_runs(loader) < 0 ? -1 : link_programs(loader);
}
