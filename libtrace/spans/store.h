/*
 * A trace's spans, linked: what encloses each, what launched it, and its step. All questions that
 * need links share one. Its arrays are bulk ones, so the heap does not grow with the trace.
 */
#ifndef SPANS_STORE_H
#define SPANS_STORE_H

#include "base/sweep.h"
#include "spans/rows.h"
#include "trace/session.h"

/* How far ahead a loop asks for memory that it will need. */
#define SPANS_AHEAD 12

struct step {
	int64_t number; /* the producer's; else its place within the rank, from 0 */
	int64_t rank;
	uint32_t span; /* its first marker; NO_SPAN if only the file's name gives the step */
	/* From the start of that to the end of its last, if it is marked several times. */
	picos length;
};

struct store {
	struct trace *trace;
	/* By track, then start, then longest first, then file order: parents precede children. */
	ARRAY(struct span) spans;
	ARRAY(int64_t) facts;
	uint64_t facts_found; /* those that any span has */
	/* Where each section begins, and then the end. A span and its parent lie in one section. */
	ARRAY(uint32_t) sections;
	ARRAY(unsigned) section_kinds;
	ARRAY(struct step) steps; /* by the process or rank that marks them, then time */
	/* What --start and --end are measured from, given either of them or `finds_earliest`. */
	wide_picos earliest;
	struct store_index *index;
};

/* One pass, and the linking. Release the store even if this fails. */
int store_load(struct store *store, struct trace *trace, const struct needs *needs);
/* The same in two steps. `also` gets the rows as they pass, and may be NULL. As rows_scan(). */
int store_collect(struct store *store, struct trace *trace, const struct needs *needs,
		  const struct rows_sink *also);
int store_link(struct store *store);
void store_release(struct store *store);

static inline struct text store_text(const struct store *store, int64_t number)
{
	return number == NO_NUMBER ? TEXT("")
				   : names_text(&store->trace->names.names, (uint32_t)number);
}

static inline struct text store_name(const struct store *store, const struct span *span)
{
	return store_text(store, span->name);
}

static inline int64_t store_fact(const struct store *store, const struct span *span, enum fact fact)
{
	return span_fact(store->facts.items, span, fact);
}

static inline bool store_has(const struct store *store, const struct span *span, uint64_t facts)
{
	return span_has_any(store->facts.items, span, facts);
}

/* NO_NUMBER for NO_STEP. */
static inline int64_t store_step_number(const struct store *store, uint32_t step)
{
	return step == NO_STEP ? NO_NUMBER : store->steps.items[step].number;
}

/* Copies a record. False if the span has none. */
static inline bool store_record(const struct store *store, const struct span *span, enum fact fact,
				void *record)
{
	struct text bytes = store_text(store, store_fact(store, span, fact));

	memcpy(record, bytes.data, bytes.size);
	return bytes.size;
}

static inline const struct track *store_track(const struct store *store, const struct span *span)
{
	return store->trace->tracks.items[span->track];
}

static inline int64_t span_rank(const struct store *store, const struct span *span)
{
	return trace_rank(store->trace, store_track(store, span)->process);
}

/* A nesting kernel's self time on its device's clock; else the duration. */
static inline picos span_cost(const struct store *store, const struct span *span)
{
	return (span->flags & EVENT_NESTS) && store_has(store, span, FACT(SELF_TIME))
		       ? store_fact(store, span, FACT_SELF_TIME)
		       : span->duration;
}

/* Whether it names a launch, which is its cause if that was recorded. */
static inline bool span_is_launched(const struct store *store, const struct span *span)
{
	return span->on_device && !span->is_point && store_has(store, span, FACT(CORRELATION));
}

/* Whether PyTorch recorded it: in a merge, or on Ascend, that differs from process to process. */
bool span_is_of_pytorch(const struct store *store, const struct span *span);

/* Some spans as rows, for code that also takes them from a pass. */
static inline struct rows store_rows(const struct store *store, size_t from, size_t to)
{
	return (struct rows){
		store->trace,       store->spans.items ? store->spans.items + from : NULL,
		to - from,          store->facts.items,
		store->facts.count, NULL,
		store->earliest,    true
	};
}

/* Whether the section that begins at `from` has a span of one of these kinds. */
bool store_section_has(const struct store *store, uint32_t from, unsigned kinds);
/* Runs a sweep whose ranges are the sections. */
int store_sweep(const struct store *store, struct sweep sweep);

/* Zeroed memory with an item for each span, for bulk_free(). NULL is a failure. */
static inline void *store_new_array(const struct store *store, size_t item_size)
{
	return bulk_new(store->trace->bulk, store->spans.count, item_size);
}

/*
 * Fills an empty cover with the spans of these kinds, so that cover_find(cover, track, time, 0) is
 * the innermost of them that holds an instant, or NO_SPAN. Release it even if this fails.
 */
int store_cover(const struct store *store, unsigned kinds, struct cover *cover);

/* For a later pass: then store_find() gives the span of an event of the stored kinds, or NO_SPAN.
 */
int store_index_offsets(struct store *store);
uint32_t store_find(const struct store *store, uint64_t offset);

#endif
