/* What a reader offers. Each exports one struct format, and read/format.c lists them. */
#ifndef TRACE_FORMAT_H
#define TRACE_FORMAT_H

#include "input/stream.h"
#include "trace/event.h"

struct facts;
struct sink;

enum format_traits {
	/* It needs stream_read_at(), so its stream is unpacked first, and can always be read again.
	 */
	FORMAT_SEEKS = 1 << 0,
	FORMAT_HAS_JSON_RECORDS = 1 << 1, /* every event's `raw` is a Chrome event */
	FORMAT_HAS_XEVENTS = 1 << 2,      /* every event's `raw` is an XEvent */
	FORMAT_IS_COMPILE_LOG = 1 << 3,
	FORMAT_IS_STATE = 1 << 4, /* no trace at all; see result/state.h */
	FORMAT_HAS_ROWS = 1 << 5, /* an event's `offset` is no place in the file */
	FORMAT_IS_PERFETTO = 1 << 6,
	/* A glance tells little: it is a set of files, or is read whole before its first event. */
	FORMAT_STARTS_SLOWLY = 1 << 7,
};

struct format {
	const char *name;
	unsigned traits;
	/* From the first bytes: 0 for another format, else 1 (could be) to 100 (certainly). */
	int (*bid)(struct text head);
	/*
	 * One pass, from a rewound stream. It notes damage on the trace, and calls
	 * trace_check_ending() once it has read all that there is.
	 */
	int (*scan)(struct trace *trace, struct stream *stream, const struct sink *sink);
	/* See facts_read(), event_each_arg() and event_each_extra(). The last may be NULL. */
	int (*read_facts)(struct facts *facts, const struct event *event, uint64_t wanted);
	int (*each_arg)(const struct event *event, arg_visitor *visit, void *context);
	int (*each_extra)(const struct event *event, arg_visitor *visit, void *context);
};

#endif
