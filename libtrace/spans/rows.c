#include "spans/rows.h"

#include "base/human.h"
#include "spans/audit/audit.h"
#include "spans/launches.h"
#include "spans/repeats.h"
#include "spans/selector.h"
#include "trace/sink.h"

#define NAME_KEPT 2000
/* In an XPlane, these are spans of no length. */
#define KINDS_POINTS (KIND_BIT(KIND_INSTANT) | KIND_BIT(KIND_COUNTER) | KIND_BIT(KIND_FLOW))
#define KINDS_MOVABLE (KINDS_DEVICE | KIND_BIT(KIND_FLOW) | KIND_BIT(KIND_DERIVED))
#define KINDS_TORCH_CALLS (KINDS_HOST - KIND_BIT(KIND_LAUNCH) + KIND_BIT(KIND_PYTHON))
#define FACTS_OF_XLA                                                                               \
	(FACT(GROUP) | FACT(PRODUCER) | FACT(PRODUCER_TYPE) | FACT(CONSUMER) |                     \
	 FACT(CONSUMER_TYPE) | FACT(RUN) | FACT(RUN_DEVICE) | FACT(RANGE) | FACT(SCOPE) |          \
	 FACT(PROGRAM))
#define FACTS_OF_PYTORCH                                                                           \
	(FACT(SEQUENCE) | FACT(IS_BACKWARD) | FACT(SHAPE) | FACT(CALL_STACK) | FACT(FLOPS) |       \
	 FACTS_COMM)
/* For these, the arguments of every one of Kineto's ops must be read. */
#define FACTS_OF_ALL_OPS ((FACTS_OF_PYTORCH & ~(FACT(FLOPS) | FACTS_COMM)) | FACTS_ARGS)

static const struct cause cause_whole_graphs = {
	SEVERITY_NOTICE,
	"CUDA graphs were traced whole, so their kernels are in no table of kernels"
};

/* CUDA graphs that were recorded in one piece. */
struct graphs {
	int64_t count;
	wide_picos time;
};

struct part {
	struct graphs graphs;

	ARRAY(struct span) spans;
	ARRAY(int64_t) facts;
	ARRAY(struct print) prints;
	struct buffer names;
	bool is_out_of_order;
	struct earliest earliest[2]; /* of those that stay, and of those that an audit can move */
};

struct scan {
	struct trace *trace;
	const struct needs *needs;
	struct rows_sink *sink;
	uint64_t facts[2][KIND_COUNT]; /* for other producers' events, and for XLA's */
	unsigned streamed_kinds;
	bool finds_earliest;
	struct audit audit;
	struct repeats repeats;
	struct graphs graphs;
};

void needs_add_facts(struct needs *needs, unsigned kinds, uint64_t facts)
{
	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		needs->facts[kind] |= kinds & KIND_BIT(kind) ? facts : 0;
}

struct text rows_name(const struct rows *rows, const struct span *span)
{
	uint16_t size;

	if (!rows->names)
		return dictionary_text(&rows->trace->names, span->name);
	memcpy(&size, rows->names + span->name, sizeof(size));
	return (struct text){ rows->names + span->name + sizeof(size), size };
}

static uint64_t facts_wanted(const struct scan *scan, const struct event *event)
{
	uint64_t wanted = scan->facts[!!(event->flags & EVENT_XLA)]
				     [event_is_whole_graph(event) ? KIND_KERNEL : event->kind] &
			  ~event->lacks;

	if (!(event->flags & EVENT_NESTS))
		wanted &= ~(FACTS_CLOCK | FACT(CATEGORY));
	if (!(event->flags & EVENT_DEVICE_STEP) && event->kind != KIND_STEP)
		wanted &= ~FACT(STEP);
	if (event->flags & EVENT_STAND_IN)
		wanted &= ~FACT(CORRELATION);
	if ((wanted & FACTS_FINE) &&
	    (event_is_on_gpu(event) ||
	     !producer_is_paddle(process_producer(event->trace, event->track->process))))
		wanted &= ~FACTS_FINE;
	return wanted;
}

