/* The session's selection, applied to the events of one trace as they stream by. */
#ifndef MODEL_SELECTOR_H
#define MODEL_SELECTOR_H

#include "model/details.h"
#include "model/store.h"

struct selector {
	struct trace *trace;
	const struct selection *selection;
	unsigned kinds;      /* the user's, else the default */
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

/* 1, 0 or -1. If kernels are selected, a stand-in is judged as one, under its kernel name. */
int selector_accepts(struct selector *selector, const struct event *event);

#endif
