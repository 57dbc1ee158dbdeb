/*
 * A trace's spans in memory, linked: what encloses each, what launched it, and its step.
 * Questions that need only names and durations stream instead; see timed.h.
 */
#ifndef SPANS_STORE_H
#define SPANS_STORE_H

#include "base/map.h"
#include "base/pattern.h"
#include "trace/cover.h"
#include "trace/trace.h"

#define NO_SPAN NOT_COVERED
#define NO_STEP NOT_COVERED

/* One with EVENT_UNTIMED counts, and may have a cause, but has no parent and no children. */
struct span {
	wide_picos start;
	picos duration;
	picos cost;     /* a nesting kernel's self time on its device's clock; else the duration */
	uint32_t name;  /* in store->names; a stand-in that became a kernel has its kernel name */
	uint32_t track; /* in trace->tracks */
	/*
	 * The innermost span that wholly encloses it on its track, or NO_SPAN. Python frames
	 * straddle other spans, so they nest only among themselves, as do derived spans and TPU
	 * ops. GPU work has no parent. Where times are cut to whole ticks of a clock, a
	 * child can seem to outlast its parent by one.
	 */
	uint32_t parent;
	/*
	 * GPU work: its launch, if that was recorded; on Ascend, its op. An outermost TPU op: the
	 * derived span of its program. An XLA consumer: its producer, unless that encloses it.
	 * Other work with a run's id: the call that began the run. Else NO_SPAN.
	 */
	uint32_t cause;
	uint32_t step;      /* in store->steps, or NO_STEP; device work has that of its launch */
	uint32_t tag;       /* the caller's; see store_options */
	int32_t device;     /* or -1 */
	uint16_t flags;     /* enum event_flags */
	uint8_t kind;       /* KIND_KERNEL for a stand-in, if trace_uses_stand_ins() */
	bool selected : 1;  /* by the session's selection, kinds aside */
	bool in_scope : 1;  /* by --step and --within alone */
	bool on_device : 1; /* not so for stand-ins and XLA's CPU kernels */
	bool launched : 1;  /* it names a launch, which is `cause` if that was recorded */
	bool aggregate : 1; /* see span_count() */
};

struct step {
	int64_t number; /* the producer's; else its place within the rank, from 0 */
	int64_t rank;
	uint32_t span; /* its first marker; NO_SPAN if only the file's name gives the step */
	/* From the start of that to the end of its last, if it is marked several times. */
	picos length;
};

enum {
	STORE_SKIP = 1
};

struct store_options {
	/*
	 * Beyond KINDS_HOST and KINDS_DEVICE, such as Python frames. Derived spans that link TPU
	 * ops to the host are kept even if they are not asked for.
	 */
	unsigned kinds;
	struct pattern *step_marker; /* host spans that are steps, instead of the producer's */
	bool again;                  /* another pass will follow, and may use store_locate() */
	bool finds_earliest;         /* look at events of every kind, for store->earliest */
	bool reads_ops;              /* as in struct sink */
	bool warns_of_no_launch;     /* see cause_no_launch */
	/*
	 * Optional. It sees each event of those kinds, and may read its arguments. For a span it
	 * may set `tag`, which starts as 0, or return STORE_SKIP to leave it out of the store and
	 * of the nesting. Events that are not spans are shown and not kept.
	 */
	int (*inspect)(void *context, const struct event *event, uint32_t *tag);
	void *context;
	bool skims_torch_args; /* as in struct sink; implied if there is no `inspect` */
	bool (*reads_args_of)(struct text name);
};

struct store {
	struct trace *trace;
	/* By track, then start, then longest first, then file order: parents precede children. */
	ARRAY(struct span) spans;
	ARRAY(struct step) steps; /* by the process or rank that marks them, then time */
	struct names names;
	/* What --start and --end are measured from, given either of them or `finds_earliest`. */
	wide_picos earliest;
	struct store_index *index;
};

/* One pass. Release the store even if this fails. `options` may be NULL. */
int store_load(struct store *store, struct trace *trace, const struct store_options *options);
void store_release(struct store *store);

static inline struct text store_name(const struct store *store, const struct span *span)
{
	return names_text(&store->names, span->name);
}

static inline const struct track *store_track(const struct store *store, const struct span *span)
{
	return store->trace->tracks.items[span->track];
}

static inline int64_t span_rank(const struct store *store, const struct span *span)
{
	return trace_rank(store->trace, store_track(store, span)->process);
}

static inline bool span_is_timed(const struct span *span)
{
	return !(span->flags & EVENT_UNTIMED);
}

static inline wide_picos span_end(const struct span *span)
{
	return span->start + span->duration;
}

/* How many events a span stands for: 1, unless it is an aggregate. */
uint64_t span_count(const struct store *store, const struct span *span);

/* One step outward: the cause, else the parent. Following it always ends at NO_SPAN. */
static inline uint32_t span_outer(const struct span *span)
{
	return span->cause != NO_SPAN ? span->cause : span->parent;
}

/*
 * `values` has one item per span. Each that is NO_SPAN takes the value of the nearest span outward
 * that has one. It takes linear time at any depth.
 */
int store_inherit(const struct store *store, uint32_t *values);

/*
 * Fills an empty cover with the spans of these kinds, so that cover_find(cover, track, time, 0) is
 * the innermost of them that holds an instant, or NO_SPAN. Release it even if this fails.
 */
int store_cover(const struct store *store, unsigned kinds, struct cover *cover);

struct step_counts {
	uint64_t all;
	struct map of_rank;
};

/* Adds the chosen steps that have a span of these kinds, whatever its name. */
int store_count_steps(const struct store *store, unsigned kinds, struct step_counts *counts);

/* The step that a track's process is in at some moment, or NO_STEP. */
uint32_t store_step_at(const struct store *store, const struct track *track, wide_picos time);

/*
 * In a later pass, for events of the kinds that were loaded: an event's own span, else the
 * innermost around its start, else NO_SPAN.
 */
uint32_t store_locate(const struct store *store, const struct event *event);
/* Likewise: its step or NO_STEP, and whether --step and --within accept it. */
uint32_t store_step_of(const struct store *store, const struct event *event);
bool store_in_scope(const struct store *store, const struct event *event);

#endif
