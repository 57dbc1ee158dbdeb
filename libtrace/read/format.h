/* The table of formats. Each reader exports one struct format, and format.c lists them. */
#ifndef READ_FORMAT_H
#define READ_FORMAT_H

#include "input/stream.h"
#include "trace/trace.h"

/* Below this bid, a look at the head leaves it open whether a file is a trace. */
#define SURE_BID 50

struct format {
	const char *name; /* becomes trace->format */
	/* From the first bytes: 0 for another format, else 1 (could be) to 100 (certainly). */
	int (*bid)(struct text head);
	/* It needs stream_read_at(), so the stream is unpacked first. */
	bool needs_random_access;
	/*
	 * One pass, from a rewound stream. It notes damage on the trace, and calls
	 * format_check_ending() once it has read all that there is.
	 */
	int (*scan)(struct trace *trace, struct stream *stream, const struct sink *sink);
	/* See event_each_arg() and event_each_extra(). The second may be NULL. */
	int (*each_arg)(const struct event *event, arg_visitor *visit, void *context);
	int (*each_extra)(const struct event *event, arg_visitor *visit, void *context);
};

extern const struct format format_chrome;
extern const struct format format_paddle;
extern const struct format format_torch_trace;
extern const struct format format_xplane;
extern const struct format format_state;

/* The format with the highest bid, or NULL. */
const struct format *format_find(struct text head, int *bid);

/* Notes or refuses a cut or corrupt compressed stream that ended after `size` bytes. */
int format_check_ending(struct trace *trace, const struct stream *stream, uint64_t size);

#endif
