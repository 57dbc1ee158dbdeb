/* Which events stay. */
#include "edit/filter/filter.h"

static int accepts_as(struct filter *filter, const struct event *event, enum kind kind)
{
	struct selector *selector = &filter->selector;

	if (!(selector->kinds & KIND_BIT(kind)) ||
	    (filter->dropped_kinds & (KIND_BIT(kind) | KIND_BIT(event->kind))))
		return 0;
	return selector->narrows ? selector_judge(selector, event, kind) : 1;
}

static int judge_stand_in(struct filter *filter, const struct event *event)
{
	const struct selection *selection = filter->selector.selection;
	bool asks_for_launches = selection->kinds & KIND_BIT(KIND_LAUNCH);
	int as_launch = accepts_as(filter, event, event->kind);
	int as_kernel = asks_for_launches ? as_launch : accepts_as(filter, event, KIND_KERNEL);

	if (as_launch < 0 || as_kernel < 0)
		return -1;
	if (!trace_uses_stand_ins(filter->trace))
		as_kernel = as_launch;
	else if (filter->trace->passes)
		as_launch = as_kernel;
	return as_launch * VERDICT_KEEP_IF_LAUNCH | as_kernel * VERDICT_KEEP_IF_KERNEL;
}

static bool is_cut_off(struct filter *filter, const struct event *event)
{
	const struct cutoff *cutoff = &filter->cutoff;
	struct tally *tally = &filter->tally;

	if (event->kind == KIND_PYTHON) {
		tally->cut_frames += cutoff->drops_python;
		return cutoff->drops_python;
	}
	if (!cutoff->drops_short)
		return false;

	picos worth = worth_of(&filter->worths, event);

	if (worth > cutoff->worth ||
	    (worth == cutoff->worth && tally->spared_cost >= cutoff->spare_cost))
		return false;
	if (worth == cutoff->worth)
		tally->spared_cost += filter_cost(event);
	if (event->duration > tally->longest_cut)
		tally->longest_cut = event->duration;
	tally->cut_events++;
	tally->cut_device_work += !!(KIND_BIT(event->kind) & KINDS_DEVICE);
	return true;
}

int filter_judge(struct filter *filter, const struct event *event)
{
	if (event->kind == KIND_METADATA)
		return VERDICT_KEEP;

	int verdict = event->flags & EVENT_STAND_IN
			      ? judge_stand_in(filter, event)
			      : accepts_as(filter, event, event->kind) * VERDICT_KEEP;

	if (verdict <= 0)
		return verdict ? -1 : VERDICT_DROP;
	if (is_cut_off(filter, event))
		return VERDICT_DROP;
	if (verdict == VERDICT_KEEP) {
		filter->tally.kept++;
		filter->tally.kept_kinds |= KIND_BIT(event->kind);
		filter->tally.kept_stand_in |= !!(event->flags & EVENT_STAND_IN);
	}
	return verdict;
}

bool filter_settle(struct filter *filter, enum verdict verdict)
{
	if (verdict == VERDICT_KEEP)
		return true;
	if (verdict !=
	    (trace_uses_stand_ins(filter->trace) ? VERDICT_KEEP_IF_KERNEL : VERDICT_KEEP_IF_LAUNCH))
		return false;
	filter->tally.kept++;
	return filter->tally.kept_stand_in = true;
}

bool filter_follows_flows(const struct filter *filter)
{
	const struct selector *selector = &filter->selector;
	unsigned holds_no_flows =
		KIND_BIT(KIND_PYTHON) | KIND_BIT(KIND_COUNTER) | KIND_BIT(KIND_INSTANT);

	if ((filter->dropped_kinds & KIND_BIT(KIND_FLOW)) || selector->kinds == KIND_BIT(KIND_FLOW))
		return false;
	return selector->narrows || selector->kinds != KINDS_EVENTS ||
	       (filter->dropped_kinds & ~holds_no_flows) || filter->cutoff.drops_short;
}

static int skip_event(void *context, const struct event *event)
{
	(void)context;
	(void)event;
	return 0;
}

int filter_preview(struct filter *filter)
{
	if (filter->options.scrub)
		return private_names_learn(&filter->scrubber.private, filter->trace);
	return trace_scan(filter->trace, &(struct sink){ .kinds = KIND_BIT(KIND_METADATA),
							 .again = true,
							 .event = skip_event });
}

int filter_scan(struct filter *filter, struct sink sink)
{
	unsigned kinds = filter->selector.kinds & ~filter->dropped_kinds;

	/* A flow's span must be seen even if it goes, or the flow would pass to the one around it.
	 */
	if (filter_follows_flows(filter))
		kinds |= KINDS_EVENTS & ~KIND_BIT(KIND_PYTHON);
	sink.kinds = kinds | KIND_BIT(KIND_METADATA);
	sink.reads_args = sink.orders_ties = true;
	sink.checks_all = filter->options.repair;
	sink.again |= filter->is_trial;
	filter->tally = (struct tally){ 0 };
	return trace_scan(filter->trace, &sink);
}
