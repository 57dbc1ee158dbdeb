/* Choosing what to count in a trace that is held in a store, and adding it to the totals. */
#include "analysis/mode_rules.h"
#include "analysis/owner.h"
#include "model/session.h"

/* What is counted, in order of preference. */
enum work {
	WORK_LAUNCHES, /* Paddle's */
	WORK_ON_DEVICE,
	WORK_ON_HOST, /* XLA's CPU kernels */
	WORK_OPS,
};

struct linked {
	struct mode_totals *totals;
	struct store store;
	struct mode_rules rules;
	unsigned kinds;
	enum work work;
	picos *op_costs; /* for WORK_OPS */
	uint32_t *owners;
	struct details details;
};

/* Tags a kernel that names its own op with that name's number, plus 1. */
static int tag_op(void *context, const struct event *event, uint32_t *tag)
{
	struct linked *linked = context;

	if (!(event->flags & EVENT_XLA) || !(KIND_BIT(event->kind) & KINDS_DEVICE))
		return 0;
	if (details_read(&linked->details, event, OWNER_DETAILS) < 0)
		return -1;

	struct text op = owner_from_details(&linked->details);

	if (op.size && names_intern(&linked->totals->texts, op, tag, event->trace->error) < 0)
		return -1;
	*tag += op.size != 0;
	return 0;
}

static enum work work_of(const struct span *span)
{
	if (span->flags & EVENT_STAND_IN)
		return WORK_LAUNCHES;
	if (!(KIND_BIT(span->kind) & KINDS_DEVICE))
		return WORK_OPS;
	return span->on_device ? WORK_ON_DEVICE : WORK_ON_HOST;
}

static enum work choose_work(const struct store *store, enum mode_clock clock)
{
	enum work best = WORK_OPS;

	if (clock == MODE_CLOCK_DEVICE)
		return WORK_ON_DEVICE;
	for (size_t i = 0; i < store->spans.count; i++) {
		enum work work = work_of(&store->spans.items[i]);

		if (work < best && (work != WORK_ON_DEVICE || clock != MODE_CLOCK_HOST))
			best = work;
	}
	return best;
}

/* -1 for a span that is not counted. */
static picos cost_of(const struct linked *linked, uint32_t index)
{
	const struct span *span = &linked->store.spans.items[index];
	enum kind kind = linked->work == WORK_LAUNCHES || linked->work == WORK_OPS ? KIND_KERNEL
										   : span->kind;

	if (!span->selected || work_of(span) != linked->work || !(linked->kinds & KIND_BIT(kind)))
		return -1;
	return linked->op_costs ? linked->op_costs[index] : span->cost;
}

static struct text op_of(const struct linked *linked, uint32_t index)
{
	const struct span *span = &linked->store.spans.items[index];

	if (span->tag)
		return names_text(&linked->totals->texts, span->tag - 1);
	if (linked->work == WORK_OPS || !linked->owners)
		return store_name(&linked->store, span);
	return owner_name(&linked->store, linked->owners, index);
}

static int add_span(struct linked *linked, uint32_t index, picos cost)
{
	const struct store *store = &linked->store;
	const struct span *span = &store->spans.items[index];
	struct event named = { .name = store_name(store, span),
			       .flags = span->kind == KIND_LAUNCH ? span->flags : 0 };
	int64_t step = span->step == NO_STEP ? NO_NUMBER : store->steps.items[span->step].number;
	uint32_t row;

	if (mode_totals_row(linked->totals, event_kernel_name(&named), op_of(linked, index), step,
			    &row) < 0)
		return -1;
	return mode_totals_add(linked->totals, row, mode_of_span(&linked->rules, index), cost,
			       span_count(store, span));
}

static int prepare(struct linked *linked)
{
	struct mode_totals *totals = linked->totals;
	bool by_op = mode_totals_by(totals, MODE_KEY_OP);
	struct store_options options = { .inspect = by_op ? tag_op : NULL,
					 .context = linked,
					 .skims_torch_args = true };

	if (store_load(&linked->store, totals->trace, &options) < 0 ||
	    mode_rules_init(&linked->rules, &linked->store) < 0)
		return -1;
	linked->work = choose_work(&linked->store, totals->wanted_clock);
	totals->clock = linked->work == WORK_ON_DEVICE ? MODE_CLOCK_DEVICE : MODE_CLOCK_HOST;
	if (linked->work == WORK_OPS) {
		linked->op_costs = mode_rules_host_work(&linked->rules);
		return linked->op_costs ? 0 : -1;
	}
	if (by_op)
		linked->owners = owners_find(&linked->store);
	return by_op && !linked->owners ? -1 : 0;
}

int modes_add_linked(struct mode_totals *totals)
{
	unsigned kinds = totals->trace->session->selection.kinds;
	struct linked linked = { .totals = totals, .kinds = kinds ? kinds : KIND_BIT(KIND_KERNEL) };
	int status = prepare(&linked);

	for (uint32_t i = 0; i < linked.store.spans.count && !status; i++) {
		picos cost = cost_of(&linked, i);

		if (cost >= 0)
			status = add_span(&linked, i, cost);
	}
	mode_rules_release(&linked.rules);
	store_release(&linked.store);
	free(linked.op_costs);
	free(linked.owners);
	details_release(&linked.details);
	return status;
}
