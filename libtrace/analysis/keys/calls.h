/* A store's host spans as calls, by PyTorch's rules: what op tables and flame graphs both count. */
#ifndef ANALYSIS_KEYS_CALLS_H
#define ANALYSIS_KEYS_CALLS_H

#include "spans/inherited.h"

/* Python frames are, and so are kernels that run on a host thread. */
static inline bool span_is_call(const struct span *span)
{
	return !span->on_device && !span->is_aside && span->kind != KIND_DERIVED;
}

static inline bool span_is_device_work(const struct span *span)
{
	return span->on_device && span_is(span, KINDS_DEVICE);
}

/*
 * PyTorch's dispatcher records one call several times, each the only child of the last. They are
 * one call, the outermost. Elsewhere such spans are real recursion.
 */
static inline bool call_is_folded(const struct store *store, const struct span *span)
{
	return span->repeats_parent && span->kind != KIND_PYTHON && span_is_of_pytorch(store, span);
}

/* Whether it is a call of the selected kinds; by default, any but a Python frame. */
static inline bool call_has_kind(const struct span *span, unsigned selected_kinds)
{
	unsigned kinds =
		KIND_BIT(span->kind) | (span->flags & EVENT_STAND_IN ? KIND_BIT(KIND_LAUNCH) : 0);

	return span_is_call(span) &&
	       (selected_kinds ? selected_kinds & kinds : span->kind != KIND_PYTHON);
}

/* With "ProfilerStep*" for all steps. It may be spelt into `scratch`. */
struct text call_name(struct text recorded, bool is_step, struct buffer *scratch);

struct call {
	picos self;      /* its length less its children's, but never negative */
	bool is_counted; /* of the selected kinds, and selected */
	bool is_folded;
};

void calls_add_needs(struct needs *needs, const struct selection *selection);
/* Fills `calls` for the spans of whole sections, from `from` on. */
int calls_measure(const struct store *store, uint32_t from, uint32_t to, struct call *calls);

/* Release it even if this fails. */
int creditors_init(struct inherited *creditors, const struct store *store);
/*
 * The nearest call at or outward of a span that is not one of the runtime, or NO_SPAN: the one that
 * device work is credited to. Outside PyTorch's traces, work that has none is credited to its
 * launch.
 */
uint32_t creditor_of(const struct inherited *creditors, const struct store *store, uint32_t span);

/* Says why no call was counted, and what to try. */
int calls_explain_empty(struct mltrace *session, unsigned kinds_seen);

#endif
