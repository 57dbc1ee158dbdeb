/* From a store's calls to rows of totals. One sweep credits device work to calls, and a second sums
 * those. */
#include "analysis/ops/op_totals.h"

#define NO_ROW UINT32_MAX

struct credit {
	uint32_t call;
	picos time;
};

/* Of the span at the same place in its section. */
struct tally {
	uint32_t row;
	bool is_covered;  /* it has a row, or lies within a span that has */
	bool is_enclosed; /* by a span of the chosen kinds */
};

/* What one section gives. */
struct part {
	struct op_overall overall;
	/* In the first sweep. */
	ARRAY(struct credit) credits;
	struct allocations allocations;
	/* In the second. */
	struct groups rows;
	ARRAY(struct call) calls;
	ARRAY(struct tally) tallies;
};

struct scan {
	struct op_totals *totals;
	const struct store *store;
	unsigned kinds;
	struct keying keying;
	struct inherited creditors;
	struct cover frames; /* where Python frames are rows */
	/* By span: the device time that it is credited with; with its children's once they have
	 * been added. */
	wide_picos *device_times;
	struct allocations allocations;
	struct groups rows; /* with raw keys */
};

void op_totals_add_needs(const struct op_totals *totals, const struct trace *trace,
			 struct needs *needs)
{
	const struct selection *selection = &trace->session->selection;
	unsigned calls = KINDS_HOST & ~KIND_BIT(KIND_LAUNCH);

	calls_add_needs(needs, selection);
	needs->stored_kinds |= KIND_BIT(KIND_INSTANT);
	needs_add_facts(needs, KIND_BIT(KIND_INSTANT), FACTS_MEMORY);
	needs_add_facts(needs, calls, FACT(FLOPS));
	grouping_add_needs(totals->grouping, trace,
			   KINDS_HOST | KIND_BIT(KIND_KERNEL) | needs->stored_kinds, needs);
}

static bool credit_work(const struct scan *scan, struct part *part, uint32_t index)
{
	const struct store *store = scan->store;
	const struct span *work = &store->spans.items[index];
	struct credit credit = { creditor_of(&scan->creditors, store, index),
				 span_cost(store, work) };

	if (credit.call != NO_SPAN && !bulk_push(store->trace->bulk, &part->credits, credit))
		return false;
	if (credit.call == NO_SPAN && work->selected) {
		part->overall.uncredited_time += credit.time;
		part->overall.uncredited_count += span_count(store->facts.items, work);
	}
	if (work->cause == NO_SPAN || !scan->frames.intervals.count)
		return true;

	/* Python frames nest apart from ops, so where they are rows they get the work too. */
	const struct span *launch = &store->spans.items[work->cause];

	credit.call = cover_find(&scan->frames, launch->track, launch->start, 0);
	return credit.call == NO_SPAN || bulk_push(store->trace->bulk, &part->credits, credit);
}

static int find_credits(void *context, void *memory, uint32_t from, uint32_t to)
{
	const struct scan *scan = context;
	const struct store *store = scan->store;
	const struct selection *selection = &store->trace->session->selection;
	struct part *part = memory;

	if (!store_section_has(store, from, KINDS_DEVICE | KIND_BIT(KIND_INSTANT)))
		return 0;
	for (uint32_t i = from; i < to; i++) {
		const struct span *span = &store->spans.items[i];

		inherited_prefetch(&scan->creditors, i, to);
		if (span_is_device_work(span) &&
		    selection_accepts_device(selection, span->kind, span->device) &&
		    !credit_work(scan, part, i))
			return -1;
		if (span->kind == KIND_INSTANT && store_has(store, span, FACTS_MEMORY) &&
		    span_is_timed(span) &&
		    !bulk_push(store->trace->bulk, &part->allocations.events,
			       allocation_of(store, span)))
			return -1;
	}
	return 0;
}

static int commit_part(void *context, void *memory)
{
	struct scan *scan = context;
	struct trace *trace = scan->store->trace;
	struct part *part = memory;

	for (size_t i = 0; i < part->credits.count; i++)
		scan->device_times[part->credits.items[i].call] += part->credits.items[i].time;
	op_overall_merge(&scan->totals->overall, &part->overall);

	bool failed =
		!bulk_append(trace->bulk, &scan->allocations.events, &part->allocations.events) ||
		groups_merge(&scan->rows, &part->rows, NULL, NULL, trace->error) < 0;

	part->overall = (struct op_overall){ 0 };
	part->credits.count = part->allocations.events.count = 0;
	groups_clear(&part->rows);
	return -failed;
}

static void release_part(void *memory)
{
	struct part *part = memory;

	bulk_release(&part->credits);
	allocations_release(&part->allocations);
	groups_release(&part->rows);
	bulk_release(&part->calls);
	bulk_release(&part->tallies);
}

