/* An event as a row of fixed size: what every question reads. */
#ifndef SPANS_SPAN_H
#define SPANS_SPAN_H

#include "trace/facts.h"

#define NO_SPAN NOT_COVERED
#define NO_STEP NOT_COVERED

/*
 * The links, from `parent` to `step`, are set only in a store. One with EVENT_UNTIMED counts, and
 * may have a cause, but has no parent and no children.
 */
struct span {
	wide_picos start;
	picos duration;
	uint64_t offset; /* as in struct event */
	/* A stand-in has its kernel name in FACT_OTHER_NAME. If it becomes a kernel, the two swap.
	 */
	uint32_t name;
	uint32_t track; /* in trace->tracks */
	/*
	 * The innermost span that wholly encloses it on its track, or NO_SPAN. Python frames
	 * straddle other spans, so they nest only among themselves, as do derived spans and TPU
	 * ops. GPU work has no parent. Where times are cut to whole ticks of a clock, a child can
	 * seem to outlast its parent by one.
	 */
	uint32_t parent;
	/*
	 * GPU work: its launch, if that was recorded; on Ascend, its op. An outermost TPU op: the
	 * derived span of its program. An XLA consumer: its producer, unless that encloses it.
	 * Other work with a run's id: the call that began the run. Else NO_SPAN.
	 */
	uint32_t cause;
	uint32_t step; /* in store->steps, or NO_STEP; device work has that of its launch */
	/* Where its facts lie in their list: a word of FACT_BIT()s, then a word for each. 0 has
	 * none. */
	uint32_t facts;
	int32_t device;     /* FACT_DEVICE, or -1 */
	uint16_t flags;     /* enum event_flags */
	unsigned kind : 4;  /* in a store, KIND_KERNEL for a stand-in if trace_uses_stand_ins() */
	bool on_device : 1; /* in a store; not so for stand-ins and XLA's CPU kernels */
	bool is_point : 1;  /* a flow's end, an instant or the like: no slice */
	/* No span's parent, and no part of its parent's time: a point, or a profiler's own record.
	 */
	bool is_aside : 1;
	bool is_aggregate : 1; /* see span_count() */
	/* Threads write the rest while others read what is above, so it has a byte of its own. */
	bool : 0;
	bool selected : 1;       /* by the session's selection, whatever its kind */
	bool in_scope : 1;       /* by --step and --within alone */
	bool repeats_parent : 1; /* it is the only child of a span of its name */
	bool has_child : 1;
	bool inherits_step : 1;
	bool is_for_store : 1;
	bool is_whole_graph : 1; /* a store makes a kernel of it, which tables of kernels must not
				  */
};

/* Where a fact is in the list, or 0. */
static inline size_t span_fact_place(const int64_t *facts, const struct span *span, enum fact fact)
{
	uint64_t found = (uint64_t)facts[span->facts];

	if (!(found & FACT_BIT(fact)))
		return 0;

	size_t place = (size_t)span->facts + 1;

	/* A span has few facts, and not every processor counts bits in one step. */
	for (found &= FACT_BIT(fact) - 1; found; found &= found - 1)
		place++;
	return place;
}

/* NO_NUMBER if it has none, or no question asked for it. */
static inline int64_t span_fact(const int64_t *facts, const struct span *span, enum fact fact)
{
	size_t place = span_fact_place(facts, span, fact);

	return place ? facts[place] : NO_NUMBER;
}

static inline bool span_has_any(const int64_t *facts, const struct span *span, uint64_t wanted)
{
	return (uint64_t)facts[span->facts] & wanted;
}

/* How many events it stands for: 1, unless it is an aggregate. */
static inline uint64_t span_count(const int64_t *facts, const struct span *span)
{
	return span->is_aggregate ? (uint64_t)span_fact(facts, span, FACT_OCCURRENCES) : 1;
}

/* A stand-in's name as a kernel, whether or not it has become one; any other span's own. */
static inline uint32_t span_kernel_name(const int64_t *facts, const struct span *span)
{
	return (span->flags & EVENT_STAND_IN) && span->kind != KIND_KERNEL
		       ? (uint32_t)span_fact(facts, span, FACT_OTHER_NAME)
		       : span->name;
}

/* A stand-in's name as a launch, likewise. */
static inline uint32_t span_recorded_name(const int64_t *facts, const struct span *span)
{
	return (span->flags & EVENT_STAND_IN) && span->kind == KIND_KERNEL
		       ? (uint32_t)span_fact(facts, span, FACT_OTHER_NAME)
		       : span->name;
}

static inline bool span_is(const struct span *span, unsigned kinds)
{
	return KIND_BIT(span->kind) & kinds;
}

/* As a user selects it. */
static inline enum kind span_recorded_kind(const struct span *span)
{
	return span->is_whole_graph ? KIND_OTHER : span->kind;
}

static inline bool span_is_timed(const struct span *span)
{
	return !(span->flags & EVENT_UNTIMED);
}

/* Device work in a stream, unlike the kernels of a TPU or a CPU. */
static inline bool span_is_on_gpu(const struct span *span)
{
	return span_is(span, KINDS_DEVICE) && !(span->flags & (EVENT_NESTS | EVENT_ON_HOST));
}

static inline wide_picos span_end(const struct span *span)
{
	return span->start + span->duration;
}

/* One step outward: the cause, else the parent. Following it always ends at NO_SPAN. */
static inline uint32_t span_outer(const struct span *span)
{
	return span->cause != NO_SPAN ? span->cause : span->parent;
}

/* The order of a store. The last two are the spans' fine starts, if they have any, else 0. */
static inline bool span_precedes(const struct span *a, const struct span *b, picos fine_a,
				 picos fine_b)
{
	if (a->track != b->track)
		return a->track < b->track;
	if (a->start != b->start)
		return a->start < b->start;
	/* A point has no fine times, and lies within all that begins with it. */
	if (a->is_point != b->is_point)
		return b->is_point;
	if (fine_a != fine_b)
		return fine_a < fine_b;
	return a->duration != b->duration ? a->duration > b->duration : a->offset < b->offset;
}

#endif
