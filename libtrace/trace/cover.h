/*
 * Intervals of time in groups, to ask which one lies around some moment. They may nest or overlap
 * in any way, and no question takes more than logarithmic time. All zeros is empty.
 */
#ifndef TRACE_COVER_H
#define TRACE_COVER_H

#include "base/array.h"
#include "base/bulk.h"
#include "base/picos.h"

#define NOT_COVERED UINT32_MAX

/*
 * The rule. Take one track's spans by start, longest first, with a stack. Pop until this holds of
 * the top, which is then the parent. So a span that only overlaps another is not its child.
 */
static inline bool nests_in(wide_picos start, wide_picos end, wide_picos outer_end)
{
	return start < outer_end && end <= outer_end;
}

struct interval {
	wide_picos start;
	picos duration;
	uint32_t group; /* a track, say */
	uint32_t value;
};

struct cover {
	ARRAY(struct interval) intervals;
	/* A Fenwick tree: which interval ends last in each of its ranges. */
	uint32_t *furthest;
};

int cover_add(struct cover *cover, struct interval interval, struct bulk bulk);
/* After the last addition, and before the first question. */
int cover_seal(struct cover *cover, struct bulk bulk);
void cover_release(struct cover *cover);

/*
 * The value of the innermost interval that holds this stretch, or NOT_COVERED. An interval holds
 * its start but not its end. Innermost is the last to start, then the shortest, then the one with
 * the highest value.
 */
uint32_t cover_find(const struct cover *cover, uint32_t group, wide_picos start, picos duration);

/* The same for an instant. The answer holds for all later ones before `*until`. */
uint32_t cover_find_until(const struct cover *cover, uint32_t group, wide_picos time,
			  wide_picos *until);

#endif
