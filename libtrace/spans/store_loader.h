/* What the files that build a store share. Each stage needs those declared before it. */
#ifndef SPANS_STORE_LOADER_H
#define SPANS_STORE_LOADER_H

#include "base/order.h"
#include "spans/inherited.h"

/* Spans nest only within a layer. A cause is in a lower layer, or earlier in LAYER_HOST. */
enum layer {
	LAYER_HOST,
	LAYER_PYTHON,
	LAYER_DERIVED,
	LAYER_DEVICE,
	LAYER_COUNT,
};

/* A number that a span's facts give it. */
struct label {
	int64_t id;
	int64_t type; /* ids of different types are unrelated */
	uint32_t span;
	uint32_t rank; /* see store_index.rank_places */
};

enum label_kind {
	LABEL_LAUNCH,   /* the correlation of a launch ... */
	LABEL_LAUNCHED, /* ... and of its work */
	LABEL_PRODUCER,
	LABEL_CONSUMER,
	LABEL_ARROW_TAIL, /* on the span around one end of a flow */
	LABEL_ARROW_HEAD,
	LABEL_RUN, /* its type is the device, or NO_NUMBER */
	LABEL_GROUP,
	LABEL_DEVICE_STEP, /* as LABEL_MARKER, for a rank whose host has none */
	LABEL_MARKER,      /* of a step: its number, or NO_NUMBER */
	LABEL_KINDS,
};

/* A bulk array. */
struct labels {
	struct label *items;
	size_t count;
	size_t capacity;
};

#define NO_PROCESS UINT32_MAX

struct process_traits {
	uint64_t arrival; /* the offset of its first span, plus 1 */
	bool has_ops;     /* other than XLA's, whose processes are only planes of one */
	bool has_launches;
	bool runs_pytorch;
	uint32_t host; /* of a device: the process that drives it, if its rank has several */
};

struct span_at_offset {
	uint64_t offset;
	uint64_t span;
};

struct store_index {
	/* What the pass leaves for the linking. */
	bool warns_of_no_launch;
	bool ignores_steps;
	bool is_in_order; /* the spans came sorted */
	bool doubts_zero; /* see earliest_doubts_zero() */

	ARRAY(int64_t) ranks;        /* ascending */
	ARRAY(uint32_t) rank_places; /* for each process, where its rank is in `ranks` */
	ARRAY(struct process_traits) processes;
	ARRAY(struct span_at_offset) offsets; /* ascending */
};

struct loader {
	struct store *store;
	struct error *error;
	struct bulk bulk;
	const struct selection *selection;
	struct labels labels[LABEL_KINDS];
	ARRAY(uint32_t) scopes; /* for each process, whose steps it is in: see store_markers.c */
	struct cover steps;     /* by scope */
	bool has_device_steps;  /* some are marked on a device, and not on the host */
};

static inline enum layer span_layer(const struct span *span)
{
	if (span->kind == KIND_PYTHON)
		return LAYER_PYTHON;
	if (span_is(span, KINDS_DEVICE))
		return span->on_device ? LAYER_DEVICE : LAYER_HOST;
	return span->kind == KIND_DERIVED || span->on_device ? LAYER_DERIVED : LAYER_HOST;
}

static inline uint32_t span_process(const struct store *store, uint32_t span)
{
	return store_track(store, &store->spans.items[span])->process->index;
}

static inline uint32_t store_rank_place(const struct store *store, const struct track *track)
{
	return store->index->rank_places.items[track->process->index];
}

/*
 * Paddle's JSON cuts starts to whole microseconds, so siblings can seem nested and a child can seem
 * to outlast its parent. Its arguments repeat both ends as floats, whose rounding keeps their
 * order. This gives one of those, or 0 unless the span has both.
 */
static inline picos span_fine_time(const struct store *store, const struct span *span,
				   enum fact end)
{
	return ((uint64_t)store->facts.items[span->facts] & FACTS_FINE) == FACTS_FINE
		       ? store_fact(store, span, end)
		       : 0;
}

static inline bool store_precedes(const struct store *store, const struct span *a,
				  const struct span *b)
{
	bool is_tie = a->track == b->track && a->start == b->start;

	return span_precedes(a, b, is_tie ? span_fine_time(store, a, FACT_FINE_START) : 0,
			     is_tie ? span_fine_time(store, b, FACT_FINE_START) : 0);
}

/* Sorts the spans, completes them with what only the whole file tells, and cuts the sections. */
int loader_order(struct loader *loader);

/* The spans of a section whose end is one tick of the clock too late. */
struct late_ends {
	uint64_t count;
	uint64_t first_offset;
};

/* Gives the spans of a section their parents. `asides` tells names that are no part of the nesting.
 */
void store_nest(struct store *store, uint32_t from, uint32_t to, const struct verdicts *asides,
		struct late_ends *late);
/* Nests and labels every section. */
int loader_label(struct loader *loader);
static inline int label_compare_ids(const struct label *a, const struct label *b)
{
	if (a->rank != b->rank)
		return ORDER(a->rank, b->rank);
	return a->type != b->type ? ORDER(a->type, b->type) : ORDER(a->id, b->id);
}

/* By id, then in an order of time that puts parents before their children. */
int labels_sort(const struct loader *loader, struct labels *labels);
/* Among sorted labels, the place of the first whose id is not below that of `wanted`. */
size_t labels_find(const struct labels *labels, const struct label *wanted);

/* Where a file has the processes of several jobs or ranks, tells their ids apart. */
int loader_find_hosts(struct loader *loader);
/* Gives the spans causes. */
int loader_link(struct loader *loader);
/* Lists the steps, and gives markers theirs. */
int loader_list_steps(struct loader *loader);
/* Calls that, and gives every span its step. */
int loader_assign_steps(struct loader *loader);
int loader_select(struct loader *loader);

#endif
