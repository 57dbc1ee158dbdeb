/* The session's selection, applied to the events of one trace as they stream by. */
#ifndef SPANS_SELECTOR_H
#define SPANS_SELECTOR_H

#include "spans/store.h"
#include "trace/session.h"

struct selector {
	struct trace *trace;
	const struct selection *selection;
	unsigned kinds;      /* the user's, else all */
	bool narrows;        /* there are conditions besides kinds */
	bool reads_args;     /* the sink must set this if it is set here */
	wide_picos earliest; /* known if the selection has a window */
	struct store *store; /* if the selection needs links; else NULL */
};

/*
 * Runs the pass that a time window, --step or --within calls for, if any, leaving the trace ready
 * for another. Release the selector even if this fails.
 */
int selector_init(struct selector *selector, struct trace *trace);
void selector_release(struct selector *selector);

/* The conditions besides kinds, for an event taken to be of this kind: 1, 0 or -1. Any thread may
 * ask. */
int selector_judge(const struct selector *selector, const struct event *event, enum kind kind);

/* 1, 0 or -1. See selection_takes_stand_ins(). */
static inline int selector_accepts(const struct selector *selector, const struct event *event)
{
	enum kind kind = event->kind;

	if ((event->flags & EVENT_STAND_IN) && selection_takes_stand_ins(selector->selection))
		kind = KIND_KERNEL;
	if (!(selector->kinds & KIND_BIT(kind)))
		return 0;
	return selector->narrows ? selector_judge(selector, event, kind) : 1;
}

#endif
