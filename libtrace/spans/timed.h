/*
 * The selected events of a trace, each with the time that it costs, in bounded memory. This is the
 * one place where streaming questions get self time, the TPU's clock, false durations and
 * stand-ins right.
 */
#ifndef SPANS_TIMED_H
#define SPANS_TIMED_H

#include "spans/selector.h"

struct timed_sink {
	void *context;
	bool reads_args;
	/*
	 * Says what a selected event counts under: a row, say. Stand-ins come before it is known
	 * whether they count, so keep them under tags of their own, and afterwards drop those
	 * unless trace_uses_stand_ins(). `stands_in` marks them. An event whose duration is false
	 * may get a tag and then no cost, if its true one is below --min-dur.
	 */
	int (*tag)(void *context, const struct event *event, bool stands_in, uint32_t *tag);
	/* The cost of `count` events, at once or at the end. `measured` is false if it is unknown.
	 */
	int (*add)(void *context, uint32_t tag, picos cost, uint64_t count, bool measured);
	bool reads_ops; /* as in struct sink */
};

/* One pass. */
int timed_scan(struct selector *selector, const struct timed_sink *sink);

#endif
