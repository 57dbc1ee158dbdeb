#include "analysis/path/pieces.h"

struct splitter {
	const struct builder *builder;
	struct host_activity *activity;
	uint32_t track; /* the step's */
	leg_visitor *visit;
	void *context;
};

static int split(void *context, const struct leg *leg)
{
	const struct splitter *splitter = context;
	const struct builder *builder = splitter->builder;

	if (leg->part != PATH_HOST)
		return splitter->visit(splitter->context, leg);

	uint32_t track = leg->span == NO_SPAN ? splitter->track
					      : builder->store->spans.items[leg->span].track;

	for (struct leg piece = *leg; piece.start < leg->end; piece.start = piece.end) {
		wide_picos until = builder->origin + leg->end;

		piece.span = host_activity_at(splitter->activity, track, splitter->track,
					      builder->origin + piece.start, &until);
		piece.end = builder_time(builder, until);
		if (splitter->visit(splitter->context, &piece) < 0)
			return -1;
	}
	return 0;
}

int pieces_walk(const struct builder *builder, struct host_activity *activity,
		const struct path_step *step, leg_visitor *visit, void *context)
{
	return graph_walk(builder->graph, step, split,
			  &(struct splitter){ builder, activity, step->track, visit, context });
}
