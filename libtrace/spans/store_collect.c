/* The store's one pass: from events to spans and their labels. */
#include "spans/launches.h"
#include "spans/store_loader.h"
#include "trace/selection.h"

#define SPANS_LIMIT 4000000000U
#define KINDS_WITHIN (KINDS_HOST | KIND_BIT(KIND_PYTHON) | KIND_BIT(KIND_OTHER))
#define KINDS_MOVABLE (KINDS_DEVICE | KIND_BIT(KIND_FLOW) | KIND_BIT(KIND_DERIVED))
#define DETAILS_XLA_LINKS                                                                          \
	(DETAIL_BIT(DETAIL_GROUP) | DETAIL_BIT(DETAIL_PRODUCER) |                                  \
	 DETAIL_BIT(DETAIL_PRODUCER_TYPE) | DETAIL_BIT(DETAIL_CONSUMER) |                          \
	 DETAIL_BIT(DETAIL_CONSUMER_TYPE) | DETAIL_BIT(DETAIL_RUN) |                               \
	 DETAIL_BIT(DETAIL_RUN_DEVICE))
#define DETAILS_FINE (DETAIL_BIT(DETAIL_FINE_START) | DETAIL_BIT(DETAIL_FINE_END))

/* Parsing arguments is most of the cost of a span, and most of PyTorch's need none. */
static unsigned details_wanted(const struct loader *loader, const struct event *event)
{
	unsigned kind = KIND_BIT(event->kind);
	const char *producer = process_producer(event->trace, event->track->process);
	unsigned wanted = 0;

	if (event->kind == KIND_PYTHON)
		return 0;
	if (event->flags & EVENT_XLA)
		wanted |= DETAILS_XLA_LINKS;
	if (event->flags & EVENT_NESTS)
		wanted |= DETAILS_CLOCK;
	if (event->kind == KIND_STEP || (event->flags & EVENT_DEVICE_STEP))
		wanted |= DETAIL_BIT(DETAIL_STEP);
	if (event->kind == KIND_OP && !(event->flags & EVENT_XLA) && loader->selection->within)
		wanted |= DETAIL_BIT(DETAIL_SEQUENCE);
	if (event->kind == KIND_LAUNCH && !(event->flags & EVENT_STAND_IN))
		wanted |= DETAIL_BIT(DETAIL_CORRELATION);
	if (((kind & KINDS_HOST) || (event->flags & EVENT_ON_HOST)) && producer_is_paddle(producer))
		wanted |= DETAILS_FINE;
	if (!(kind & KINDS_HOST))
		wanted |= DETAIL_BIT(DETAIL_CORRELATION) | DETAIL_BIT(DETAIL_DEVICE);
	return wanted;
}

static int64_t number_or(const struct details *details, enum detail detail, int64_t fallback)
{
	return details_have(details, detail) ? details->number[detail] : fallback;
}

/* Labels the span that came last. */
static int add_label(struct loader *loader, enum label_kind kind, int64_t id, int64_t type)
{
	struct label label = { id, type, (uint32_t)loader->store->spans.count - 1, 0 };

	return array_push(&loader->labels[kind], label) ? 0 : fail_memory(loader->error);
}

static int label_links(struct loader *loader, const struct event *event)
{
	const struct details *details = &loader->details;
	const struct {
		enum label_kind kind;
		enum detail id;
		int64_t type;
	} links[] = {
		{ event->kind == KIND_LAUNCH ? LABEL_LAUNCH : LABEL_LAUNCHED, DETAIL_CORRELATION,
		  0 },
		{ LABEL_PRODUCER, DETAIL_PRODUCER, number_or(details, DETAIL_PRODUCER_TYPE, 0) },
		{ LABEL_CONSUMER, DETAIL_CONSUMER, number_or(details, DETAIL_CONSUMER_TYPE, 0) },
		{ LABEL_RUN, DETAIL_RUN, details_number(details, DETAIL_RUN_DEVICE) },
		{ LABEL_SEQUENCE, DETAIL_SEQUENCE, 0 },
		{ LABEL_GROUP, DETAIL_GROUP, 0 },
	};

	for (size_t i = 0; i < COUNT_OF(links); i++)
		if (details_have(details, links[i].id) &&
		    add_label(loader, links[i].kind, details->number[links[i].id], links[i].type) <
			    0)
			return -1;
	return 0;
}

