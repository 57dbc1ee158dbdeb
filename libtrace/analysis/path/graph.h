/*
 * What waited for what. Points are the starts and ends of steps, runtime calls and device work, and
 * an edge says that one had to follow another. pathstats(1) has the rules.
 */
#ifndef ANALYSIS_PATH_GRAPH_H
#define ANALYSIS_PATH_GRAPH_H

#include "base/bulk.h"
#include "base/picos.h"

#define NO_POINT UINT32_MAX
#define NO_EDGE UINT32_MAX
#define NO_PATH_STEP UINT32_MAX

enum path_part {
	PATH_HOST,
	PATH_LAUNCH,
	PATH_COMPUTE,
	PATH_COMM,
	PATH_COPY,
	PATH_GAP,
	PATH_SYNC,
	PATH_PARTS,
	/* From a member's start of a collective to the moment when all are there. It is all slack.
	 */
	PATH_ARRIVAL = PATH_PARTS,
};

extern const char *const path_part_names[PATH_PARTS];

struct point {
	picos time; /* from the origin of its trace */
	uint32_t
		edge; /* the first into it, which is the one that binds: its source is the latest */
	uint32_t step; /* which cannot end before it */
};

struct edge {
	picos length; /* as observed; clocks and overlaps can make it negative */
	uint32_t source;
	uint32_t next; /* into the same point */
	uint32_t span; /* that it is named after, or NO_SPAN; of an arrival, the rank */
	uint8_t part;
	bool is_from_device;
	bool is_on_path;
};

struct path_step {
	int64_t rank;
	int64_t number;  /* NO_NUMBER if it is the whole trace */
	uint32_t marker; /* this and the next are of its trace, and may be NO_SPAN */
	uint32_t track;  /* the thread that runs it */
	uint32_t start;  /* these two are points */
	uint32_t end;
	bool follows;       /* the step before it in the list */
	bool has_own_start; /* else it begins where that one ends */
	bool is_selected;
	bool is_in_doubt;    /* some of the next is on its path */
	uint32_t unlaunched; /* work whose launch was not recorded */
	picos begin;
	uint32_t row; /* the question's */
};

/* It can hold several traces. Set `bulk`, and zero the rest. */
struct graph {
	struct bulk bulk;
	ARRAY(struct point) points;
	ARRAY(struct edge) edges;
	ARRAY(struct path_step) steps;
};

/* NO_POINT is a failure. */
uint32_t graph_add_point(struct graph *graph, picos time);
/* It sets the edge's length and its place in the list. NO_EDGE is a failure. */
uint32_t graph_add_edge(struct graph *graph, uint32_t target, struct edge edge);
/* All points, each after its sources, but for edges that close a cycle. For bulk_free(); NULL is a
 * failure. */
uint32_t *graph_order(const struct graph *graph);
void graph_release(struct graph *graph);

static inline picos step_path_length(const struct graph *graph, const struct path_step *step)
{
	return (picos)later(graph->points.items[step->end].time - step->begin, 0);
}

/* A stretch of a step's critical path. */
struct leg {
	picos start;
	picos end;
	uint32_t span;
	enum path_part part;
};

typedef int leg_visitor(void *context, const struct leg *leg);

/* Visits the legs from the last to the first, and marks their edges. They tile the step. */
int graph_walk(struct graph *graph, const struct path_step *step, leg_visitor *visit,
	       void *context);

#endif
