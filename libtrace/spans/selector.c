#include "spans/selector.h"

#include "spans/audit/audit.h"
#include "trace/earliest.h"
#include "trace/session.h"

static int see_start(void *earliest, const struct event *event)
{
	earliest_see(earliest, event);
	return 0;
}

static int find_earliest(struct selector *selector)
{
	struct earliest earliest = { 0 };
	struct sink sink = {
		.context = &earliest, .kinds = KINDS_EVENTS, .again = true, .event = see_start
	};

	int status = trace_scan_audited(selector->trace, &sink, AUDIT_DEVICE);

	if (status > 0) {
		earliest = (struct earliest){ 0 };
		status = trace_scan(selector->trace, &sink);
	}
	if (status < 0)
		return -1;
	selector->earliest = earliest_time(&earliest);
	return 0;
}

static int load_store(struct selector *selector)
{
	struct store_options options = { .kinds = selector->kinds & KINDS_EVENTS,
					 .again = true,
					 .warns_of_no_launch = true };

	selector->store = malloc(sizeof(*selector->store));
	if (!selector->store)
		return fail_memory(selector->trace->error);
	if (store_load(selector->store, selector->trace, &options) < 0)
		return -1;
	selector->earliest = selector->store->earliest;
	return 0;
}

int selector_init(struct selector *selector, struct trace *trace, unsigned default_kinds,
		  bool needs_store)
{
	const struct selection *selection = &trace->session->selection;

	*selector = (struct selector){
		.trace = trace,
		.selection = selection,
		.kinds = selection->kinds ? selection->kinds : default_kinds,
		.narrows = selection_narrows(selection),
		.reads_args = selection->has_device,
	};
	if (needs_store || selection->has_steps || selection->within)
		return load_store(selector);
	return selection->has_window ? find_earliest(selector) : 0;
}

void selector_release(struct selector *selector)
{
	if (selector->store)
		store_release(selector->store);
	free(selector->store);
	details_release(&selector->details);
	*selector = (struct selector){ 0 };
}

static int judge_device(struct selector *selector, const struct event *event, enum kind kind)
{
	struct details *details = &selector->details;
	int64_t device = -1;

	if (!(KIND_BIT(event->kind) & (KINDS_HOST | KIND_BIT(KIND_PYTHON)))) {
		if (details_read(details, event, DETAIL_BIT(DETAIL_DEVICE)) < 0)
			return -1;
		device = details_have(details, DETAIL_DEVICE) ? details->number[DETAIL_DEVICE]
							      : event->track->process->device;
	}
	return selection_accepts_device(selector->selection, kind, device);
}

int selector_judge(struct selector *selector, const struct event *event, enum kind kind)
{
	const struct selection *selection = selector->selection;

	if (!selection_accepts_time(selection, event->start - selector->earliest, event->duration,
				    !(event->flags & EVENT_UNTIMED)))
		return 0;
	if ((selection->has_steps || selection->within) && !store_in_scope(selector->store, event))
		return 0;

	struct text name = kind == KIND_KERNEL ? event_kernel_name(event) : event->name;
	int accepted = selection_accepts_name(selection, name, selector->trace->error);

	return accepted > 0 && selection->has_device ? judge_device(selector, event, kind)
						     : accepted;
}
