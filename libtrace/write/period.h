/* The stretch of time that a trace covers, and moving its clock's zero. */
#ifndef WRITE_PERIOD_H
#define WRITE_PERIOD_H

#include "spans/rows.h"

/* From the first valid start to the last end. All zeros is empty. */
struct period {
	bool is_known;
	wide_picos start;
	wide_picos end;
	bool doubts_zero; /* see earliest_doubts_zero() */
};

void period_include(struct period *period, wide_picos start, wide_picos end);

/*
 * An audited pass over all events, which leaves the trace ready for another. `needs` and `also` say
 * what else it is for. As rows_scan().
 */
int period_scan(struct period *period, struct trace *trace, struct needs needs,
		const struct rows_sink *also);
/* The same for its own sake: 0 or -1. */
int period_of_trace(struct trace *trace, struct period *period);

/* What brings a period near zero, if it is negative or too far for a viewer's doubles; else 0. */
wide_picos period_shift(const struct period *period);

/* The Unix time of a clock's zero once `shift` is added to its times. Either may be NO_NUMBER. */
int64_t shifted_base_ns(int64_t base_ns, wide_picos shift);

#endif
