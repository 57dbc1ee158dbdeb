#include "write/period.h"

#include "spans/audit/audit.h"

/* Up to a day from zero, microseconds in a double are exact to far less than a nanosecond. */
#define NEAR_ZERO (86400 * (wide_picos)PICOS_PER_SECOND)

void period_include(struct period *period, wide_picos start, wide_picos end)
{
	if (!period->is_known || start < period->start)
		period->start = start;
	if (!period->is_known || end > period->end)
		period->end = end;
	period->is_known = true;
}

void period_see(struct period *period, const struct event *event)
{
	if (event->kind == KIND_METADATA || event->flags & EVENT_UNTIMED)
		return;
	earliest_see(&period->earliest, event);
	period_include(period, event->start, event_end(event));
	period->start = earliest_time(&period->earliest);
}

static int see(void *period, const struct event *event)
{
	period_see(period, event);
	return 0;
}

int period_of_trace(struct trace *trace, struct period *period)
{
	struct sink sink = {
		.context = period, .kinds = KINDS_EVENTS, .again = true, .event = see
	};

	int status = trace_scan_audited(trace, &sink, AUDIT_ALL);

	if (status <= 0)
		return status;
	*period = (struct period){ 0 };
	return trace_scan(trace, &sink);
}

wide_picos period_shift(const struct period *period)
{
	if (period->start >= 0 && period->start <= NEAR_ZERO)
		return 0;

	/* A whole second, and strictly earlier: a start of 0 could pass for one never set. */
	wide_picos before = period->start - 1;

	return -(before / PICOS_PER_SECOND - (before % PICOS_PER_SECOND < 0)) * PICOS_PER_SECOND;
}

int64_t shifted_base_ns(int64_t base_ns, wide_picos shift)
{
	if (!shift)
		return base_ns;

	wide_picos moved = (base_ns == NO_NUMBER ? 0 : base_ns) - shift / PICOS_PER_NS;

	return moved > INT64_MIN && moved <= INT64_MAX ? (int64_t)moved : NO_NUMBER;
}
