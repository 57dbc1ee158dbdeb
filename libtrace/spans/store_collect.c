/* The store's one pass. */
#include <stdlib.h>

#include "spans/audit/audit.h"
#include "spans/autograd.h"
#include "spans/store_loader.h"

#define SPANS_LIMIT 4000000000U
#define KINDS_SPANS                                                                                \
	(KINDS_EVENTS & ~(KIND_BIT(KIND_COUNTER) | KIND_BIT(KIND_INSTANT) | KIND_BIT(KIND_FLOW)))
#define FACTS_XLA_LINKS                                                                            \
	(FACT(GROUP) | FACT(PRODUCER) | FACT(PRODUCER_TYPE) | FACT(CONSUMER) |                     \
	 FACT(CONSUMER_TYPE) | FACT(RUN) | FACT(RUN_DEVICE))

struct collector {
	struct store *store;
	const struct rows_sink *also;
	bool is_out_of_order;
};

static void add_own_needs(struct needs *needs, const struct selection *selection)
{
	unsigned calls = KINDS_HOST | KIND_BIT(KIND_PYTHON);

	needs->links = needs->numbers_names = true;
	needs->stored_kinds |= KINDS_HOST | KINDS_DEVICE;
	needs->finds_earliest |= selection->has_window;
	needs_add_facts(needs, KINDS_SPANS & ~KIND_BIT(KIND_PYTHON), FACTS_XLA_LINKS | FACT(STEP));
	needs_add_facts(needs, KINDS_HOST | KIND_BIT(KIND_KERNEL), FACTS_FINE);
	needs_add_facts(needs, KINDS_EVENTS & ~calls, FACT(DEVICE));
	needs_add_facts(needs, (KINDS_SPANS & ~calls) | KIND_BIT(KIND_LAUNCH), FACT(CORRELATION));
	needs_add_facts(needs, KIND_BIT(KIND_FLOW), FACTS_ARROW);
	if (selection->marker.pattern)
		needs->stored_kinds |= KIND_BIT(KIND_PYTHON) | KIND_BIT(KIND_DERIVED);
	if (selection->within) {
		needs->stored_kinds |= KIND_BIT(KIND_PYTHON) | KIND_BIT(KIND_OTHER);
		needs_add_facts(needs, KINDS_DEVICE, FACT(SCOPE));
		autograd_add_needs(needs);
	}
	needs->audits |= needs->stored_kinds & KIND_BIT(KIND_PYTHON) ? AUDIT_ALL : AUDIT_DEVICE;
}

static int add_rows(void *context, const struct rows *rows)
{
	struct collector *collector = context;
	struct store *store = collector->store;
	struct bulk bulk = store->trace->bulk;
	/* The first word of the rows' facts, like the store's, is for spans that have none. */
	uint32_t shift = (uint32_t)store->facts.count - 1;

	if (store->spans.count + rows->count > SPANS_LIMIT ||
	    store->facts.count + rows->fact_words > SPANS_LIMIT)
		return fail(bulk.error, "more than %u spans or facts, which is the limit",
			    SPANS_LIMIT);
	if (!bulk_reserve(bulk, &store->spans, store->spans.count + rows->count + 1) ||
	    !bulk_reserve(bulk, &store->facts, store->facts.count + rows->fact_words))
		return -1;
	memcpy(store->facts.items + store->facts.count, rows->facts + 1,
	       (rows->fact_words - 1) * sizeof(*rows->facts));
	store->facts.count += rows->fact_words - 1;

	struct span *to = store->spans.items + store->spans.count;

	for (size_t i = 0; i < rows->count; i++) {
		*to = rows->spans[i];
		to->facts += to->facts ? shift : 0;
		if (rows->spans[i].is_whole_graph)
			to->kind = KIND_KERNEL;
		to += rows->spans[i].is_for_store;
	}
	/* Within the rows, their thread has looked. */
	if (store->spans.count && to > store->spans.items + store->spans.count)
		collector->is_out_of_order |=
			store_precedes(store, &store->spans.items[store->spans.count],
				       &store->spans.items[store->spans.count - 1]);
	collector->is_out_of_order |= !rows->is_in_order;
	store->spans.count = (size_t)(to - store->spans.items);
	return collector->also && collector->also->add
		       ? collector->also->add(collector->also->context, rows)
		       : 0;
}

static int pass_header(void *context, const struct process *process, const struct arg *arg)
{
	const struct rows_sink *also = ((struct collector *)context)->also;

	return also->header(also->context, process, arg);
}

/* Applies what the audit has only now found, and shows the true starts to `earliest`. */
static void amend_times(struct store *store, struct earliest *earliest)
{
	for (size_t i = 0; i < store->spans.count; i++) {
		struct span *span = &store->spans.items[i];
		struct event event = { .start = span->start,
				       .duration = span->duration,
				       .kind = span->kind,
				       .phase = span->is_point ? 'i' : 'X',
				       .track = store->trace->tracks.items[span->track],
				       .offset = span->offset };

		if (!(span->flags & EVENT_RETIMED))
			amendments_apply(&store->trace->amendments, &event);
		span->start = event.start;
		span->duration = event.duration;
		if (span_is_timed(span))
			earliest_see(earliest, span->start);
	}
}

int store_collect(struct store *store, struct trace *trace, const struct needs *needs,
		  const struct rows_sink *also)
{
	struct collector collector = { store, also, false };
	struct rows_sink sink = { .context = &collector,
				  .add = add_rows,
				  .header = also && also->header ? pass_header : NULL };
	struct needs all = *needs;

	*store = (struct store){ .trace = trace, .index = calloc(1, sizeof(*store->index)) };
	if (!store->index)
		return fail_memory(trace->error);
	add_own_needs(&all, &trace->session->selection);

	int has_false_times =
		bulk_push(trace->bulk, &store->facts, 0) ? rows_scan(trace, &all, &sink) : -1;

	if (has_false_times > 0) {
		sink.earliest = sink.earliest_unmoved;
		amend_times(store, &sink.earliest);
	}
	store->earliest = earliest_time(&sink.earliest);
	store->index->doubts_zero = earliest_doubts_zero(&sink.earliest);
	store->index->warns_of_no_launch = needs->warns_of_no_launch;
	store->index->ignores_steps = needs->ignores_steps && !trace->session->selection.has_steps;
	store->index->is_in_order = !collector.is_out_of_order && !has_false_times;
	return has_false_times;
}
