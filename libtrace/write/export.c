#include "write/export.h"

#include "spans/audit/audit.h"
#include "trace/session.h"

struct pass {
	struct export *export;
	const struct export_sink *sink;
	bool has_events;
};

int export_init(struct export *export, struct trace *trace, struct output *output)
{
	*export = (struct export){ .trace = trace, .output = output };
	return selector_init(&export->selector, trace, KINDS_EVENTS, false);
}

void export_release(struct export *export)
{
	selector_release(&export->selector);
	lanes_free(export->lanes);
	array_release(&export->devices);
	array_release(&export->process_kinds);
	array_release(&export->is_stream);
	derived_release(&export->derived);
}

static int is_selected(struct export *export, const struct event *event)
{
	return event->kind == KIND_METADATA ? 1 : selector_accepts(&export->selector, event);
}

static int learn_device(struct export *export, const struct event *event)
{
	struct details *details = &export->selector.details;
	uint32_t index = event->track->process->index;

	while (export->devices.count <= index)
		if (!array_push(&export->devices, NO_NUMBER))
			return fail_memory(export->trace->error);
	if (export->devices.items[index] != NO_NUMBER)
		return 0;
	if (details_read(details, event, DETAIL_BIT(DETAIL_DEVICE)) < 0)
		return -1;
	export->devices.items[index] =
		details_have(details, DETAIL_DEVICE) && details->number[DETAIL_DEVICE] >= 0
			? details->number[DETAIL_DEVICE]
			: UNNUMBERED;
	return 0;
}

static int survey_event(void *context, const struct event *event)
{
	struct export *export = context;
	uint32_t process = event->track->process->index;

	period_see(&export->period, event);
	if (!array_extend(&export->process_kinds, (size_t)process + 1) ||
	    !array_extend(&export->is_stream, (size_t)event->track->index + 1))
		return fail_memory(export->trace->error);
	export->is_stream.items[event->track->index] |= event_is_on_gpu(event);
	export->launchers += !!(KIND_BIT(event->kind) & KIND_BIT(KIND_LAUNCH) &
				~export->process_kinds.items[process]);
	export->process_kinds.items[process] |= KIND_BIT(event->kind);
	if (event_is_on_gpu(event) && learn_device(export, event) < 0)
		return -1;
	if (!export->lanes)
		return 0;

	int selected = is_selected(export, event);

	return selected > 0 ? lanes_add(export->lanes, event) : selected;
}

/* 1 if it must be made again, 0 or -1. */
static int survey(struct export *export, enum lanes_rule rule)
{
	struct sink sink = { .context = export,
			     .kinds = KINDS_ALL,
			     .reads_args = true,
			     .orders_ties = true,
			     .event = survey_event };

	export->period = (struct period){ 0 };
	lanes_free(export->lanes);
	export->lanes = rule == LANES_NONE ? NULL : lanes_new(rule, export->trace->error);
	if (rule != LANES_NONE && !export->lanes)
		return fail_memory(export->trace->error);
	return trace_scan_audited(export->trace, &sink, AUDIT_ALL);
}

int export_survey(struct export *export, enum lanes_rule rule)
{
	int status = survey(export, rule);

	if (status > 0)
		status = survey(export, rule);
	if (status < 0)
		return -1;
	return export->lanes ? lanes_assign(export->lanes) : 0;
}

static int pass_event(void *context, const struct event *event)
{
	struct pass *pass = context;
	struct seat seat = { 0 };
	int selected = is_selected(pass->export, event);

	if (selected <= 0)
		return selected;
	pass->has_events |= event->kind != KIND_METADATA;
	if (pass->export->lanes && lanes_next(pass->export->lanes, &seat) < 0)
		return -1;
	if (event->start || !earliest_doubts_zero(&pass->export->period.earliest))
		return pass->sink->event(pass->sink->context, event, &seat);

	struct event untimed = *event;

	untimed.flags |= EVENT_UNTIMED;
	return pass->sink->event(pass->sink->context, &untimed, &seat);
}

static int pass_header(void *context, const struct process *process, const struct arg *arg)
{
	const struct pass *pass = context;

	return pass->sink->header(pass->sink->context, process, arg);
}

int export_scan(struct export *export, const struct export_sink *sink)
{
	struct trace *trace = export->trace;
	struct pass pass = { export, sink, false };
	struct sink events = { .context = &pass,
			       .kinds = KINDS_ALL,
			       .reads_args = true,
			       .reads_ops = true,
			       .orders_ties = true,
			       .event = pass_event,
			       .header = sink->header ? pass_header : NULL };

	if (trace_scan(trace, &events) < 0)
		return -1;
	if (pass.has_events)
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
