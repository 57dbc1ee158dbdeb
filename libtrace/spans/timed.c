#include "spans/timed.h"

#include "spans/audit/audit.h"
#include "spans/nesting.h"
#include "trace/repeats.h"

/* Work that is long enough for its duration to be false, so that its cost must wait. */
struct long_work {
	uint64_t offset;
	picos duration;
	uint64_t tag;
};

struct timed_pass {
	struct selector *selector;
	const struct timed_sink *sink;
	struct self_times self_times;
	struct details details;
	struct repeats repeats;
	struct audit audit;
	ARRAY(struct long_work) long_work;
};

static int defer(struct timed_pass *pass, const struct event *kernel, const uint32_t *tag)
{
	if (details_read(&pass->details, kernel, DETAILS_CLOCK) < 0)
		return -1;
	return self_times_add(&pass->self_times, kernel, &pass->details, tag);
}

static int take_event(void *context, const struct event *event)
{
	struct timed_pass *pass = context;
	const struct timed_sink *sink = pass->sink;
	bool nests = (event->flags & (EVENT_NESTS | EVENT_UNTIMED)) == EVENT_NESTS;
	int selected = audit_see(&pass->audit, event, NULL) < 0
			       ? -1
			       : selector_accepts(pass->selector, event);
	uint32_t tag;

	if (selected <= 0)
		return !selected && nests ? defer(pass, event, NULL) : selected;

	/* Where launches are wanted as well, it counts as one of those whatever follows. */
	bool stands_in =
		(event->flags & EVENT_STAND_IN) && !(pass->selector->kinds & KIND_BIT(KIND_LAUNCH));

	repeats_watch(&pass->repeats, event);
	if (sink->tag(sink->context, event, stands_in, &tag) < 0)
		return -1;
	if (nests && event->occurrences <= 1)
		return defer(pass, event, &tag);
	if (event->duration >= OVERRUN_MIN && pass->audit.checks && event_is_on_gpu(event) &&
	    !(event->flags & EVENT_UNTIMED))
		return array_push(&pass->long_work,
				  (struct long_work){ event->offset, event->duration, tag })
			       ? 0
			       : fail_memory(event->trace->error);
	return sink->add(sink->context, tag, event->duration,
			 event->occurrences ? event->occurrences : 1,
			 event->duration || !(event->flags & EVENT_UNTIMED));
}

static int take_self_time(void *context, uint32_t tag, picos self_time)
{
	const struct timed_sink *sink = ((struct timed_pass *)context)->sink;

	return sink->add(sink->context, tag, self_time, 1, true);
}

static int add_long_work(struct timed_pass *pass)
{
	const struct selector *selector = pass->selector;

	for (size_t i = 0; i < pass->long_work.count; i++) {
		const struct long_work *work = &pass->long_work.items[i];
		const struct amendment *amendment =
			amendments_find(&selector->trace->amendments, work->offset);
		picos cost = work->duration - (amendment ? amendment->cut : 0);

		if (cost >= selector->selection->min_duration &&
		    pass->sink->add(pass->sink->context, (uint32_t)work->tag, cost, 1, true) < 0)
			return -1;
	}
	return 0;
}

int timed_scan(struct selector *selector, const struct timed_sink *sink)
{
	struct trace *trace = selector->trace;
	struct timed_pass pass = { .selector = selector, .sink = sink };
	struct sink events = { .context = &pass,
			       .reads_args = sink->reads_args || selector->reads_args,
			       .reads_ops = sink->reads_ops,
			       .event = take_event };

	if ((selector->kinds & KIND_BIT(KIND_PYTHON)) && trace_audit(trace, AUDIT_FRAMES) < 0)
		return -1;
	audit_begin(&pass.audit, trace, selector->kinds & KINDS_DEVICE ? AUDIT_OVERRUNS : 0);
	events.kinds = selector->kinds | audit_kinds(&pass.audit);

	bool failed = trace_scan(trace, &events) < 0 || audit_finish(&pass.audit) < 0 ||
		      add_long_work(&pass) < 0 ||
		      self_times_finish(&pass.self_times, take_self_time, &pass, trace->error) < 0;

	audit_release(&pass.audit);
	array_release(&pass.long_work);
	self_times_release(&pass.self_times);
	details_release(&pass.details);
	return -failed;
}
