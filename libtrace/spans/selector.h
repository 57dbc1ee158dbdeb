/* The session's selection, applied to the events of one trace as they stream by. */
#ifndef SPANS_SELECTOR_H
#define SPANS_SELECTOR_H

#include "spans/store.h"
#include "trace/details.h"
#include "trace/selection.h"

struct selector {
	struct trace *trace;
	const struct selection *selection;
	unsigned kinds;      /* the user's, else the default */
	bool narrows;        /* there are conditions besides kinds */
	bool reads_args;     /* the sink must set this if it is set here */
	wide_picos earliest; /* known if the selection has a window */
	struct store *store; /* if the selection or the caller needs links; else NULL */
	struct details details;
};

/*
 * Runs the pass that a time window, --step, --within or `needs_store` calls for, if any, leaving
 * the trace ready for another. Release the selector even if this fails.
 */
int selector_init(struct selector *selector, struct trace *trace, unsigned default_kinds,
		  bool needs_store);
void selector_release(struct selector *selector);

/* The conditions besides kinds, for an event taken to be of this kind: 1, 0 or -1. */
int selector_judge(struct selector *selector, const struct event *event, enum kind kind);

/*
 * 1, 0 or -1. If kernels are selected, and the user did not ask for launches too, a stand-in is
 * judged as a kernel, under its kernel name.
 */
static inline int selector_accepts(struct selector *selector, const struct event *event)
{
	enum kind kind = event->kind;

	if ((event->flags & EVENT_STAND_IN) && (selector->kinds & KIND_BIT(KIND_KERNEL)) &&
	    !(selector->selection->kinds & KIND_BIT(KIND_LAUNCH)))
		kind = KIND_KERNEL;
	if (!(selector->kinds & KIND_BIT(kind)))
		return 0;
	return selector->narrows ? selector_judge(selector, event, kind) : 1;
}

#endif
