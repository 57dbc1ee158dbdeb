/* Finding what caused each span of a store. No ids can make a cycle; see enum layer. */
#include "base/order.h"
#include "base/sort.h"
#include "spans/launches.h"
#include "spans/store_loader.h"

static inline bool precedes(const void *left, const void *right, const void *context)
{
	const struct span *spans = context;
	const struct label *a = left;
	const struct label *b = right;
	int order = label_compare_ids(a, b);

	if (!order)
		order = ORDER(spans[a->span].start, spans[b->span].start);
	return order ? order < 0 : a->span < b->span;
}

int labels_sort(const struct loader *loader, struct labels *labels)
{
	return sort_array(loader->bulk, labels, precedes, loader->store->spans.items);
}

static bool has_lower_id(const void *a, const void *b, const void *context)
{
	(void)context;
	return label_compare_ids(a, b) < 0;
}

size_t labels_find(const struct labels *labels, const struct label *wanted)
{
	return sorted_place(
		(struct sorting){ .item_size = sizeof(*wanted), .precedes = has_lower_id },
		labels->items, labels->count, wanted);
}

/* How many causes precede an effect. Ids come nearly in order, so it looks first just past `hint`.
 */
static size_t count_before(const struct span *spans, const struct labels *causes,
			   const struct label *effect, size_t hint)
{
	enum {
		NEAR = 8
	};
	const struct label *items = causes->items;

	if (!hint || precedes(&items[hint - 1], effect, spans))
		for (size_t at = hint; at <= hint + NEAR; at++)
			if (at == causes->count || !precedes(&items[at], effect, spans))
				return at;
	return sorted_place((struct sorting){ .item_size = sizeof(*items),
					      .precedes = precedes,
					      .context = spans },
			    items, causes->count, effect);
}

/*
 * Ids can be used again, so this is the latest cause before the effect. Only off the host may it
 * seem to come later, since there the clock is another.
 */
static uint32_t find_cause(const struct span *spans, const struct labels *causes,
			   const struct label *effect, size_t before)
{
	if (before && !label_compare_ids(&causes->items[before - 1], effect))
		return causes->items[before - 1].span;
	if (before < causes->count && !label_compare_ids(&causes->items[before], effect) &&
	    span_layer(&spans[effect->span]) != LAYER_HOST)
		return causes->items[before].span;
	return NO_SPAN;
}

/* A link to such a span would only skip the parents between the two. */
static bool is_enclosed(const struct span *span, const struct span *outer)
{
	return span->parent != NO_SPAN && span->track == outer->track &&
	       span_layer(span) == LAYER_HOST &&
	       nests_in(span->start, span_end(span), span_end(outer));
}

/* See launch_is_nested_call(). Such calls nest only a few deep. */
static uint32_t launch_around(const struct span *spans, uint32_t call)
{
	uint32_t outer = call;

	for (int depth = 0;
	     depth < 8 && spans[outer].kind == KIND_OTHER && spans[outer].parent != NO_SPAN;
	     depth++)
		outer = spans[outer].parent;
	return spans[outer].kind == KIND_LAUNCH ? outer : call;
}

struct linking {

	struct span *spans;
	const struct labels *causes;
	const struct labels *effects;
	atomic_bool has_orphans;
};

static int link_range(void *context, void *part, uint32_t from, uint32_t to)
{
	struct linking *linking = context;
	size_t before = 0;

	(void)part;
	for (uint32_t i = from; i < to; i++) {
		const struct label *effect = &linking->effects->items[i];
		struct span *span = &linking->spans[effect->span];

		if (i + SPANS_AHEAD < to && before + SPANS_AHEAD < linking->causes->count) {
			__builtin_prefetch(&linking->spans[effect[SPANS_AHEAD].span]);
			__builtin_prefetch(
				&linking->spans[linking->causes->items[before + SPANS_AHEAD].span]);
		}
		before = count_before(linking->spans, linking->causes, effect, before);

		uint32_t cause = find_cause(linking->spans, linking->causes, effect, before);

		if (cause == NO_SPAN)
			atomic_store_explicit(&linking->has_orphans, true, memory_order_relaxed);
		else if (span->cause == NO_SPAN && !is_enclosed(span, &linking->spans[cause]))
			span->cause = launch_around(linking->spans, cause);
	}
	return 0;
}

/* 1 if some effect has no cause, 0 or -1. With several `threads`, no two effects may share a span.
 */
static int link_labels(const struct loader *loader, struct labels *causes,
		       const struct labels *effects, unsigned threads)
{
	struct linking linking = { loader->store->spans.items, causes, effects, false };
	struct sweep sweep = { .context = &linking,
			       .count = effects->count,
			       .step = loader->store->trace->grain,
			       .work = link_range };

	if (labels_sort(loader, causes) < 0 || sweep_run(&sweep, threads, loader->error) < 0)
		return -1;
	return linking.has_orphans;
}

static struct labels *only_on_host(const struct store *store, struct labels *causes)
{
	size_t kept = 0;

	for (size_t i = 0; i < causes->count; i++)
		if (span_layer(&store->spans.items[causes->items[i].span]) == LAYER_HOST)
			causes->items[kept++] = causes->items[i];
	causes->count = kept;
	return causes;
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

		if (!first || label_compare_ids(first, run) ||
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

		if (!bulk_push(store->trace->bulk, list, run))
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
		has_room = pick_runs(store, &loader->labels[LABEL_RUN], match, &calls, &work) &&
			   link_labels(loader, &calls, &work, store->trace->threads) >= 0;
	}
	if (has_room && calls.count)
		link_host_runs(store, &calls);
	bulk_release(&calls);
	bulk_release(&work);
	return has_room ? 0 : -1;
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
		    cover_add(programs, interval, loader->bulk) < 0)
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
		      cover_seal(&programs, loader->bulk) < 0;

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

static void warn_of_no_launch(struct loader *loader)
{
	struct store *store = loader->store;
	const struct labels *launches = &loader->labels[LABEL_LAUNCH];

	for (size_t i = 0; i < loader->labels[LABEL_LAUNCHED].count; i++) {
		const struct label *work = &loader->labels[LABEL_LAUNCHED].items[i];
		const struct span *span = &store->spans.items[work->span];

		if (span->cause != NO_SPAN || !span->on_device ||
		    !(KIND_BIT(span->kind) & KINDS_DEVICE))
			continue;

		size_t before = labels_find(launches, work);

		if (!launches->count || (before && launches->items[before - 1].rank == work->rank &&
					 launches->items[before - 1].type == work->type))
			trace_note(store->trace, &cause_no_launch, NO_OFFSET, TEXT(""));
	}
}

int loader_link(struct loader *loader)
{
	struct store *store = loader->store;
	struct labels *labels = loader->labels;
	unsigned threads = store->trace->threads;

	if (link_labels(loader, only_on_host(store, &labels[LABEL_ARROW_TAIL]),
			&labels[LABEL_ARROW_HEAD], 1) < 0)
		return -1;

	int has_orphans =
		link_labels(loader, &labels[LABEL_LAUNCH], &labels[LABEL_LAUNCHED], threads);

	if (has_orphans < 0 || link_labels(loader, only_on_host(store, &labels[LABEL_PRODUCER]),
					   &labels[LABEL_CONSUMER], threads) < 0)
		return -1;
	if (has_orphans && store->index->warns_of_no_launch)
		warn_of_no_launch(loader);
	return link_runs(loader) < 0 ? -1 : link_programs(loader);
}
