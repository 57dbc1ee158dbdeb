#include "write/export.h"

#include "trace/session.h"

struct writing {
	struct export *export;
	const struct sink *sink;
	_Atomic bool has_events;
};

int export_init(struct export *export, struct trace *trace, struct output *output)
{
	*export = (struct export){ .trace = trace, .output = output };
	return selector_init(&export->selector, trace);
}

void export_release(struct export *export)
{
	selector_release(&export->selector);
	lanes_free(export->lanes);
	array_release(&export->devices);
	array_release(&export->launches);
	array_release(&export->is_stream);
	derived_release(&export->derived);
}

static int learn_track(struct export *export, const struct span *span)
{
	uint32_t process = export->trace->tracks.items[span->track]->process->index;

	while (export->devices.count <= process)
		if (!array_push(&export->devices, NO_NUMBER) ||
		    !array_push(&export->launches, false))
			return fail_memory(export->trace->error);
	if (span->kind == KIND_LAUNCH) {
		export->launchers += !export->launches.items[process];
		export->launches.items[process] = true;
		return 0;
	}
	if (export->devices.items[process] == NO_NUMBER)
		export->devices.items[process] = span->device < 0 ? UNNUMBERED : span->device;
	if (!array_extend(&export->is_stream, (size_t)span->track + 1))
		return fail_memory(export->trace->error);
	export->is_stream.items[span->track] = true;
	return 0;
}

static int survey_rows(void *context, const struct rows *rows)
{
	struct export *export = context;

	for (const struct span *span = rows->spans; span < rows->spans + rows->count; span++) {
		if ((span->kind == KIND_LAUNCH || span_is_on_gpu(span)) &&
		    learn_track(export, span) < 0)
			return -1;
		if (export->lanes && span->selected &&
		    lanes_add(export->lanes, span,
			      span_has_any(rows->facts, span, FACT(BINDS_NEXT))) < 0)
			return -1;
	}
	return 0;
}

/* 1 if it must be made again, 0 or -1. */
static int survey(struct export *export, enum lanes_rule rule, bool expects_order)
{
	struct rows_sink sink = { .context = export,
				  .add = survey_rows,
				  .selector = &export->selector };
	struct needs needs = { 0 };

	needs_add_facts(&needs, KINDS_DEVICE, FACT(DEVICE));
	needs_add_facts(&needs, KIND_BIT(KIND_FLOW), FACT(BINDS_NEXT));
	lanes_free(export->lanes);
	export->lanes = NULL;
	if (rule != LANES_NONE && !(export->lanes = lanes_new(rule, export->trace, expects_order)))
		return -1;

	int status = period_scan(&export->period, export->trace, needs, &sink);

	return status || !export->lanes ? status : lanes_assign(export->lanes);
}

int export_survey(struct export *export, enum lanes_rule rule)
{
	/* XLA sorts its lines. */
	int status = survey(export, rule, trace_format_is(export->trace, FORMAT_HAS_XEVENTS));

	if (status > 0)
		status = survey(export, rule, false);
	if (status < 0)
		return -1;
	return array_extend(&export->is_stream, export->trace->tracks.count)
		       ? 0
		       : fail_memory(export->trace->error);
}

static int take(void *context, void *part, const struct event *event)
{
	struct writing *writing = context;
	const struct sink *sink = writing->sink;
	const struct export *export = writing->export;
	struct event untimed;

	if (event->track->index >= export->is_stream.count)
		return fail(event->trace->error, "the file changed while it was being read");
	if (event->kind != KIND_METADATA) {
		int selected = selector_accepts(&export->selector, event);

		if (selected <= 0)
			return selected;
		if (!atomic_load_explicit(&writing->has_events, memory_order_relaxed))
			writing->has_events = true;
	}
	if (export->period.doubts_zero && !event->start) {
		untimed = *event;
		untimed.flags |= EVENT_UNTIMED;
		event = &untimed;
	}
	return sink->take ? sink->take(sink->context, part, event)
			  : sink->event(sink->context, event);
}

static int take_in_order(void *context, const struct event *event)
{
	return take(context, NULL, event);
}

static int commit(void *context, void *part)
{
	const struct sink *sink = ((struct writing *)context)->sink;

	return sink->commit(sink->context, part);
}

static int take_header(void *context, const struct process *process, const struct arg *arg)
{
	const struct sink *sink = ((struct writing *)context)->sink;

	return sink->header(sink->context, process, arg);
}

int export_scan(struct export *export, const struct sink *sink)
{
	struct trace *trace = export->trace;
	struct writing writing = { export, sink, false };
	struct sink events = { .context = &writing,
			       .kinds = KINDS_ALL,
			       .reads_args = true,
			       .facts = sink->facts,
			       .reads_ops = true,
			       .reads_setting = true,
			       .orders_ties = true,
			       .event = sink->take ? NULL : take_in_order,
			       .take = sink->take ? take : NULL,
			       .commit = commit,
			       .release = sink->release,
			       .part_size = sink->part_size,
			       .header = sink->header ? take_header : NULL };

	if (trace_scan(trace, &events) < 0)
		return -1;
	if (writing.has_events)
		return 0;
	return session_warn(
		trace->session, "%s: %s", trace->path,
		trace->kinds_seen & KINDS_EVENTS
			? "no event matches the selection; mltrace-info shows what there is to select"
			: "it has no events");
}

bool export_adds_flows(const struct export *export)
{
	return export->selector.kinds & ~export->trace->kinds_seen & KIND_BIT(KIND_FLOW);
}

static int64_t device_of(const struct export *export, const struct process *process)
{
	if (process->device != NO_NUMBER || process->index >= export->devices.count)
		return process->device;
	return export->devices.items[process->index];
}

int64_t export_device(const struct export *export, const struct process *process)
{
	return device_of(export, process) < 0 ? NO_NUMBER : device_of(export, process);
}

bool export_lacks_device(const struct export *export, const struct process *process)
{
	return device_of(export, process) == UNNUMBERED;
}

const char *export_producer(const struct export *export, const struct process *process)
{
	const char *producer = process_producer(export->trace, process);

	return producer ? producer : "unknown";
}

int64_t export_base_ns(const struct export *export)
{
	return shifted_base_ns(export->trace->base_ns, export->shift);
}

int export_check_nanoseconds(const struct export *export)
{
	if (picos_round_ns(export->period.end + export->shift) <= INT64_MAX)
		return 0;
	return fail(
		export->trace->error,
		"its events span over 292 years, which this format cannot hold; use --to chrome");
}

void export_add_label(struct buffer *out, struct text name, struct track_id id)
{
	if (name.size || id.number == NO_NUMBER)
		buffer_add_text(out, name.size ? name : id.word);
	else
		buffer_add_i64(out, id.number);
}

void export_add_process_label(struct buffer *out, const struct process *process)
{
	export_add_label(out, process->name, process->pid);
	if (!process->labels.size)
		return;
	buffer_add_string(out, " (");
	buffer_add_text(out, process->labels);
	buffer_add_byte(out, ')');
}