static int label_marker(struct loader *loader, const struct event *event)
{
	int is_marker = event->kind == KIND_STEP;

	if (loader->options.step_marker &&
	    (KIND_BIT(event->kind) & (KINDS_HOST | KIND_BIT(KIND_PYTHON))))
		is_marker = pattern_match(loader->options.step_marker, event->name, loader->error);
	if (is_marker < 0 || (!is_marker && !(event->flags & EVENT_DEVICE_STEP)))
		return is_marker;
	return add_label(loader, is_marker ? LABEL_MARKER : LABEL_DEVICE_STEP,
			 details_number(&loader->details, DETAIL_STEP), 0);
}

static int keep_fine_times(struct loader *loader)
{
	const int64_t *numbers = loader->details.number;
	size_t count = loader->store->spans.count;

	if ((loader->details.found & DETAILS_FINE) != DETAILS_FINE)
		return 0;
	if (!array_extend(&loader->fine_times, count))
		return fail_memory(loader->error);
	loader->fine_times.items[count - 1] =
		(struct fine_times){ numbers[DETAIL_FINE_START], numbers[DETAIL_FINE_END] };
	return 0;
}

static int label_span(struct loader *loader, const struct event *event)
{
	uint32_t name;

	if (loader->details.found &&
	    (label_links(loader, event) < 0 || keep_fine_times(loader) < 0))
		return -1;
	if (event->occurrences > 1 &&
	    add_label(loader, LABEL_OCCURRENCES, (int64_t)event->occurrences, 0) < 0)
		return -1;
	if ((event->flags & EVENT_STAND_IN) &&
	    (names_intern(&loader->store->names, event_kernel_name(event), &name, loader->error) <
		     0 ||
	     add_label(loader, LABEL_KERNEL_NAME, name, 0) < 0))
		return -1;
	return label_marker(loader, event);
}

static int note_process(struct loader *loader, const struct event *event)
{
	uint32_t index = event->track->process->index;

	if (!array_extend(&loader->processes, (size_t)index + 1))
		return fail_memory(loader->error);

	struct process_facts *process = &loader->processes.items[index];

	if (!process->arrival)
		process->arrival = (uint32_t)loader->store->spans.count + 1;
	process->has_ops |= (event->kind == KIND_OP || event->kind == KIND_ANNOTATION) &&
			    !(event->flags & EVENT_XLA);
	return 0;
}

static int add_span(struct loader *loader, const struct event *event, uint32_t tag, bool is_within)
{
	struct store *store = loader->store;
	uint32_t index = (uint32_t)store->spans.count;
	int64_t device = number_or(&loader->details, DETAIL_DEVICE, -1);
	struct span span = {
		.start = event->start,
		.duration = event->duration,
		.cost = event->duration,
		.track = event->track->index,
		.parent = NO_SPAN,
		.cause = NO_SPAN,
		.step = NO_STEP,
		.tag = tag,
		.device = device >= 0 && device <= INT32_MAX ? (int32_t)device : -1,
		.flags = (uint16_t)event->flags,
		.kind = (uint8_t)event->kind,
		.in_scope = is_within,
		.aggregate = event->occurrences > 1,
	};

	if (index >= SPANS_LIMIT)
		return fail(loader->error, "more than %u spans, which is the limit", SPANS_LIMIT);
	if (names_intern(&store->names, event->name, &span.name, loader->error) < 0)
		return -1;
	if (!array_push(&store->spans, span) || !array_push(&loader->offsets, event->offset))
		return fail_memory(loader->error);
	if ((event->flags & EVENT_NESTS) && span_is_timed(&span) && !span.aggregate &&
	    self_times_add(&loader->self_times, event, &loader->details, &index) < 0)
		return -1;
	return label_span(loader, event);
}

