#include "read/chrome/rocprof_times.h"

#include "read/json/lex.h"

#define LAST_NS (PICOS_PER_US - PICOS_PER_NS)

void rocprof_time_span(struct event *span, struct text args)
{
	struct trace *trace = span->trace;
	int64_t begin_ns;
	int64_t end_ns;

	if (!json_to_i64(json_find_member(args, "BeginNs"), &begin_ns) ||
	    !json_to_i64(json_find_member(args, "EndNs"), &end_ns) || begin_ns < 0 ||
	    end_ns < begin_ns || end_ns - begin_ns > DURATION_MAX / PICOS_PER_NS)
		return;

	wide_picos begin = (wide_picos)begin_ns * PICOS_PER_NS;
	wide_picos lead = begin - span->start;

	/* Where "ts" counts from some other moment, the latest that it can be keeps each flow's
	 * tail in its call. */
	if (!trace->has_fine_origin)
		trace->fine_origin = lead >= 0 && lead < PICOS_PER_US ? 0 : lead - LAST_NS;
	trace->has_fine_origin = true;
	if (!trace->producer)
		trace->producer = "rocprof";
	if (lead >= trace->fine_origin && lead - trace->fine_origin < 2 * PICOS_PER_US)
		span->start = begin - trace->fine_origin;
	span->duration = (end_ns - begin_ns) * PICOS_PER_NS;
	span->flags |= EVENT_RETIMED;
}

void rocprof_time_flow(struct event *flow)
{
	if (flow->phase != 't' || !text_is(flow->category, "DataFlow") ||
	    flow->start % PICOS_PER_US)
		return;
	flow->start += LAST_NS + (flow->trace->fine_origin ? PICOS_PER_US : 0);
	flow->flags |= EVENT_RETIMED;
}
