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

struct scan {
	struct period *period;
	const struct rows_sink *also;
};

static int add_rows(void *context, const struct rows *rows)
{
	const struct scan *scan = context;

	for (const struct span *span = rows->spans; span < rows->spans + rows->count; span++)
		if (span_is_timed(span))
			period_include(scan->period, span->start, span_end(span));
	return scan->also->add ? scan->also->add(scan->also->context, rows) : 0;
}

int period_scan(struct period *period, struct trace *trace, struct needs needs,
		const struct rows_sink *also)
{
	struct scan scan = { period, also };
	struct rows_sink sink = { .context = &scan, .add = add_rows, .selector = also->selector };

	*period = (struct period){ 0 };
	needs.kinds = KINDS_EVENTS;
	needs.audits = AUDIT_ALL;
	needs.again = needs.finds_earliest = true;
	/* An XPlane has numbered its names already. */
	needs.numbers_names = trace_format_is(trace, FORMAT_HAS_XEVENTS);

	int status = rows_scan(trace, &needs, &sink);

	period->start = earliest_time(&sink.earliest);
	period->doubts_zero = earliest_doubts_zero(&sink.earliest);
	return status;
}

int period_of_trace(struct trace *trace, struct period *period)
{
	int status = 1;

	while (status > 0)
		status = period_scan(period, trace, (struct needs){ 0 }, &(struct rows_sink){ 0 });
	return status;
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
