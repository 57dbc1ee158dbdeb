/*
 * Adds one trace to the totals. Its spans are first summed by raw keys, and those rows are then
 * folded in: a file's rank may follow its events, and a name is shortened and classed once, not for
 * each launch.
 */
#include "analysis/kernels/kernel_totals.h"
#include "spans/audit/audit.h"

/* Work that is long enough for its duration to be false, so that its cost must wait. */
struct long_work {
	uint64_t offset;
	picos duration;
	uint32_t row;
};

/* Of one section of a store: for each span that counts, its number and then its raw keys. */
struct keyed_spans {
	int64_t *items;
	size_t count;
	size_t capacity;
};

/* What a row takes from an event at once must be right when it comes. */
static unsigned checks_due_first(const struct kernel_scan *scan, const struct trace *trace,
				 bool links)
{
	bool has_durations_cut =
		scan->with_resources && (scan->kinds & KINDS_DEVICE) &&
		(scan->kinds != KIND_BIT(KIND_KERNEL) || trace->session->selection.min_duration);
	bool may_have_thread_grids = grouping_place(scan->keying.grouping, "grid") >= 0 &&
				     !trace_format_is(trace, FORMAT_HAS_XEVENTS);

	return (may_have_thread_grids || (has_durations_cut && !links) ? AUDIT_DEVICE : 0) |
	       ((scan->kinds & KIND_BIT(KIND_PYTHON)) && !links ? AUDIT_FRAMES : 0);
}

int kernel_scan_begin(struct kernel_scan *scan, const struct kernel_totals *like,
		      struct trace *trace, struct needs *needs)
{
	unsigned kinds = trace->session->selection.kinds;

	scan->kinds = kinds ? kinds : KIND_BIT(KIND_KERNEL);
	scan->with_resources = like->with_resources;
	scan->rows[0] = scan->rows[1] = grouping_groups(like->grouping, like->rows.type);
	needs->kinds = needs->watched_kinds = scan->kinds;
	needs->selects = needs->warns_of_no_launch = true;
	needs->audits = scan->kinds & KINDS_DEVICE ? AUDIT_OVERRUNS : 0;
	needs->self_times = true;
	needs_add_facts(needs, scan->kinds, scan->with_resources ? FACTS_RESOURCES : 0);
	grouping_add_needs(like->grouping, trace, scan->kinds, needs);
	if (keying_init(&scan->keying, like->grouping, trace, NULL) < 0)
		return -1;
	return trace_audit(trace, checks_due_first(scan, trace, needs->links));
}

static inline bool counts(const struct kernel_scan *scan, const struct span *span)
{
	unsigned kinds = span->flags & EVENT_STAND_IN
				 ? KIND_BIT(KIND_KERNEL) | KIND_BIT(KIND_LAUNCH)
				 : KIND_BIT(span_recorded_kind(span));

	return span->selected && (scan->kinds & kinds);
}

/* Where launches are wanted as well, it counts as one of those whatever follows. */
static inline bool stands_in(const struct kernel_scan *scan, const struct span *span)
{
	return (span->flags & EVENT_STAND_IN) && !(scan->kinds & KIND_BIT(KIND_LAUNCH));
}

static void raise_to(uint64_t *most, int64_t value)
{
	if ((int32_t)value >= 0 && value != NO_NUMBER && (uint64_t)(int32_t)value + 1 > *most)
		*most = (uint64_t)(int32_t)value + 1;
}

static void add_resources(struct resources *resources, const int64_t *facts,
			  const struct span *span)
{
	int64_t occupancy = span_fact(facts, span, FACT_OCCUPANCY);
	int64_t bytes = span_fact(facts, span, FACT_BYTES);

	raise_to(&resources->registers, span_fact(facts, span, FACT_REGISTERS));
	raise_to(&resources->shared_bytes, span_fact(facts, span, FACT_SHARED_MEMORY));
	if (occupancy != NO_NUMBER) {
		resources->occupancy_count++;
		resources->occupancy_sum += occupancy;
	}
	if (bytes >= 0) {
		resources->transfer_count++;
		resources->transfer_bytes += bytes;
		resources->transfer_time += span->duration;
	}
}

