/* Finding the start of a trace: the moment that --start and --end are measured from. */
#ifndef TRACE_EARLIEST_H
#define TRACE_EARLIEST_H

#include "trace/event.h"

/* All zeros has seen nothing. Starts of exactly 0 are kept apart: they may be times never set. */
struct earliest {
	wide_picos other;
	bool has_other;
	bool has_zero;
};

static inline void earliest_see(struct earliest *earliest, wide_picos start)
{
	if (!start) {
		earliest->has_zero = true;
	} else if (!earliest->has_other || start < earliest->other) {
		earliest->other = start;
		earliest->has_other = true;
	}
}

static inline void earliest_merge(struct earliest *into, const struct earliest *from)
{
	if (from->has_other)
		earliest_see(into, from->other);
	into->has_zero |= from->has_zero;
}

/* Whether starts of 0 are not to be believed, since all others are over a day later. */
static inline bool earliest_doubts_zero(const struct earliest *earliest)
{
	return earliest->other > 24 * 60 * 60 * PICOS_PER_SECOND;
}

static inline wide_picos earliest_time(const struct earliest *earliest)
{
	if (earliest->has_zero && earliest->other > 0 && !earliest_doubts_zero(earliest))
		return 0;
	return earliest->other;
}

#endif
