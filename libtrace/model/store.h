/*
 * A trace's spans in memory, linked: what encloses each, what launched it, and its step.
 * Questions that need only names and durations stream instead; see timed.h.
 */
#ifndef MODEL_STORE_H
#define MODEL_STORE_H

#include "base/pattern.h"
#include "model/trace.h"

#define NO_SPAN UINT32_MAX
#define NO_STEP UINT32_MAX

struct span {
	wide_picos start;
	picos duration;
	picos cost;     /* a nesting kernel's self time on its device's clock; else the duration */
	uint32_t name;  /* in store->names; a stand-in that became a kernel has its kernel name */
	uint32_t track; /* in trace->tracks */
	/*
	 * The innermost span that wholly encloses it on its track, or NO_SPAN. Python frames
	 * straddle other spans, so they nest only among themselves. GPU work has no parent.
	 */
	uint32_t parent;
	/* Device work: its launch. An XLA consumer: its producer. Else NO_SPAN. */
	uint32_t cause;
	uint32_t step;  /* in store->steps, or NO_STEP; device work has that of its launch */
	uint32_t tag;   /* the caller's; see store_options */
	int32_t device; /* or -1 */
	uint16_t flags; /* enum event_flags */
	uint8_t kind;
	bool selected : 1; /* by the session's selection, kinds aside */
	bool on_device : 1;
};

struct step {
	int64_t number;
	int64_t rank;
	uint32_t span; /* its marker, or NO_SPAN if the file's name gives the step */
};

struct store_options {
	unsigned kinds;              /* beyond KINDS_HOST and KINDS_DEVICE, such as Python frames */
	struct pattern *step_marker; /* host spans that are steps, instead of the producer's */
	bool again;                  /* another pass will follow */
	/*
	 * Optional. It sees each event of those kinds, and may read its arguments. For a span it
	 * may set `tag`, which starts as 0. Events that are not spans are shown and not kept.
	 */
	int (*inspect)(void *context, const struct event *event, uint32_t *tag);
	void *context;
};

struct store {
	struct trace *trace;
	/* By track, then start, then longest first, then file order: parents precede children. */
	ARRAY(struct span) spans;
	ARRAY(struct step) steps; /* by rank, then time */
	struct names names;
	wide_picos earliest; /* what --start and --end are measured from */
	struct store_index *index;
};

/* One pass. Release the store even if this fails. `options` may be NULL. */
int store_load(struct store *store, struct trace *trace, const struct store_options *options);
void store_release(struct store *store);

static inline struct text store_name(const struct store *store, const struct span *span)
{
	return names_text(&store->names, span->name);
}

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

/* The innermost span of these kinds on a track that holds an instant, or NO_SPAN. */
uint32_t store_span_at(const struct store *store, uint32_t track, wide_picos time, unsigned kinds);

/* In a later pass: an event's own span, else the innermost around its start, else NO_SPAN. */
uint32_t store_locate(const struct store *store, const struct event *event);

#endif
