/* From one trace's tree of host spans to rows of totals. */
#include "analysis/ops/op_totals.h"
#include "analysis/ops/python_stacks.h"
#include "trace/session.h"

#define NO_ROW UINT32_MAX

/* For the span of the same number. */
struct tally {
	wide_picos device; /* its own at first; with its children's once they have been added */
	uint32_t row;
	bool is_covered;  /* it has a row, or lies within a span that has */
	bool is_enclosed; /* by a span of the chosen kinds */
};

/* A row's key, in this trace's own numbers. */
struct identity {
	uint32_t name;
	uint32_t host_name;
	uint32_t kind;
	uint32_t shape;
	uint32_t stack;
	uint32_t process;
	uint32_t step;
};

struct scan {
	struct op_totals *totals;
	struct trace *trace;
	struct op_tree ops;
	struct python_stacks python;
	struct tally *tallies;
	struct names identities;
	ARRAY(uint32_t) identity_rows;
	struct buffer name;
	struct buffer stack;
};

static bool splits_by(const struct scan *scan, enum op_key_part part)
{
	return scan->totals->keys & OP_KEY_BIT(part);
}

static int add_row(struct scan *scan, const struct span *span, const struct identity *identity)
{
	const struct store *store = &scan->ops.store;
	struct op_key key = { .rank = NO_NUMBER, .step = NO_NUMBER };
	uint32_t row;

	scan->stack.size = 0;
	python_stacks_spell(&scan->python, identity->stack, scan->totals->stack_depth,
			    &scan->stack);
	key.texts[OP_KEY_STACK] = buffer_text(&scan->stack);
	key.texts[OP_KEY_SHAPE] = op_facts_text(&scan->ops.facts, identity->shape);
	if (splits_by(scan, OP_KEY_NAME))
		key.texts[OP_KEY_NAME] = op_tree_name(&scan->ops, span, &scan->name);
	if (splits_by(scan, OP_KEY_FILE))
		key.texts[OP_KEY_FILE] = text_of(scan->trace->path);
	if (splits_by(scan, OP_KEY_RANK))
		key.rank = span_rank(store, span);
	if (identity->step != NO_STEP)
		key.step = store->steps.items[identity->step].number;
	if (scan->name.failed || scan->stack.failed)
		return fail_memory(scan->trace->error);
	if (op_totals_row(scan->totals, &key, &row, scan->trace->error) < 0)
		return -1;
	return array_push(&scan->identity_rows, row) ? 0 : fail_memory(scan->trace->error);
}

static int find_row(struct scan *scan, uint32_t index, uint32_t *row)
{
	const struct span *span = &scan->ops.store.spans.items[index];
	const struct op_facts *facts = op_tree_facts(&scan->ops, span);
	struct identity identity = {
		.name = span->name,
		.host_name = facts->host_name,
		.kind = span->kind,
		.shape = facts->shape,
		.stack = splits_by(scan, OP_KEY_STACK) ? scan->python.nodes[index] : STACK_ROOT,
		.process = store_track(&scan->ops.store, span)->process->index,
		.step = splits_by(scan, OP_KEY_STEP) ? span->step : NO_STEP,
	};
	struct text bytes = { (const char *)&identity, sizeof(identity) };
	uint32_t id;
	int is_new = names_intern(&scan->identities, bytes, &id, scan->trace->error);

	if (is_new < 0 || (is_new && add_row(scan, span, &identity) < 0))
		return -1;
	*row = scan->identity_rows.items[id];
	return 0;
}

static int assign_rows(struct scan *scan)
{
	const struct op_tree *ops = &scan->ops;
	const struct span *spans = ops->store.spans.items;

	for (uint32_t i = 0; i < ops->store.spans.count; i++) {
		uint32_t parent = spans[i].parent;
		struct tally *tally = &scan->tallies[i];

		tally->row = ops->nodes[i].folded ? scan->tallies[parent].row : NO_ROW;
		if (parent != NO_SPAN) {
			tally->is_covered = scan->tallies[parent].is_covered;
			tally->is_enclosed = scan->tallies[parent].is_enclosed ||
					     op_tree_has_kind(ops, &spans[parent]);
		}
		if (!ops->nodes[i].counted || ops->nodes[i].folded ||
		    (scan->totals->top_level && tally->is_enclosed))
			continue;
		tally->is_covered = true;
		if (find_row(scan, i, &tally->row) < 0)
			return -1;
	}
	return 0;
}

static void credit(struct scan *scan, uint32_t creditor, picos time)
{
	struct tally *tally = &scan->tallies[creditor];

	tally->device += time;
	if (tally->row != NO_ROW)
		scan->totals->rows.items[tally->row].self.device += time;
	if (tally->is_covered)
		scan->totals->overall.covered.device += time;
}

/* Python frames nest apart from ops, so where they are rows they get the work too. */
static void credit_frame(struct scan *scan, const struct cover *frames, const struct span *work)
{
	if (work->cause == NO_SPAN)
		return;

	const struct span *launch = &scan->ops.store.spans.items[work->cause];
	uint32_t frame = cover_find(frames, launch->track, launch->start, 0);

	if (frame != NO_SPAN)
		credit(scan, frame, work->cost);
}

