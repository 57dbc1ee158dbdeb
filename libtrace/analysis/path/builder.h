/* One trace on its way into a graph. What it learns lasts until the trace's steps are walked. */
#ifndef ANALYSIS_PATH_BUILDER_H
#define ANALYSIS_PATH_BUILDER_H

#include "analysis/path/graph.h"
#include "analysis/steps/device_work.h"

#define NO_JOB UINT32_MAX
#define BEFORE_THE_TRACE INT64_MIN

/* What a span on the host does, as bits. One with none has no points. */
enum call_traits {
	CALL_IS_POINT = 1 << 0,
	CALL_LAUNCHES = 1 << 1,
	CALL_SYNCHRONIZES = 1 << 2, /* it returns when earlier work is done */
	CALL_COPIES = 1 << 3,       /* it returns when its own copy is done */
	CALL_AWAITS = 1 << 4, /* XLA waits inside it, for work that other threads may yet launch */
	CALL_ORDERS_STREAMS = 1 << 5,
};

#define CALL_BLOCKS (CALL_SYNCHRONIZES | CALL_COPIES | CALL_AWAITS)

/* Where times tie, moments come in this order. */
enum moment_kind {
	CALL_ENDS,
	STEP_ENDS,
	STEP_STARTS,
	CALL_STARTS,
	EMPTY_CALL_ENDS,
};

/* A point on the host. Threads that wait for each other are one chain, known by its first track. */
struct moment {
	picos time;
	uint32_t chain;
	uint32_t what; /* a span, or a step of the graph */
	uint32_t edge; /* from the moment before */
	uint8_t kind;
};

/* A piece of device work. */
struct job {
	picos start;
	picos end;
	picos launched;
	picos reach;     /* the latest end on its device so far */
	uint32_t launch; /* a span, or NO_SPAN */
	uint32_t point;  /* of its start; that of its end follows */
	uint32_t stream;
	uint32_t device;
};

struct stream_queue {
	int64_t rank;
	int64_t number; /* or NO_NUMBER */
	size_t first;   /* in `queued` */
	size_t count;
	uint32_t last_job;  /* while they are added */
	uint64_t last_wait; /* who last waited for which of its jobs */
};

/* A call that blocks, with the idle time on the device from the end of what it waited for. */
struct blocking {
	uint32_t span;
	picos idle;
};

enum graph_traits {
	GRAPH_HAS_WORK = 1 << 0,
	GRAPH_HAS_LAUNCHES = 1 << 1,
	GRAPH_INFERS_WAITS = 1 << 2,
	GRAPH_HAS_COMM = 1 << 3,
};

/* All zeros may be released. */
struct builder {
	struct graph *graph;
	const struct store *store;
	struct device_work work;
	wide_picos origin;
	size_t first_step; /* these three are the trace's own in the graph */
	size_t first_edge;
	uint32_t first_point; /* moment i is this point plus i */
	unsigned traits;      /* enum graph_traits */

	uint8_t *calls;   /* by span: enum call_traits */
	uint32_t *starts; /* by span: its points, plus 1 */
	uint32_t *ends;
	uint32_t *chains; /* by track */
	ARRAY(struct moment) moments;
	ARRAY(struct job) jobs; /* by device, then start */
	ARRAY(struct stream_queue) streams;
	uint32_t *queued; /* the jobs, by stream */
	ARRAY(struct blocking) blockings;
	struct map whole_steps; /* by rank: the step that is all of its trace, plus 1 */
	struct map first_steps; /* likewise, its first that has a marker */
};

void builder_add_needs(struct needs *needs);
/* Adds a trace to a graph. Release the builder even if this fails. */
int builder_run(struct builder *builder, struct graph *graph, const struct store *store,
		bool with_exchanges);
void builder_release(struct builder *builder);

static inline picos builder_time(const struct builder *builder, wide_picos time)
{
	return (picos)(time - builder->origin);
}

/* Paddle's stand-ins are the host's own time, and --device leaves out the other devices. */
static inline bool piece_is_job(const struct store *store, const struct piece *piece)
{
	const struct span *span = &store->spans.items[piece->span];

	return piece->role != ROLE_HOLE && !(span->flags & (EVENT_STAND_IN | EVENT_ON_HOST)) &&
	       selection_accepts_device(&store->trace->session->selection, span->kind,
					span->device);
}

/* Its first stage and its last. */
int build_host(struct builder *builder);
int build_waits(struct builder *builder);

#endif