/* Whether --within names this span: 1, 0 or -1. */
static int note_within(struct loader *loader, const struct event *event)
{
	struct interval interval = { event->start, event->duration, event->track->index, 0 };

	if (!loader->selection->within || !(KIND_BIT(event->kind) & KINDS_WITHIN))
		return 0;

	int matches = pattern_match(loader->selection->within, event->name, loader->error);

	if (matches <= 0 || (event->flags & EVENT_UNTIMED))
		return matches;
	if (!array_push(&loader->named_spans, (struct named_span){ interval, event->offset }))
		return fail_memory(loader->error);
	return 1;
}

/* Whether to keep a span of a kind that was not asked for, by its details: 1, 0 or -1. */
static int is_needed(struct loader *loader, const struct event *event)
{
	unsigned links = DETAIL_BIT(DETAIL_CONSUMER) | DETAIL_BIT(DETAIL_GROUP);

	if (event->kind == KIND_PYTHON && loader->options.step_marker)
		return pattern_match(loader->options.step_marker, event->name, loader->error);
	if (event->flags & (EVENT_PROGRAM_RUN | EVENT_DEVICE_STEP))
		return 1;
	if (event->kind != KIND_DERIVED || !(event->flags & EVENT_XLA))
		return 0;
	return details_read(&loader->details, event, links) < 0 ? -1
								: !!(loader->details.found & links);
}

static int keep_arrow_end(struct loader *loader, const struct event *event)
{
	struct arrow_end end = { .time = event->start, .track = event->track->index };
	int is_arrow = arrow_read(event, &loader->details, &end.id, &end.is_tail);

	if (is_arrow <= 0)
		return is_arrow;
	return array_push(&loader->arrow_ends, end) ? 0 : fail_memory(loader->error);
}

static int take_span(struct loader *loader, const struct event *event, int is_kept, uint32_t tag)
{
	int is_within = note_within(loader, event);
	unsigned wanted = is_kept > 0 ? details_wanted(loader, event) : 0;
	bool has_id = wanted & DETAIL_BIT(DETAIL_CORRELATION);

	loader->details.found = 0;
	if (is_within < 0 || is_kept < 0 || note_process(loader, event) < 0 ||
	    (wanted && details_read(&loader->details, event, wanted) < 0) ||
	    audit_see(&loader->audit, event, has_id ? &loader->details : NULL) < 0)
		return -1;
	return is_kept ? add_span(loader, event, tag, is_within) : 0;
}

static int take_event(void *context, const struct event *event)
{
	struct loader *loader = context;
	const struct store_options *options = &loader->options;
	bool is_wanted = KIND_BIT(event->kind) & options->kinds;
	uint32_t tag = 0;
	int verdict =
		is_wanted && options->inspect ? options->inspect(options->context, event, &tag) : 0;

	earliest_see(&loader->earliest, event);
	if (!(KIND_BIT(event->kind) & KINDS_MOVABLE))
		earliest_see(&loader->earliest_unmoved, event);
	if (verdict < 0 || (event->kind == KIND_FLOW && keep_arrow_end(loader, event) < 0))
		return -1;
	if (event->phase != 'X') {
		loader->has_other_events |= is_wanted;
		return 0;
	}
	return take_span(loader, event,
			 is_wanted ? verdict != STORE_SKIP : is_needed(loader, event), tag);
}

static void amend(const struct store *store, enum kind kind, uint64_t offset, uint32_t track,
		  wide_picos *start, picos *duration)
{
	struct event event = { .start = *start,
			       .duration = *duration,
			       .kind = kind,
			       .phase = 'X',
			       .track = store->trace->tracks.items[track],
			       .offset = offset };

	amendments_apply(&store->trace->amendments, &event);
	*start = event.start;
	*duration = event.duration;
}

