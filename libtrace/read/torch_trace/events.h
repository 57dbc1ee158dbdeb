/* Turns a log's entries into events, in file order: each span comes when it ends. */
#ifndef READ_TORCH_TRACE_EVENTS_H
#define READ_TORCH_TRACE_EVENTS_H

#include "read/chrome/deliver.h"
#include "read/torch_trace/writers.h"

/* Set the delivery's `trace` and `feed`, and zero the rest. */
struct log_events {
	struct delivery delivery;
	struct writers writers;
	uint64_t damage; /* how many holes and broken records there have been */
	struct names file_names;
	struct map files; /* from a pid and its number for a file, to those */
	struct buffer id;
	struct buffer place;
};

int log_events_take(struct log_events *events, const struct entries *entries);
/* After the last entry: delivers the phases that never ended. */
int log_events_finish(struct log_events *events);
void log_events_release(struct log_events *events);

/* For struct format. */
int log_each_arg(const struct event *event, arg_visitor *visit, void *context);
int log_each_extra(const struct event *event, arg_visitor *visit, void *context);

#endif
