/* A trace's work, gathered into the calls whose cost is known or not, with the least time for each.
 */
#ifndef ANALYSIS_ROOF_COSTED_CALLS_H
#define ANALYSIS_ROOF_COSTED_CALLS_H

#include "analysis/roof/peaks.h"
#include "spans/store.h"

#define NO_FLOOR (-1)

/*
 * One call of an op that has a formula, with all the work that it launched; else one op's work with
 * no formula. XLA does not say which kernels make one call, so there all runs on a device are
 * pooled.
 */
struct costed_call {
	struct cost cost; /* of one run; its bytes are -1 if there is no formula */
	uint32_t name;
	uint32_t main; /* a span of the kernel that has most of its time */
	uint64_t runs;
	wide_picos time;    /* of all runs */
	picos floor;        /* of one, or NO_FLOOR */
	picos compute_time; /* of one at the peak, or NO_FLOOR */
	uint32_t peaks;     /* its place in the list, if it has a formula */
	bool is_pooled;
	bool communicates; /* so that the device's peaks do not bound it */
};

struct credit {
	uint32_t call;
	uint32_t span; /* work; or, in a rank that has none, an op */
	picos time;
};

/* All zeros may be released. */
struct costed_calls {
	ARRAY(struct costed_call) calls;
	ARRAY(struct credit) credits;
	ARRAY(struct peaks) peaks;
};

void costed_calls_add_needs(struct needs *needs);
int costed_calls_find(struct costed_calls *found, const struct store *store,
		      struct given_peaks given);
void costed_calls_release(struct costed_calls *found);

static inline bool call_has_formula(const struct costed_call *call)
{
	return call->cost.bytes >= 0;
}

/* How many runs of its call some work stands for. */
static inline uint64_t credit_runs(const struct store *store, const struct costed_call *call,
				   const struct credit *credit)
{
	const struct span *span = &store->spans.items[credit->span];

	if (!call->is_pooled)
		return credit->span == call->main;
	return span->name == store->spans.items[call->main].name
		       ? span_count(store->facts.items, span)
		       : 0;
}

/* The device that ran a span, or NULL. */
const struct hardware *hardware_of(const struct store *store, const struct span *span);

#endif