static int credit_device_work(struct scan *scan)
{
	const struct store *store = &scan->ops.store;
	struct op_overall *overall = &scan->totals->overall;
	struct cover frames = { 0 };
	uint32_t *creditors = op_tree_creditors(&scan->ops);
	int status = creditors ? 0 : -1;

	if (!status)
		status = store_cover(store, scan->ops.kinds & KIND_BIT(KIND_PYTHON), &frames);
	for (size_t i = 0; i < store->spans.count && !status; i++) {
		const struct span *work = &store->spans.items[i];

		if (!span_is_device_work(work) ||
		    !selection_accepts_device(&scan->trace->session->selection, work->kind,
					      work->device))
			continue;
		credit_frame(scan, &frames, work);
		if (creditors[i] != NO_SPAN) {
			credit(scan, creditors[i], work->cost);
		} else if (work->selected) {
			overall->uncredited_time += work->cost;
			overall->uncredited_count += span_count(store, work);
		}
	}
	cover_release(&frames);
	free(creditors);
	return status;
}

static struct op_sums *sums_of(const struct scan *scan, uint32_t span)
{
	if (span == NO_SPAN || scan->tallies[span].row == NO_ROW)
		return NULL;
	return &scan->totals->rows.items[scan->tallies[span].row];
}

/* A span's own bytes are its total less its children's totals. */
static void add_memory(const struct scan *scan, uint32_t index)
{
	const struct span *span = &scan->ops.store.spans.items[index];
	int64_t rank = span_rank(&scan->ops.store, span);
	struct op_sums *own = sums_of(scan, index);
	struct op_sums *parent = sums_of(scan, span->parent);

	if ((!own && !parent) || scan->ops.nodes[index].folded || (span->flags & EVENT_UNTIMED))
		return;

	struct net_bytes bytes =
		allocations_between(&scan->ops.allocations, rank, span->start, span_end(span));

	if (own)
		op_sums_merge(own, &(struct op_sums){ .self_bytes = bytes, .total_bytes = bytes });
	if (parent) {
		parent->self_bytes.host -= bytes.host;
		parent->self_bytes.device -= bytes.device;
	}
}

static void add_call(const struct scan *scan, uint32_t index, struct op_sums *sums)
{
	const struct span *span = &scan->ops.store.spans.items[index];
	const struct op_facts *facts = op_tree_facts(&scan->ops, span);

	sums->count += span_count(&scan->ops.store, span);
	sums->total.host += span->duration;
	sums->total.device += scan->tallies[index].device;
	sums->flops_count += facts->has_flops;
	sums->flops += facts->flops;
}

/* Backwards, so that children come before their parents. */
static void add_spans(const struct scan *scan)
{
	const struct op_tree *ops = &scan->ops;

	for (uint32_t i = (uint32_t)ops->store.spans.count; i-- > 0;) {
		uint32_t parent = ops->store.spans.items[i].parent;
		struct op_sums *sums = sums_of(scan, i);

		if (parent != NO_SPAN)
			scan->tallies[parent].device += scan->tallies[i].device;
		if (scan->tallies[i].is_covered)
			scan->totals->overall.covered.host += ops->nodes[i].self;
		if (sums)
			sums->self.host += ops->nodes[i].self;
		if (sums && !ops->nodes[i].folded)
			add_call(scan, i, sums);
		if (ops->allocations.events.count)
			add_memory(scan, i);
	}
}

static int scan_trace(struct scan *scan)
{
	bool by_stack = splits_by(scan, OP_KEY_STACK);
	struct op_tree_options options = {
		.facts = FACTS_FLOPS | (splits_by(scan, OP_KEY_SHAPE) ? FACTS_SHAPE : 0) |
			 (by_stack ? FACTS_STACK : 0),
		.with_python = by_stack,
		.with_allocations = true,
	};

	if (op_tree_load(&scan->ops, scan->trace, &options) < 0 ||
	    (by_stack &&
	     python_stacks_find(&scan->python, &scan->ops, PYTHON_AS_PYTORCH, UINT32_MAX) < 0))
		return -1;
	scan->tallies = calloc(scan->ops.store.spans.count + 1, sizeof(*scan->tallies));
	if (!scan->tallies)
		return fail_memory(scan->trace->error);
	if (assign_rows(scan) < 0 || credit_device_work(scan) < 0 ||
	    (scan->totals->steps &&
	     store_count_steps(&scan->ops.store, KINDS_HOST, scan->totals->steps) < 0))
		return -1;
	add_spans(scan);
	scan->totals->overall.allocation_count += scan->ops.allocations.events.count;
	scan->totals->overall.kinds_seen |= scan->trace->kinds_seen;
	return 0;
}

int op_totals_add(struct op_totals *totals, struct trace *trace)
{
	struct scan scan = { .totals = totals, .trace = trace };
	int status = scan_trace(&scan);

	op_tree_release(&scan.ops);
	python_stacks_release(&scan.python);
	free(scan.tallies);
	names_release(&scan.identities);
	array_release(&scan.identity_rows);
	buffer_release(&scan.name);
	buffer_release(&scan.stack);
	return status;
}
