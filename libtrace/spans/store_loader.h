/* What the files that build a store share. Each stage needs those declared before it. */
#ifndef SPANS_STORE_LOADER_H
#define SPANS_STORE_LOADER_H

#include "base/map.h"
#include "spans/audit/audit.h"
#include "spans/nesting.h"
#include "spans/store.h"
#include "trace/earliest.h"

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
	LABEL_RUN,      /* its type is the device, or NO_NUMBER */
	LABEL_SEQUENCE, /* only for --within */
	LABEL_GROUP,
	LABEL_DEVICE_STEP, /* as LABEL_MARKER */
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
	bool has_device_steps;       /* some are marked on a device, and not on the host */
	ARRAY(uint32_t) scopes;      /* for each process, whose steps it is in: see store_steps.c */
	struct cover steps;          /* by scope */
	struct cover within;         /* host spans that --within names, by track */
	struct cover spans;          /* by track; only if there are other events to locate */
	struct map span_at_offset;
	struct map occurrences; /* by span */
};

#define NO_PROCESS UINT32_MAX

struct process_facts {
	uint32_t arrival; /* of its first span, from 1 */
	bool has_ops;     /* other than XLA's, whose processes are only planes of one */
	uint32_t host;    /* of a device: the process that drives it, if its rank has several */
};

/* A span that --within names. It need not be in the store. */
struct named_span {
	struct interval interval;
	uint64_t offset;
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
	ARRAY(struct process_facts) processes;
	ARRAY(struct named_span) named_spans;
	struct audit audit;
	struct earliest earliest;
	struct earliest earliest_unmoved; /* of the events that no audit moves */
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

static inline uint32_t span_process(const struct store *store, uint32_t span)
{
	return store_track(store, &store->spans.items[span])->process->index;
}

static inline uint32_t store_rank_place(const struct store *store, const struct track *track)
{
	return store->index->rank_places.items[track->process->index];
}

/* The pass over the events. It leaves the spans in their order of arrival. */
int loader_collect(struct loader *loader);
/* Sorts the spans and gives them parents. */
int loader_order(struct loader *loader);
/* Where a file has the processes of several jobs or ranks, tells their ids apart. */
int loader_find_hosts(struct loader *loader);
/* Gives the spans causes. */
int loader_link(struct loader *loader);
int loader_assign_steps(struct loader *loader);
/* Adds to `named_spans` the work that autograd's threads do while one of those waits. */
int loader_follow_autograd(struct loader *loader, const struct cover *named);
int loader_select(struct loader *loader);

#endif
