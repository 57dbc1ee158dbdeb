#include "model/timed.h"

#include "model/nesting.h"
#include "model/repeats.h"

struct timed_pass {
	struct selector *selector;
	const struct timed_sink *sink;
	struct self_times self_times;
	struct details details;
	struct repeats repeats;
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
	int selected = selector_accepts(pass->selector, event);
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
	return sink->add(sink->context, tag, event->duration,
			 event->occurrences ? event->occurrences : 1,
			 event->duration || !(event->flags & EVENT_UNTIMED));
}

static int take_self_time(void *context, uint32_t tag, picos self_time)
{
	const struct timed_sink *sink = ((struct timed_pass *)context)->sink;

	return sink->add(sink->context, tag, self_time, 1, true);
}

int timed_scan(struct selector *selector, const struct timed_sink *sink)
{
	struct timed_pass pass = { .selector = selector, .sink = sink };
	struct sink events = { .context = &pass,
			       .kinds = selector->kinds,
			       .reads_args = sink->reads_args || selector->reads_args,
			       .event = take_event };
	int status = trace_scan(selector->trace, &events);

	if (!status)
		status = self_times_finish(&pass.self_times, take_self_time, &pass,
					   selector->trace->error);
	self_times_release(&pass.self_times);
	details_release(&pass.details);
	return status;
}
