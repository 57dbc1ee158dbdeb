#include "analysis/path/path_track.h"

#include "analysis/path/pieces.h"

/* Beyond the ids that systems give to threads. */
#define FIRST_TID 0x7F000000

struct drawer {
	struct derived *derived;
	const struct builder *builder;
	struct map tracks; /* by process, plus 1 */
	struct track *track;
	struct buffer name;
};

static int find_track(struct drawer *drawer, const struct path_step *step)
{
	const struct builder *builder = drawer->builder;
	struct trace *trace = builder->store->trace;
	uint32_t beside = step->track;

	/* With no host, it lies beside the step's last work. */
	if (beside >= trace->tracks.count)
		beside = builder->store->spans
				 .items[builder->graph->edges
						.items[builder->graph->points.items[step->end].edge]
						.span]
				 .track;

	struct process *process = trace->tracks.items[beside]->process;
	uint64_t *place = map_insert(&drawer->tracks, process->index);

	if (!place)
		return fail_memory(trace->error);
	for (int64_t tid = FIRST_TID; !*place; tid++) {
		size_t known = trace->tracks.count;
		struct track *track =
			trace_track(trace, process, (struct track_id){ .number = tid });

		if (!track)
			return -1;
		if (trace->tracks.count > known) {
			track->name = TEXT("Critical path");
			track->sort_index = -1;
			*place = track->index + 1;
		}
	}
	drawer->track = trace->tracks.items[*place - 1];
	return 0;
}

static int draw(void *context, const struct leg *leg)
{
	struct drawer *drawer = context;
	const struct store *store = drawer->builder->store;
	struct derived_slice slice = { drawer->builder->origin + leg->start, leg->end - leg->start,
				       drawer->track->index, 0 };

	drawer->name.size = 0;
	buffer_add_string(&drawer->name, path_part_names[leg->part]);
	if (leg->span != NO_SPAN) {
		buffer_add_string(&drawer->name, leg->part == PATH_GAP ? " before " : ": ");
		buffer_add_text(&drawer->name, store_name(store, &store->spans.items[leg->span]));
	}
	if (drawer->name.failed)
		return fail_memory(store->trace->error);
	if (names_intern(&drawer->derived->names, buffer_text(&drawer->name), &slice.name,
			 store->trace->error) < 0)
		return -1;
	return bulk_push(store->trace->bulk, &drawer->derived->slices, slice) ? 0 : -1;
}

int path_track_load(struct derived *derived, struct trace *trace)
{
	struct needs needs = { .again = true };
	struct store store = { 0 };
	struct graph graph = { .bulk = trace->bulk };
	struct builder builder = { 0 };
	struct host_activity activity = { 0 };
	struct drawer drawer = { .derived = derived, .builder = &builder };

	derived->trace = trace;
	builder_add_needs(&needs);

	bool failed = store_load(&store, trace, &needs) < 0 ||
		      builder_run(&builder, &graph, &store, false) < 0 ||
		      host_activity_init(&activity, &store, NULL) < 0;

	for (size_t i = 0; i < graph.steps.count && !failed; i++)
		failed = graph.steps.items[i].is_selected &&
			 (find_track(&drawer, &graph.steps.items[i]) < 0 ||
			  pieces_walk(&builder, &activity, &graph.steps.items[i], draw, &drawer) <
				  0);
	map_release(&drawer.tracks);
	buffer_release(&drawer.name);
	host_activity_release(&activity);
	builder_release(&builder);
	graph_release(&graph);
	store_release(&store);
	return -failed;
}
