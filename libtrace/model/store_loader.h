/* What the files that build a store share. Each stage needs those declared before it. */
#ifndef MODEL_STORE_LOADER_H
#define MODEL_STORE_LOADER_H

#include "base/map.h"
#include "model/earliest.h"
#include "model/nesting.h"
#include "model/store.h"

/* Spans nest only within a layer. A cause is in a lower layer, or earlier in LAYER_HOST. */
enum layer {
	LAYER_HOST,
	LAYER_PYTHON,
	LAYER_DERIVED,
	LAYER_DEVICE,
	LAYER_COUNT,
};

/* A number that a span's arguments give it. */
struct label {
	int64_t id;
	int64_t type; /* ids of different types are unrelated */
	uint32_t span;
	uint32_t rank; /* see store_index.rank_places; set once the spans are in order */
};

enum label_kind {
	LABEL_LAUNCH,   /* the correlation of a launch ... */
	LABEL_LAUNCHED, /* ... and of its work */
	LABEL_PRODUCER,
	LABEL_CONSUMER,
	LABEL_ARROW_TAIL, /* see struct arrow_end */
	LABEL_ARROW_HEAD,
	LABEL_GROUP,
	LABEL_MARKER,      /* of a step: its number, or NO_NUMBER */
	LABEL_KERNEL_NAME, /* of a stand-in, in store->names */
	LABEL_OCCURRENCES, /* of an aggregate */
	LABEL_KINDS,
};

struct labels {
	struct label *items;
	size_t count;
	size_t capacity;
};

/*
 * Paddle's JSON cuts starts to whole microseconds, so siblings can seem nested and a child can seem
 * to outlast its parent. Its arguments repeat both ends as floats, whose rounding keeps their
 * order.
 */
struct fine_times {
	picos start;
	picos end; /* 0 if there are none */
};

/*
 * One end of a flow from an op to its device work. Ascend has no other link between the two: its
 * runtime calls lie in a process of their own, and the one that launches may be absent.
 */
struct arrow_end {
	wide_picos time;
	int64_t id;
	uint32_t track;
	bool is_tail;
};

struct store_index {
	ARRAY(int64_t) ranks;        /* ascending */
	ARRAY(uint32_t) rank_places; /* for each process, where its rank is in `ranks` */
	bool step_is_file;           /* then a rank's place is also its step's */
	struct cover steps;          /* grouped by rank's place */
	struct cover within;         /* host spans that --within names, by track */
	struct cover spans;          /* by track; only if there are other events to locate */
	struct map span_at_offset;
	struct map occurrences; /* by span */
};

struct loader {
	struct store *store;
	struct error *error;
	const struct selection *selection;
	struct store_options options;
	ARRAY(uint64_t) offsets;             /* of the spans, as they arrived */
	ARRAY(struct fine_times) fine_times; /* likewise, up to the last that has any */
	struct labels labels[LABEL_KINDS];
	ARRAY(struct arrow_end) arrow_ends;
	struct self_times self_times;
	struct earliest earliest;
	struct details details;
	bool has_other_events;
};

static inline enum layer span_layer(const struct span *span)
{
	if (span->kind == KIND_PYTHON)
		return LAYER_PYTHON;
	if (KIND_BIT(span->kind) & KINDS_DEVICE)
		return span->on_device ? LAYER_DEVICE : LAYER_HOST;
	return span->kind == KIND_DERIVED || span->on_device ? LAYER_DERIVED : LAYER_HOST;
}

static inline bool span_is_timed(const struct span *span)
{
	return !(span->flags & EVENT_UNTIMED);
}

static inline uint32_t store_rank_place(const struct store *store, const struct track *track)
{
	return store->index->rank_places.items[track->process->index];
}

/* The pass over the events. It leaves the spans in their order of arrival. */
int loader_collect(struct loader *loader);
/* Sorts the spans and gives them parents. */
int loader_order(struct loader *loader);
/* Gives them causes. */
int loader_link(struct loader *loader);
int loader_assign_steps(struct loader *loader);
int loader_select(struct loader *loader);

#endif
