#include "analysis/path/graph.h"

#include "spans/span.h"

#define ITEMS_MAX (UINT32_MAX - 2)
/* Only false times let a walk make this many moves and get no earlier. */
#define STALLS_MAX 4096

const char *const path_part_names[PATH_PARTS] = { "host", "launch", "compute", "comm",
						  "copy", "gap",    "sync" };

static bool has_room(const struct graph *graph, size_t count)
{
	return count < ITEMS_MAX ||
	       fail(graph->bulk.error, "more than 4 billion dependencies, which is the limit") == 0;
}

uint32_t graph_add_point(struct graph *graph, picos time)
{
	if (!has_room(graph, graph->points.count) ||
	    !bulk_push(graph->bulk, &graph->points, (struct point){ time, NO_EDGE, NO_PATH_STEP }))
		return NO_POINT;
	return (uint32_t)graph->points.count - 1;
}

uint32_t graph_add_edge(struct graph *graph, uint32_t target, struct edge edge)
{
	struct point *point = &graph->points.items[target];
	uint32_t index = (uint32_t)graph->edges.count;

	edge.length = point->time - graph->points.items[edge.source].time;
	if (!has_room(graph, index) || !bulk_push(graph->bulk, &graph->edges, edge))
		return NO_EDGE;

	struct edge *first = point->edge == NO_EDGE ? NULL : &graph->edges.items[point->edge];
	bool binds =
		!first || edge.length < first->length ||
		(edge.length == first->length && edge.is_from_device && !first->is_from_device);
	uint32_t *link = binds ? &point->edge : &first->next;

	graph->edges.items[index].next = *link;
	*link = index;
	return index;
}

uint32_t *graph_order(const struct graph *graph)
{
	struct visit {
		uint32_t point;
		uint32_t edge;
	};
	size_t count = graph->points.count, done = 0;
	uint32_t *order = bulk_new(graph->bulk, count, sizeof(*order));
	bool *is_met = bulk_new(graph->bulk, count, sizeof(*is_met));
	ARRAY(struct visit) open = { 0 };
	bool failed = !order || !is_met;

	for (uint32_t next = 0; !failed && (next < count || open.count);) {
		struct visit *top = open.count ? &open.items[open.count - 1] : NULL;
		uint32_t point;

		if (top && top->edge == NO_EDGE) {
			order[done++] = top->point;
			open.count--;
			continue;
		}
		point = top ? graph->edges.items[top->edge].source : next++;
		if (top)
			top->edge = graph->edges.items[top->edge].next;
		if (!is_met[point])
			failed = !bulk_push(
				graph->bulk, &open,
				(struct visit){ point, graph->points.items[point].edge });
		is_met[point] = true;
	}
	bulk_release(&open);
	bulk_free(is_met);
	if (failed)
		bulk_free(order);
	return failed ? NULL : order;
}

void graph_release(struct graph *graph)
{
	bulk_release(&graph->points);
	bulk_release(&graph->edges);
	bulk_release(&graph->steps);
}

int graph_walk(struct graph *graph, const struct path_step *step, leg_visitor *visit, void *context)
{
	const struct point *point = &graph->points.items[step->end];
	struct leg leg = { .start = point->time, .span = NO_SPAN, .part = PATH_HOST };

	for (unsigned stalls = 0;
	     leg.start > step->begin && point->edge != NO_EDGE && stalls < STALLS_MAX;) {
		struct edge *edge = &graph->edges.items[point->edge];

		point = &graph->points.items[edge->source];
		edge->is_on_path = true;
		leg = (struct leg){ (picos)later(earlier(point->time, leg.start), step->begin),
				    leg.start, edge->span, edge->part };
		stalls = leg.start < leg.end ? 0 : stalls + 1;
		if (!stalls && visit(context, &leg) < 0)
			return -1;
	}
	if (leg.start <= step->begin)
		return 0;

	/* Nothing recorded says why the first work of a stream, or call of a thread, came no
	 * sooner. */
	bool is_on_device = leg.part >= PATH_COMPUTE && leg.part <= PATH_GAP;

	return visit(context, &(struct leg){ step->begin, leg.start, leg.span,
					     is_on_device ? PATH_GAP : PATH_HOST });
}