/* Whether a store needs an event of a kind that no question asked for. */
static bool serves_store(const struct event *event, const struct facts *facts)
{
	if (event->kind == KIND_FLOW)
		return facts->found & FACTS_ARROW;
	if (event->phase != 'X')
		return false;
	if (event->kind == KIND_OTHER)
		return (event->flags & (EVENT_OVERHEAD | EVENT_STATIC)) ||
		       facts_have(facts, FACT_AWAITED) || launch_is_nested_call(event->name) ||
		       text_is(event->name, DROPPED_EVENTS_MARKER);
	return event->kind == KIND_DERIVED &&
	       ((event->flags & (EVENT_PROGRAM_RUN | EVENT_DEVICE_STEP)) ||
		(facts->found & (FACT(CONSUMER) | FACT(GROUP))));
}

static int name_span(const struct scan *scan, struct part *part, const struct event *event,
		     struct span *span)
{
	if (scan->needs->numbers_names)
		return trace_number(event, event->name, event->name_number, &span->name);

	uint16_t size = (uint16_t)(event->name.size < NAME_KEPT ? event->name.size : NAME_KEPT);

	span->name = (uint32_t)part->names.size;
	buffer_add(&part->names, &size, sizeof(size));
	buffer_add(&part->names, event->name.data, size);
	return part->names.failed ? fail_memory(scan->trace->error) : 0;
}

/* Adds those that only a span has. */
static int add_span_facts(const struct scan *scan, const struct event *event, struct facts *facts)
{
	uint32_t name;

	if (event->occurrences > 1)
		facts_set(facts, FACT_OCCURRENCES, (int64_t)event->occurrences);
	else if (scan->needs->links &&
		 (event->flags & (EVENT_NESTS | EVENT_UNTIMED)) == EVENT_NESTS)
		facts_set(facts, FACT_SELF_TIME, event->duration);
	if (!(event->flags & EVENT_STAND_IN) || !scan->needs->numbers_names)
		return 0;
	if (trace_number(event, event_kernel_name(event), NULL, &name) < 0)
		return -1;
	facts_set(facts, FACT_OTHER_NAME, name);
	return 0;
}

static bool pack_facts(struct part *part, const struct facts *facts, struct span *span)
{
	uint64_t found = facts->found & ~FACT(DEVICE);
	int64_t device = facts_number(facts, FACT_DEVICE);

	if (device >= 0 && device <= INT32_MAX)
		span->device = (int32_t)device;
	if (!found)
		return true;
	if (!array_extend(&part->facts, 1) ||
	    !array_reserve(&part->facts, part->facts.count + FACT_COUNT + 1))
		return false;

	int64_t *at = part->facts.items + part->facts.count;

	span->facts = (uint32_t)part->facts.count;
	for (*at++ = (int64_t)found; found; found &= found - 1)
		*at++ = facts->values[__builtin_ctzll(found)];
	part->facts.count = (size_t)(at - part->facts.items);
	return true;
}

