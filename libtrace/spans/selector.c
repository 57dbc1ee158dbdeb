#include "spans/selector.h"

#include "spans/audit/audit.h"
#include "trace/earliest.h"
#include "trace/session.h"

static int find_earliest(struct selector *selector)
{
	struct needs needs = {
		.kinds = KINDS_EVENTS, .again = true, .audits = AUDIT_DEVICE, .finds_earliest = true
	};
	int status = 1;

	while (status > 0) {
		struct rows_sink sink = { 0 };

		status = rows_scan(selector->trace, &needs, &sink);
		selector->earliest = earliest_time(&sink.earliest);
	}
	return status;
}

static int load_store(struct selector *selector)
{
	struct needs needs = { .stored_kinds = selector->kinds,
			       .again = true,
			       .warns_of_no_launch = true };

	selector->store = malloc(sizeof(*selector->store));
	if (!selector->store)
		return fail_memory(selector->trace->error);
	if (store_load(selector->store, selector->trace, &needs) < 0 ||
	    store_index_offsets(selector->store) < 0)
		return -1;
	selector->earliest = selector->store->earliest;
	return 0;
}

int selector_init(struct selector *selector, struct trace *trace)
{
	const struct selection *selection = &trace->session->selection;

	*selector = (struct selector){
		.trace = trace,
		.selection = selection,
		.kinds = selection->kinds ? selection->kinds : KINDS_EVENTS,
		.narrows = selection_narrows(selection),
		.reads_args = selection->has_device,
	};
	if (selection_needs_links(selection))
		return load_store(selector);
	return selection->has_window ? find_earliest(selector) : 0;
}

void selector_release(struct selector *selector)
{
	if (selector->store)
		store_release(selector->store);
	free(selector->store);
	*selector = (struct selector){ 0 };
}

static int judge_device(const struct selector *selector, const struct event *event, enum kind kind)
{
	struct facts facts;
	int64_t device = -1;

	if (!(KIND_BIT(event->kind) & (KINDS_HOST | KIND_BIT(KIND_PYTHON)))) {
		if (facts_read(&facts, event, FACT(DEVICE)) < 0)
			return -1;
		device = facts_have(&facts, FACT_DEVICE) ? facts.values[FACT_DEVICE]
							 : event->track->process->device;
	}
	return selection_accepts_device(selector->selection, kind, device);
}

int selector_judge(const struct selector *selector, const struct event *event, enum kind kind)
{
	const struct selection *selection = selector->selection;

	if (!selection_accepts_time(selection, event->start - selector->earliest, event->duration,
				    !(event->flags & EVENT_UNTIMED)))
		return 0;
	if (selector->store) {
		uint32_t span = store_find(selector->store, event->offset);

		if (span == NO_SPAN || !selector->store->spans.items[span].in_scope)
			return 0;
	}

	struct text name = kind == KIND_KERNEL ? event_kernel_name(event) : event->name;
	int accepted = selection_accepts_name(selection, name, selector->trace->error);

	return accepted > 0 && selection->has_device ? judge_device(selector, event, kind)
						     : accepted;
}