/* It gives each span its row, and the row the span's own figures. */
static int add_own_figures(const struct scan *scan, struct part *part, uint32_t from, uint32_t to)
{
	const struct store *store = scan->store;
	const struct span *spans = store->spans.items;
	int64_t key[GROUP_KEYS_MAX];

	for (uint32_t i = from; i < to; i++) {
		const struct span *span = &spans[i];
		const struct call *call = &part->calls.items[i - from];
		struct tally *tally = &part->tallies.items[i - from];

		*tally = (struct tally){ .row = NO_ROW };
		if (!span_is_call(span))
			continue;
		if (span->parent != NO_SPAN) {
			const struct tally *parent = &part->tallies.items[span->parent - from];

			*tally = (struct tally){
				call->is_folded ? parent->row : NO_ROW, parent->is_covered,
				scan->totals->top_level &&
					(parent->is_enclosed ||
					 call_has_kind(&spans[span->parent], scan->kinds))
			};
		}
		if (call->is_counted && !call->is_folded && !tally->is_enclosed) {
			tally->is_covered = true;
			keying_read(&scan->keying, store->facts.items, span, key);
			if (groups_row(&part->rows, key, &tally->row, store->trace->error) < 0)
				return -1;
		}
		if (tally->is_covered) {
			part->overall.covered.host += call->self;
			part->overall.covered.device += scan->device_times[i];
		}
		if (tally->row != NO_ROW) {
			struct op_sums *sums = groups_figures(&part->rows, tally->row);

			sums->self.host += call->self;
			sums->self.device += scan->device_times[i];
		}
	}
	return 0;
}

/* A span's own bytes are its total less its children's totals. `own` and `parent` may be NULL. */
static void add_memory(const struct scan *scan, const struct span *span, struct op_sums *own,
		       struct op_sums *parent)
{
	struct net_bytes bytes = allocations_between(
		&scan->allocations, span_rank(scan->store, span), span->start, span_end(span));

	if (own)
		figures_merge(&op_row_type, own,
			      &(struct op_sums){ .self_bytes = bytes, .total_bytes = bytes });
	if (parent) {
		parent->self_bytes.host -= bytes.host;
		parent->self_bytes.device -= bytes.device;
	}
}

static struct op_sums *sums_of(const struct part *part, uint32_t place)
{
	uint32_t row = part->tallies.items[place].row;

	return row == NO_ROW ? NULL : groups_figures(&part->rows, row);
}

/* Backwards, so that children come before their parents. */
static void add_totals(const struct scan *scan, const struct part *part, uint32_t from, uint32_t to)
{
	const struct store *store = scan->store;

	for (uint32_t i = to; i-- > from;) {
		const struct span *span = &store->spans.items[i];

		if (!span_is_call(span))
			continue;

		struct op_sums *sums = sums_of(part, i - from);

		if (span->parent != NO_SPAN)
			scan->device_times[span->parent] += scan->device_times[i];
		if (part->calls.items[i - from].is_folded)
			continue;
		if (scan->allocations.events.count && span_is_timed(span))
			add_memory(scan, span, sums,
				   span->parent == NO_SPAN ? NULL
							   : sums_of(part, span->parent - from));
		if (!sums)
			continue;
		sums->count += span_count(store->facts.items, span);
		sums->total.host += span->duration;
		sums->total.device += scan->device_times[i];
		if (store_has(store, span, FACT(FLOPS))) {
			sums->flops_count++;
			sums->flops += store_fact(store, span, FACT_FLOPS);
		}
	}
}

static int add_calls(void *context, void *memory, uint32_t from, uint32_t to)
{
	const struct scan *scan = context;
	struct bulk bulk = scan->store->trace->bulk;
	struct part *part = memory;

	part->rows.type = op_row_type;
	part->rows.key_count = scan->keying.grouping->count;
	if (!bulk_reserve(bulk, &part->calls, to - from) ||
	    !bulk_reserve(bulk, &part->tallies, to - from) ||
	    calls_measure(scan->store, from, to, part->calls.items) < 0 ||
	    add_own_figures(scan, part, from, to) < 0)
		return -1;
	add_totals(scan, part, from, to);
	return 0;
}

static int scan_store(struct scan *scan)
{
	const struct store *store = scan->store;
	struct sweep sweep = { .context = scan,
			       .work = find_credits,
			       .part_size = sizeof(struct part),
			       .commit = commit_part,
			       .release = release_part };

	if (keying_init(&scan->keying, scan->totals->grouping, store->trace, store) < 0 ||
	    creditors_init(&scan->creditors, store) < 0 ||
	    store_cover(store, scan->kinds & KIND_BIT(KIND_PYTHON), &scan->frames) < 0 ||
	    !(scan->device_times = store_new_array(store, sizeof(*scan->device_times))) ||
	    store_sweep(store, sweep) < 0 ||
	    allocations_seal(&scan->allocations, store->trace->bulk) < 0)
		return -1;
	sweep.work = add_calls;
	if (store_sweep(store, sweep) < 0)
		return -1;
	scan->totals->overall.allocation_count += scan->allocations.events.count;
	scan->totals->overall.kinds_seen |= store->trace->kinds_seen;
	return keying_fold(&scan->keying, &scan->rows, &scan->totals->rows);
}

int op_totals_add(struct op_totals *totals, const struct store *store)
{
	struct scan scan = { .totals = totals,
			     .store = store,
			     .kinds = store->trace->session->selection.kinds,
			     .rows = grouping_groups(totals->grouping, op_row_type) };
	int status = scan_store(&scan);

	keying_release(&scan.keying);
	inherited_release(&scan.creditors);
	cover_release(&scan.frames);
	bulk_free(scan.device_times);
	allocations_release(&scan.allocations);
	groups_release(&scan.rows);
	return status;
}