static inline int find_row(struct kernel_scan *scan, const int64_t *facts, const struct span *span,
			   const int64_t *key, uint32_t *row)
{
	struct groups *rows = &scan->rows[stands_in(scan, span)];

	if (groups_row(rows, key, row, scan->keying.trace->error) < 0)
		return -1;
	if (scan->with_resources)
		add_resources(&((struct kernel_row *)groups_figures(rows, *row))->resources, facts,
			      span);
	return 0;
}

static inline int add_time(struct kernel_scan *scan, struct groups *rows, uint32_t row, picos cost,
			   uint64_t count)
{
	return distribution_add(groups_figures(rows, row), &rows->histograms, row, cost, count)
		       ? 0
		       : fail_memory(scan->keying.trace->error);
}

static inline int add_cost(struct kernel_scan *scan, const int64_t *facts, const struct span *span,
			   uint32_t row, picos cost)
{
	struct groups *rows = &scan->rows[stands_in(scan, span)];
	uint64_t count = span_count(facts, span);

	if (stands_in(scan, span)) {
		scan->modes.count[!!(span->flags & EVENT_STATIC)] += count;
		scan->modes.time[!!(span->flags & EVENT_STATIC)] += cost;
	}
	if (cost || span_is_timed(span))
		return add_time(scan, rows, row, cost, count);
	/* Its length is unknown. */
	((struct distribution *)groups_figures(rows, row))->count += count;
	return 0;
}

/* `row` is NULL for a span that does not count. */
static inline int add_streamed(struct kernel_scan *scan, const struct rows *rows,
			       const struct span *span, const uint32_t *row)
{
	struct trace *trace = rows->trace;

	if ((span->flags & (EVENT_NESTS | EVENT_UNTIMED)) == EVENT_NESTS &&
	    !(row && span->is_aggregate))
		return self_times_add(&scan->self_times, rows->facts, span, row, trace->error);
	if (!row)
		return 0;
	if (span->duration >= OVERRUN_MIN && !(trace->amendments.audited & AUDIT_OVERRUNS) &&
	    span_is_on_gpu(span) && span_is_timed(span))
		return bulk_push(trace->bulk, &scan->long_work,
				 (struct long_work){ span->offset, span->duration, *row })
			       ? 0
			       : -1;
	return add_cost(scan, rows->facts, span, *row, span->duration);
}

/* Some at a time, so that the buckets, which another core may have had last, come side by side. */
int kernel_scan_add_rows(void *memory, const struct rows *rows)
{
	enum {
		AT_ONCE = 32
	};
	struct kernel_scan *scan = memory;
	int64_t key[GROUP_KEYS_MAX];
	uint32_t found[AT_ONCE];

	for (size_t first = 0; first < rows->count; first += AT_ONCE) {
		const struct span *spans = rows->spans + first;
		size_t count = rows->count - first < AT_ONCE ? rows->count - first : AT_ONCE;

		for (size_t i = 0; i < count; i++) {
			if (!counts(scan, &spans[i]))
				continue;
			keying_read(&scan->keying, rows->facts, &spans[i], key);
			if (find_row(scan, rows->facts, &spans[i], key, &found[i]) < 0)
				return -1;
			histograms_prefetch(&scan->rows[0].histograms, found[i], spans[i].duration);
		}
		for (size_t i = 0; i < count; i++)
			if (add_streamed(scan, rows, &spans[i],
					 counts(scan, &spans[i]) ? &found[i] : NULL) < 0)
				return -1;
	}
	return 0;
}