/* What the audit has only now found. No span that --within names, or that nests, can move. */
static void amend_times(struct loader *loader)
{
	struct store *store = loader->store;

	loader->earliest = loader->earliest_unmoved;
	for (size_t i = 0; i < store->spans.count; i++) {
		struct span *span = &store->spans.items[i];
		picos recorded = span->duration;

		if (!(span->flags & EVENT_RETIMED))
			amend(store, span->kind, loader->offsets.items[i], span->track,
			      &span->start, &span->duration);
		span->cost -= recorded - span->duration;
		earliest_see(&loader->earliest,
			     &(struct event){ .start = span->start, .flags = span->flags });
	}
	for (size_t i = 0; i < loader->named_spans.count; i++) {
		struct named_span *named = &loader->named_spans.items[i];

		amend(store, KIND_PYTHON, named->offset, named->interval.group,
		      &named->interval.start, &named->interval.duration);
	}
	for (size_t i = 0; i < loader->arrow_ends.count; i++) {
		struct arrow_end *end = &loader->arrow_ends.items[i];

		amend(store, KIND_FLOW, NO_OFFSET, end->track, &end->time, &(picos){ 0 });
	}
}

static int set_cost(void *context, uint32_t span, picos self_time)
{
	((struct store *)context)->spans.items[span].cost = self_time;
	return 0;
}

/* What depends on the whole file: a process may be named after its events. */
static void complete_spans(struct loader *loader)
{
	struct store *store = loader->store;
	const struct labels *stand_ins = &loader->labels[LABEL_KERNEL_NAME];
	bool doubts_zero = earliest_doubts_zero(&loader->earliest);

	for (size_t i = 0; i < store->spans.count; i++) {
		struct span *span = &store->spans.items[i];
		int64_t device = store_track(store, span)->process->device;
		unsigned kind = KIND_BIT(span->kind);

		if (doubts_zero && !span->start)
			span->flags |= EVENT_UNTIMED;
		if (kind & (KINDS_HOST | KIND_BIT(KIND_PYTHON)))
			continue;
		if (span->device < 0 && device >= 0 && device <= INT32_MAX)
			span->device = (int32_t)device;
		span->on_device =
			span->device >= 0 ||
			((kind & KINDS_DEVICE) && !(span->flags & (EVENT_NESTS | EVENT_ON_HOST)));
	}
	for (size_t i = 0; i < stand_ins->count && trace_uses_stand_ins(store->trace); i++) {
		struct span *span = &store->spans.items[stand_ins->items[i].span];

		span->kind = KIND_KERNEL;
		span->name = (uint32_t)stand_ins->items[i].id;
	}
}

int loader_collect(struct loader *loader)
{
	struct store *store = loader->store;
	struct sink sink = { .context = loader,
			     .kinds = loader->options.kinds | KIND_BIT(KIND_DERIVED),
			     .reads_args = true,
			     .skims_torch_args =
				     !loader->options.inspect || loader->options.skims_torch_args,
			     .reads_args_of = loader->options.reads_args_of,
			     .reads_ops = loader->options.reads_ops,
			     .again = loader->options.again,
			     .event = take_event };

	if (!store->trace->has_schema_version)
		sink.kinds |= KIND_BIT(KIND_FLOW);
	if (loader->selection->within)
		sink.kinds |= KINDS_WITHIN;
	if (loader->options.step_marker)
		sink.kinds |= KIND_BIT(KIND_PYTHON);
	if (loader->options.finds_earliest || loader->selection->has_window)
		sink.kinds |= KINDS_EVENTS;
	audit_begin(&loader->audit, store->trace,
		    sink.kinds & KIND_BIT(KIND_PYTHON) ? AUDIT_ALL : AUDIT_DEVICE);
	if (trace_scan(store->trace, &sink) < 0 ||
	    self_times_finish(&loader->self_times, set_cost, store, loader->error) < 0)
		return -1;
	self_times_release(&loader->self_times);

	int has_false_times = audit_finish(&loader->audit);

	audit_release(&loader->audit);
	if (has_false_times < 0)
		return -1;
	if (has_false_times)
		amend_times(loader);
	if (!array_extend(&loader->processes, store->trace->processes.count))
		return fail_memory(loader->error);
	store->earliest = earliest_time(&loader->earliest);
	complete_spans(loader);
	return 0;
}