static int take(void *context, void *memory, const struct event *event)
{
	const struct scan *scan = context;
	const struct needs *needs = scan->needs;
	struct part *part = memory;
	unsigned kind = KIND_BIT(event->kind);
	struct facts facts;

	if (scan->finds_earliest && !(event->flags & EVENT_UNTIMED))
		earliest_see(&part->earliest[!!(kind & KINDS_MOVABLE)], event->start);
	if (event_is_whole_graph(event)) {
		part->graphs.count++;
		part->graphs.time += event->duration;
	}
	if (facts_read(&facts, event, facts_wanted(scan, event)) < 0)
		return -1;

	bool is_for_store =
		needs->links && ((kind & needs->stored_kinds) || serves_store(event, &facts));

	if (!is_for_store && !event_is_wanted(event, scan->streamed_kinds))
		return 0;

	int selected = scan->sink->selector ? selector_accepts(scan->sink->selector, event) : 1;

	if (selected < 0)
		return -1;
	if (!array_reserve(&part->spans, part->spans.count + 1))
		return fail_memory(scan->trace->error);

	struct span *span = &part->spans.items[part->spans.count++];
	unsigned flags = event->flags;

	/* Another core may have read this memory last. */
	__builtin_prefetch(span + 8, 1);
	/* On a launch, this flag tells the audit what the grids of its kernels are. */
	if (event->kind == KIND_LAUNCH && !(flags & EVENT_XLA) &&
	    launch_counts_threads(event->name))
		flags |= EVENT_GRID_IN_THREADS;
	*span = (struct span){
		.start = event->start,
		.duration = event->duration,
		.offset = event->offset,
		.track = event->track->index,
		.parent = NO_SPAN,
		.cause = NO_SPAN,
		.step = NO_STEP,
		.device = -1,
		.flags = (uint16_t)flags,
		.kind = event->kind,
		.is_point = event->phase != 'X' || ((kind & KINDS_POINTS) && !event->duration),
		.is_aggregate = event->occurrences > 1,
		.in_scope = true,
		.is_whole_graph = event_is_whole_graph(event),
	};
	span->selected = selected;
	span->is_for_store = is_for_store;
	if (needs->links && !part->is_out_of_order)
		part->is_out_of_order =
			(facts.found & FACTS_FINE) ||
			(part->spans.count > 1 && span_precedes(span, span - 1, 0, 0));
	if (name_span(scan, part, event, span) < 0 ||
	    (((flags & (EVENT_NESTS | EVENT_STAND_IN)) || event->occurrences > 1) &&
	     add_span_facts(scan, event, &facts) < 0))
		return -1;
	if ((facts.found && !pack_facts(part, &facts, span)) ||
	    ((kind & needs->watched_kinds) && selected && repeats_can_tell(event) &&
	     !array_push(&part->prints,
			 (struct print){ repeats_print(event), part->spans.count - 1 })))
		return fail_memory(scan->trace->error);
	return 0;
}

static int commit(void *context, void *memory)
{
	struct scan *scan = context;
	struct rows_sink *sink = scan->sink;
	struct part *part = memory;

	if (!array_extend(&part->facts, 1))
		return fail_memory(scan->trace->error);

	struct rows rows = { scan->trace,
			     part->spans.items,
			     part->spans.count,
			     part->facts.items,
			     part->facts.count,
			     scan->needs->numbers_names ? NULL : buffer_text(&part->names).data,
			     sink->selector ? sink->selector->earliest : 0,
			     !part->is_out_of_order };

	earliest_merge(&sink->earliest_unmoved, &part->earliest[0]);
	earliest_merge(&sink->earliest, &part->earliest[0]);
	earliest_merge(&sink->earliest, &part->earliest[1]);
	repeats_watch(&scan->repeats, &rows, part->prints.items, part->prints.count);
	scan->graphs.count += part->graphs.count;
	scan->graphs.time += part->graphs.time;
	part->graphs = (struct graphs){ 0 };
	part->is_out_of_order = false;
	memset(part->earliest, 0, sizeof(part->earliest));
	part->spans.count = part->facts.count = part->prints.count = part->names.size = 0;
	if (scan->audit.checks && audit_add(&scan->audit, &rows) < 0)
		return -1;
	return sink->add ? sink->add(sink->context, &rows) : 0;
}

static void release(void *memory)
{
	struct part *part = memory;

	array_release(&part->spans);
	array_release(&part->facts);
	array_release(&part->prints);
	buffer_release(&part->names);
}

static int pass_header(void *context, const struct process *process, const struct arg *arg)
{
	const struct rows_sink *sink = ((struct scan *)context)->sink;

	return sink->header(sink->context, process, arg);
}

static struct sink sink_for(struct scan *scan)
{
	const struct needs *needs = scan->needs;
	const struct selector *selector = scan->sink->selector;
	struct sink sink = { .context = scan,
			     .kinds = scan->streamed_kinds |
				      (needs->kinds & KIND_BIT(KIND_KERNEL) ? KINDS_GRAPHS : 0),
			     .reads_only_facts = true,
			     .reads_args = needs->links || (selector && selector->reads_args),
			     .skims_torch_args = !needs->checks_all,
			     .orders_ties = needs->orders_ties,
			     .checks_all = needs->checks_all,
			     .reads_setting = needs->reads_setting,
			     .again = needs->again,
			     .take = take,
			     .commit = commit,
			     .release = release,
			     .part_size = sizeof(struct part),
			     .header = scan->sink->header ? pass_header : NULL };

