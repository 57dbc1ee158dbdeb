/* Turns a log's entries into events, in file order: each span comes when it ends. */
#ifndef READ_TORCH_TRACE_EVENTS_H
#define READ_TORCH_TRACE_EVENTS_H

#include "base/map.h"
#include "read/chrome/deliver.h"
#include "read/torch_trace/entry.h"

/* A phase that has begun. Its texts lie in `stacked`, from `at`: name, category, padded args. */
struct open_phase {
	struct record record;
	struct track *track;
	size_t at;
};

/* Set the delivery's `trace` and `sink`, and zero the rest. */
struct log_events {
	struct delivery delivery;
	struct track *track; /* the last that was used */
	bool has_time;
	wide_picos now; /* of the last event: a line's own time has no year and no zone */
	ARRAY(struct open_phase) open;
	struct buffer stacked;
	struct names file_names;
	struct map files; /* from the log's numbers to those */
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
