/* A pass over the events of a trace, and what takes them. */
#ifndef TRACE_SINK_H
#define TRACE_SINK_H

#include "trace/facts.h"

/*
 * Events come in file order, except that B/E pairs, and events that cannot be classified until
 * their track is named, come last. The order is the same in every pass with the same `kinds`.
 * A callback gives -1 to fail the pass, with the error on the trace.
 */
struct sink {
	void *context;
	/* The rest is skipped, perhaps unchecked. Kernels include the launches that stand in. */
	unsigned kinds;
	bool reads_args; /* it will use `raw`, the arguments or the facts of events */
	/* But of Kineto's ops, annotations and frames, which are most of its files, only `facts`.
	 */
	bool skims_torch_args;
	uint64_t facts; /* those that it will ask for often, which readers can then prepare */
	/* XLA's kernels get "framework_op" from the file's programs, which costs time. */
	bool reads_ops;
	/* It looks at no argument, and asks for no fact but `facts` and FACT_DEVICE. */
	bool reads_only_facts;
	bool reads_setting; /* trace->setting is filled, and a `header` hears of the programs */
	/* Spans of a track with the same times come in file order, which says how they nest. */
	bool orders_ties;
	bool checks_all; /* check every byte, even if the session is not strict */
	bool again;      /* another pass will follow, so a pipe must be spooled */

	/* A sink has either this, which is called for one event at a time ... */
	int (*event)(void *context, const struct event *event);
	/*
	 * ... or these. Many threads call `take` at once, each for a batch of events in a row, to
	 * put what it makes of them in `part`. Then `commit` gets the parts one at a time, in
	 * order, and empties them. A part starts as zeros. Neither may add notes, and of
	 * trace->tracks they may read only the items of their events.
	 */
	int (*take)(void *context, void *part, const struct event *event);
	int (*commit)(void *context, void *part);
	void (*release)(void *part);
	size_t part_size;

	/*
	 * Optional, and called while nothing else is: what is neither event nor track. Chrome: the
	 * top-level members, as ARG_JSON, with no process. XPlane: each plane's stats with its
	 * process; "hostnames", "errors" and "warnings" with none, once per string.
	 */
	int (*header)(void *context, const struct process *process, const struct arg *arg);
};

/* Whether it could miss the arguments that give these facts. */
static inline bool sink_may_read(const struct sink *sink, uint64_t facts)
{
	return sink->reads_args &&
	       (!sink->reads_only_facts || (sink->facts & (facts | FACTS_ARGS)));
}

/* One pass. In a strict session it fails if the file has any flaw. */
int trace_scan(struct trace *trace, const struct sink *sink);
/* The same, but never strict. */
int trace_glance(struct trace *trace, const struct sink *sink);

/* A reader's way to a sink, for one batch at a time. Set `sink`, and zero the rest. */
struct feed {
	const struct sink *sink;
	void *part;
	size_t count; /* of the events in it */
	unsigned thread;
};

/* Makes the part. */
int feed_open(struct feed *feed, struct error *error);
/* In order, and only while no other feed of the pass is committing. */
int feed_commit(struct feed *feed);
/* For a reader with a single feed. */
int feed_commit_if_full(struct feed *feed);
void feed_release(struct feed *feed);

/* It puts right what audits have found wrong with the event, and so may change it. */
static inline int feed_event(struct feed *feed, struct event *event)
{
	const struct sink *sink = feed->sink;

	event->thread = feed->thread;
	if (event->trace->amendments.items.count)
		amendments_apply(&event->trace->amendments, event);
	if (!sink->take)
		return sink->event(sink->context, event);
	if (!feed->part && feed_open(feed, event->trace->error) < 0)
		return -1;
	feed->count++;
	return sink->take(sink->context, feed->part, event);
}

#endif