	if (needs->links)
		sink.kinds |= needs->stored_kinds | KIND_BIT(KIND_DERIVED) | KIND_BIT(KIND_OTHER) |
			      (scan->trace->has_schema_version ? 0 : KIND_BIT(KIND_FLOW)) |
			      (needs->finds_earliest ? KINDS_EVENTS : 0);
	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		uint64_t facts = sink.kinds & KIND_BIT(kind) ? needs->facts[kind] : 0;

		sink.reads_args |= facts != 0;
		sink.skims_torch_args &=
			!((KIND_BIT(kind) & KINDS_TORCH_CALLS) && (facts & FACTS_OF_ALL_OPS));
		scan->facts[false][kind] = (needs->facts[kind] & ~FACTS_OF_XLA) |
					   audit_facts(&scan->audit, kind, false);
		scan->facts[true][kind] = (needs->facts[kind] & ~FACTS_OF_PYTORCH) |
					  audit_facts(&scan->audit, kind, true) |
					  (needs->self_times || needs->links ? FACTS_CLOCK : 0);
		sink.facts |= scan->facts[false][kind] | scan->facts[true][kind];
	}
	sink.reads_ops = sink.facts & FACT(SCOPE);
	return sink;
}

static void report_graphs(struct trace *trace, struct graphs graphs)
{
	struct buffer detail = { 0 };

	if (!graphs.count)
		return;
	human_time(&detail, graphs.time);
	buffer_add_string(&detail, " in ");
	human_count(&detail, graphs.count);
	buffer_printf(&detail, " run%s; %s", graphs.count == 1 ? "" : "s",
		      trace->producer && !strcmp(trace->producer, "XLA")
			      ? "kstats --kind other lists them"
			      : "nsys profile --cuda-graph-trace=node records the kernels");
	trace->note_lost |= detail.failed;
	trace_note(trace, &cause_whole_graphs, NO_OFFSET, buffer_text(&detail));
	buffer_release(&detail);
}

/* 1 if the audit cannot judge without a log that it did not keep; 0 or -1. */
static int run(struct trace *trace, const struct needs *needs, struct rows_sink *rows_sink,
	       bool keeps_log)
{
	struct scan scan = { .trace = trace,
			     .needs = needs,
			     .sink = rows_sink,
			     .finds_earliest = needs->links || needs->finds_earliest };

	audit_begin(&scan.audit, trace, needs->audits, keeps_log);
	scan.streamed_kinds = needs->kinds | audit_kinds(&scan.audit);
	trace->arg_keys = needs->arg_keys;

	struct sink sink = sink_for(&scan);
	int status = trace_scan(trace, &sink);

	trace->arg_keys = NULL;
	if (!status) {
		repeats_report(&scan.repeats, trace);
		report_graphs(trace, scan.graphs);
		status = audit_finish(&scan.audit);
	}
	audit_release(&scan.audit);
	return status;
}

int rows_scan(struct trace *trace, const struct needs *needs, struct rows_sink *sink)
{
	uint64_t retimed = trace->amendments.retimed;
	/* An XPlane holds ten times the events of JSON, and can always be read again. */
	int status = run(trace, needs, sink, !trace_format_is(trace, FORMAT_HAS_XEVENTS));

	if (status > 0)
		status = run(trace, &(struct needs){ .audits = needs->audits | AUDIT_DEVICE },
			     &(struct rows_sink){ 0 }, true);
	return status < 0 ? -1 : trace->amendments.retimed != retimed;
}

int trace_audit(struct trace *trace, unsigned checks)
{
	if (!(checks & ~trace->amendments.audited))
		return 0;
	return rows_scan(trace, &(struct needs){ .audits = checks, .again = true },
			 &(struct rows_sink){ 0 }) < 0
		       ? -1
		       : 0;
}
