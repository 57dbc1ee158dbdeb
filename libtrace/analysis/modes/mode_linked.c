/* Choosing what to count in a trace that is held in a store, and adding it to the totals. */
#include "analysis/modes/mode_rules.h"
#include "base/map.h"
#include "trace/session.h"

/* What is counted, in order of preference. */
enum work {
	WORK_LAUNCHES, /* Paddle's */
	WORK_ON_DEVICE,
	WORK_ON_HOST, /* XLA's CPU kernels */
	WORK_OPS,
};

struct linked {
	struct mode_scan *scan;
	const struct store *store;
	struct mode_rules rules;
	unsigned kinds;
	enum work *work_of_track;
	unsigned works;  /* a bit for each of those */
	enum work work;  /* the one that is being added */
	picos *op_costs; /* for WORK_OPS */
};

static enum work work_of(const struct span *span)
{
	if (span->flags & EVENT_STAND_IN)
		return WORK_LAUNCHES;
	if (!(KIND_BIT(span->kind) & KINDS_DEVICE))
		return WORK_OPS;
	return span->on_device ? WORK_ON_DEVICE : WORK_ON_HOST;
}

static int64_t rank_of_track(const struct trace *trace, size_t track)
{
	return trace_rank(trace, trace->tracks.items[track]->process);
}

/* The ranks of a merged trace are judged apart, as their own files would be. */
static int choose_work(struct linked *linked)
{
	const struct store *store = linked->store;
	const struct trace *trace = store->trace;
	enum mode_clock clock = linked->scan->wanted_clock;
	struct map found = { 0 }; /* by rank: a bit for each enum work */
	uint64_t *works = NULL;
	bool has_plain_ops = mode_rules_show_tensorflow(&linked->rules);

	linked->work_of_track = calloc(trace->tracks.count + 1, sizeof(*linked->work_of_track));
	for (size_t i = 0; i < store->spans.count && linked->work_of_track; i++) {
		const struct span *span = &store->spans.items[i];

		if (!i || span->track != span[-1].track)
			works = map_insert(&found, (uint64_t)rank_of_track(trace, span->track));
		if (!works)
			break;
		*works |= 1U << work_of(span);
	}

	bool failed = !linked->work_of_track || (store->spans.count && !works);

	for (size_t track = 0; track < trace->tracks.count && !failed; track++) {
		const uint64_t *has = map_find(&found, (uint64_t)rank_of_track(trace, track));
		uint64_t allowed = (has ? *has : 0) | 1U << WORK_OPS;

		if (clock == MODE_CLOCK_HOST)
			allowed &= ~(1U << WORK_ON_DEVICE);
		linked->work_of_track[track] = clock == MODE_CLOCK_DEVICE
						       ? WORK_ON_DEVICE
						       : (enum work)__builtin_ctzll(allowed);
		if (has)
			linked->works |= 1U << linked->work_of_track[track];
		if (has && linked->work_of_track[track] == WORK_ON_HOST && has_plain_ops)
			linked->works |= 1U << WORK_OPS;
	}
	map_release(&found);
	return failed ? fail_memory(trace->error) : 0;
}

/* On a CPU, TensorFlow runs its own ops beside XLA's kernels, and some that only start those. */
static bool is_counted_on_track(const struct linked *linked, const struct span *span)
{
	enum work work = linked->work_of_track[span->track];

	if (work == WORK_ON_HOST && linked->work == WORK_OPS)
		return mode_rules_is_plain_op(&linked->rules, span);
	return work == linked->work;
}

/* -1 for a span that is not counted. */
static picos cost_of(const struct linked *linked, uint32_t index)
{
	const struct span *span = &linked->store->spans.items[index];
	enum kind kind = linked->work == WORK_LAUNCHES || linked->work == WORK_OPS ? KIND_KERNEL
										   : span->kind;

	if (!span->selected || work_of(span) != linked->work ||
	    !is_counted_on_track(linked, span) || !(linked->kinds & KIND_BIT(kind)))
		return -1;
	return linked->work == WORK_OPS ? linked->op_costs[index] : span_cost(linked->store, span);
}

/* Where ops are the work, each is its own op, and TensorFlow's go by the name in their caller. */
static int name_op(const struct linked *linked, const struct span *span, int64_t *key)
{
	static const char *const naming_keys[] = { "name", "op" };
	struct trace *trace = linked->store->trace;
	uint32_t name = span->name;

	for (size_t i = 0; i < COUNT_OF(naming_keys); i++) {
		int place = grouping_place(linked->scan->keying.grouping, naming_keys[i]);

		if (place >= 0 &&
		    names_intern(&trace->names.names, mode_rules_name(&linked->rules, span), &name,
				 trace->error) < 0)
			return -1;
		if (place >= 0)
			key[place] = name;
	}
	return 0;
}

static int add_span(struct linked *linked, uint32_t index, picos cost)
{
	const struct store *store = linked->store;
	const struct span *span = &store->spans.items[index];
	int64_t key[GROUP_KEYS_MAX];

	keying_read(&linked->scan->keying, store->facts.items, span, key);
	if (linked->work == WORK_OPS && name_op(linked, span, key) < 0)
		return -1;
	return mode_scan_add(linked->scan, key, mode_of_span(&linked->rules, index), cost,
			     span_count(store->facts.items, span));
}

static int prepare(struct linked *linked)
{
	if (mode_rules_init(&linked->rules, linked->store) < 0 || choose_work(linked) < 0)
		return -1;
	return (linked->works & 1U << WORK_OPS) &&
			       !(linked->op_costs = mode_rules_host_work(&linked->rules))
		       ? -1
		       : 0;
}

static int add_work(struct linked *linked, enum work work)
{
	linked->work = work;
	linked->scan->clock = work == WORK_ON_DEVICE ? MODE_CLOCK_DEVICE : MODE_CLOCK_HOST;
	for (uint32_t i = 0; i < linked->store->spans.count; i++) {
		picos cost = cost_of(linked, i);

		if (cost >= 0 && add_span(linked, i, cost) < 0)
			return -1;
	}
	return 0;
}

int modes_add_linked(struct mode_scan *scan, const struct store *store)
{
	unsigned kinds = store->trace->session->selection.kinds;
	struct linked linked = { .scan = scan,
				 .store = store,
				 .kinds = kinds ? kinds : KIND_BIT(KIND_KERNEL) };
	int status = prepare(&linked);

	scan->clock = scan->wanted_clock == MODE_CLOCK_DEVICE ? MODE_CLOCK_DEVICE : MODE_CLOCK_HOST;
	for (enum work work = 0; work <= WORK_OPS && !status; work++)
		if (linked.works & 1U << work)
			status = add_work(&linked, work);
	free(linked.work_of_track);
	mode_rules_release(&linked.rules);
	bulk_free(linked.op_costs);
	return status;
}