static int add_self_time(void *context, uint32_t row, picos self_time)
{
	struct kernel_scan *scan = context;

	return add_time(scan, &scan->rows[0], row, self_time, 1);
}

static int add_waiting_costs(struct kernel_scan *scan)
{
	struct trace *trace = scan->keying.trace;

	for (size_t i = 0; i < scan->long_work.count; i++) {
		const struct long_work *work = &scan->long_work.items[i];
		const struct amendment *amendment =
			amendments_find(&trace->amendments, work->offset);
		picos cost = work->duration - (amendment ? amendment->cut : 0);

		if (cost >= trace->session->selection.min_duration &&
		    add_time(scan, &scan->rows[0], work->row, cost, 1) < 0)
			return -1;
	}
	return self_times_finish(&scan->self_times, add_self_time, scan, trace->error);
}

static int read_section(void *context, void *part, uint32_t from, uint32_t to)
{
	const struct kernel_scan *scan = context;
	const struct store *store = scan->keying.store;
	struct keyed_spans *keyed = part;
	size_t width = 1 + scan->keying.grouping->count;

	keyed->count = 0;
	if (!store_section_has(store, from,
			       scan->kinds | KIND_BIT(KIND_KERNEL) | KIND_BIT(KIND_LAUNCH)))
		return 0;
	for (uint32_t i = from; i < to; i++) {
		inherited_prefetch(&scan->keying.ops, i, to);
		if (!counts(scan, &store->spans.items[i]))
			continue;
		if (!bulk_reserve(store->trace->bulk, keyed, keyed->count + width))
			return -1;
		keyed->items[keyed->count] = i;
		keying_read(&scan->keying, store->facts.items, &store->spans.items[i],
			    keyed->items + keyed->count + 1);
		keyed->count += width;
	}
	return 0;
}

static int add_section(void *context, void *part)
{
	struct kernel_scan *scan = context;
	const struct store *store = scan->keying.store;
	const struct keyed_spans *keyed = part;
	uint32_t row;

	for (size_t i = 0; i < keyed->count; i += 1 + scan->keying.grouping->count) {
		const struct span *span = &store->spans.items[keyed->items[i]];

		if (find_row(scan, store->facts.items, span, keyed->items + i + 1, &row) < 0 ||
		    add_cost(scan, store->facts.items, span, row, span_cost(store, span)) < 0)
			return -1;
	}
	return 0;
}

static void release_section(void *part)
{
	bulk_release((struct keyed_spans *)part);
}

static int add_store(struct kernel_scan *scan, const struct store *store)
{
	if (keying_init(&scan->keying, scan->keying.grouping, store->trace, store) < 0)
		return -1;
	return store_sweep(store, (struct sweep){ .context = scan,
						  .work = read_section,
						  .part_size = sizeof(struct keyed_spans),
						  .commit = add_section,
						  .release = release_section });
}

int kernel_scan_end(struct kernel_scan *scan, const struct store *store,
		    struct kernel_totals *totals)
{
	const struct trace *trace = scan->keying.trace;

	if ((store ? add_store(scan, store) : add_waiting_costs(scan)) < 0 ||
	    keying_fold(&scan->keying, &scan->rows[0], &totals->rows) < 0 ||
	    (trace_uses_stand_ins(trace) &&
	     keying_fold(&scan->keying, &scan->rows[1], &totals->rows) < 0))
		return -1;
	totals->kinds_seen |= trace->kinds_seen;
	for (size_t mode = 0; mode < COUNT_OF(scan->modes.count); mode++) {
		totals->modes.count[mode] += scan->modes.count[mode];
		totals->modes.time[mode] += scan->modes.time[mode];
	}
	return 0;
}

void kernel_scan_release(void *memory)
{
	struct kernel_scan *scan = memory;

	keying_release(&scan->keying);
	groups_release(&scan->rows[0]);
	groups_release(&scan->rows[1]);
	self_times_release(&scan->self_times);
	bulk_release(&scan->long_work);
}
