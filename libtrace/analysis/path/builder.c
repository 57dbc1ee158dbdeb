#include "analysis/path/builder.h"

void builder_add_needs(struct needs *needs)
{
	device_work_add_needs(needs);
	needs->stored_kinds |= KIND_BIT(KIND_PYTHON);
	needs_add_facts(needs, KINDS_DEVICE, FACT(STREAM));
	needs_add_facts(needs, KIND_BIT(KIND_OP), FACT(PASS) | FACT(IS_BACKWARD));
	needs_add_facts(needs, KIND_BIT(KIND_OTHER), FACT(AWAITED) | FACT(CORRELATION));
}

static int find_origin(struct builder *builder)
{
	const struct store *store = builder->store;
	wide_picos last = LONG_AGO;

	builder->origin = NEVER;
	for (size_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];

		if (span_is_timed(span) && !span->is_point) {
			builder->origin = earlier(builder->origin, span->start);
			last = later(last, span_end(span));
		}
	}
	if (last - builder->origin > DURATION_MAX / 4)
		return fail(store->trace->error,
			    "its spans lie more than 13 days apart, which is the limit for a path");
	return 0;
}

static int add_to_stream(struct builder *builder, struct map *places, const struct piece *piece,
			 struct job *job)
{
	const struct span *span = &builder->store->spans.items[piece->span];
	int64_t number =
		span_is_on_gpu(span) ? store_fact(builder->store, span, FACT_STREAM) : NO_NUMBER;
	/* Kernels on the host share a pool of threads, which makes them one stream. */
	uint32_t own = !span->on_device      ? 0
		       : number == NO_NUMBER ? ~span->track
					     : (uint32_t)(number ^ number >> 32);
	uint64_t *place = map_insert(places, (uint64_t)piece->device << 32 | own);

	if (!place ||
	    (!*place && !array_push(&builder->streams,
				    (struct stream_queue){
					    .rank = builder->work.devices.items[piece->device].rank,
					    .number = number,
					    .last_job = NO_JOB })))
		return fail_memory(builder->store->trace->error);
	*place = *place ? *place : builder->streams.count;
	job->stream = (uint32_t)*place - 1;
	return 0;
}

static int link_job(struct builder *builder, const struct piece *piece, struct job *job)
{
	static const uint8_t parts[] = {
		[ROLE_COMPUTE] = PATH_COMPUTE, [ROLE_COMM] = PATH_COMM, [ROLE_COPY] = PATH_COPY
	};
	struct graph *graph = builder->graph;
	struct stream_queue *stream = &builder->streams.items[job->stream];
	const struct job *before =
		stream->last_job == NO_JOB ? NULL : &builder->jobs.items[stream->last_job];

	job->launched = before ? before->launched : BEFORE_THE_TRACE;
	if (before && graph_add_edge(graph, job->point,
				     (struct edge){ .source = before->point + 1,
						    .span = piece->span,
						    .part = PATH_GAP,
						    .is_from_device = true }) == NO_EDGE)
		return -1;
	if (job->launch != NO_SPAN) {
		uint32_t start = builder->starts[job->launch] - 1,
			 end = builder->ends[job->launch] - 1;
		uint32_t source = job->start < graph->points.items[end].time ? start : end;

		job->launched = graph->points.items[start].time;
		builder->traits |=
			builder->store->spans.items[piece->span].on_device ? GRAPH_HAS_LAUNCHES : 0;
		if (graph_add_edge(graph, job->point,
				   (struct edge){ .source = source,
						  .span = job->launch,
						  .part = PATH_LAUNCH }) == NO_EDGE)
			return -1;
	}
	stream->last_job = (uint32_t)builder->jobs.count;
	stream->count++;
	builder->traits |= GRAPH_HAS_WORK | (piece->role == ROLE_COMM ? GRAPH_HAS_COMM : 0);
	return graph_add_edge(graph, job->point + 1,
			      (struct edge){ .source = job->point,
					     .span = piece->span,
					     .part = parts[piece->role],
					     .is_from_device = true }) == NO_EDGE
		       ? -1
		       : 0;
}

/* Work that was queued before the recording began holds up the rank's first step. */
static void count_backlog(struct builder *builder, int64_t rank, const struct job *job)
{
	const uint64_t *first = map_find(&builder->first_steps, (uint64_t)rank);
	struct path_step *step = first ? &builder->graph->steps.items[*first - 1] : NULL;

	if (step && step->has_own_start &&
	    job->end > builder->graph->points.items[step->start].time)
		step->unlaunched++;
}

static void count_in_step(struct builder *builder, const struct piece *piece, const struct job *job)
{
	struct graph *graph = builder->graph;
	int64_t rank = builder->work.devices.items[piece->device].rank;
	const uint64_t *whole =
		builder->whole_steps.count ? map_find(&builder->whole_steps, (uint64_t)rank) : NULL;

	bool lacks_launch =
		job->launch == NO_SPAN &&
		span_is_launched(builder->store, &builder->store->spans.items[piece->span]);

	if (!whole && piece->step == NO_STEP) {
		if (lacks_launch)
			count_backlog(builder, rank, job);
		return;
	}

	size_t index = whole ? *whole - 1 : builder->first_step + piece->step;
	struct path_step *step = &graph->steps.items[index];

	graph->points.items[job->point + 1].step = (uint32_t)index;
	step->unlaunched += lacks_launch;
	if (step->end == NO_POINT || job->end >= graph->points.items[step->end].time)
		step->end = job->point + 1;
	if (!step->has_own_start &&
	    (step->start == NO_POINT || job->start < graph->points.items[step->start].time))
		step->start = job->point;
}

static int add_job(struct builder *builder, struct map *places, const struct piece *piece)
{
	const struct job *last =
		builder->jobs.count ? &builder->jobs.items[builder->jobs.count - 1] : NULL;
	struct job job = { .start = builder_time(builder, piece->start),
			   .end = builder_time(builder, piece_end(piece)),
			   .launch = piece->launch,
			   .device = piece->device };

	job.reach =
		last && last->device == job.device && last->reach > job.end ? last->reach : job.end;
	if ((job.point = graph_add_point(builder->graph, job.start)) == NO_POINT ||
	    graph_add_point(builder->graph, job.end) == NO_POINT ||
	    add_to_stream(builder, places, piece, &job) < 0 || link_job(builder, piece, &job) < 0)
		return -1;
	if (piece->duration == builder->store->spans.items[piece->span].duration)
		builder->ends[piece->span] = job.point + 2;
	count_in_step(builder, piece, &job);
	return bulk_push(builder->graph->bulk, &builder->jobs, job) ? 0 : -1;
}

static int queue_jobs(struct builder *builder)
{
	struct stream_queue *streams = builder->streams.items;

	if (!(builder->queued = bulk_new(builder->graph->bulk, builder->jobs.count,
					 sizeof(*builder->queued))))
		return -1;
	for (size_t i = 0, first = 0; i < builder->streams.count; i++) {
		streams[i].first = first;
		first += streams[i].count;
		streams[i].count = 0;
	}
	for (uint32_t i = 0; i < builder->jobs.count; i++) {
		struct stream_queue *stream = &streams[builder->jobs.items[i].stream];

		builder->queued[stream->first + stream->count++] = i;
	}
	return 0;
}

static int build_work(struct builder *builder)
{
	struct map places = { 0 };
	int status = 0;

	for (size_t i = 0; i < builder->work.pieces.count && !status; i++)
		if (piece_is_job(builder->store, &builder->work.pieces.items[i]))
			status = add_job(builder, &places, &builder->work.pieces.items[i]);
	map_release(&places);
	return status < 0 ? -1 : queue_jobs(builder);
}

/* Steps never overlap, even when the host runs ahead. One with no points is left out. */
static void bound_steps(struct builder *builder)
{
	const struct selection *selection = &builder->store->trace->session->selection;
	struct graph *graph = builder->graph;

	for (size_t i = builder->first_step; i < graph->steps.count; i++) {
		struct path_step *step = &graph->steps.items[i];

		if (step->end == NO_POINT)
			continue;
		step->follows = step->follows && step[-1].end != NO_POINT;
		step->begin = graph->points.items[step->start].time;
		if (step->follows &&
		    (!step->has_own_start || graph->points.items[step[-1].end].time > step->begin))
			step->begin = graph->points.items[step[-1].end].time;

		wide_picos since = builder->origin + step->begin - builder->store->earliest;

		step->is_selected = selection_accepts_step(selection, step->number) &&
				    (!selection->has_window ||
				     (since >= selection->start && since < selection->end));
	}
}

int builder_run(struct builder *builder, struct graph *graph, const struct store *store,
		bool with_exchanges)
{
	*builder = (struct builder){ .graph = graph,
				     .store = store,
				     .first_step = graph->steps.count,
				     .first_edge = graph->edges.count,
				     .first_point = (uint32_t)graph->points.count,
				     .calls = store_new_array(store, sizeof(*builder->calls)),
				     .starts = store_new_array(store, sizeof(*builder->starts)),
				     .ends = store_new_array(store, sizeof(*builder->ends)) };
	if (!builder->calls || !builder->starts || !builder->ends || find_origin(builder) < 0 ||
	    device_work_list(&builder->work, store,
			     WORK_WHOLE | (with_exchanges ? WORK_WITH_EXCHANGES : 0)) < 0 ||
	    build_host(builder) < 0 || build_work(builder) < 0 || build_waits(builder) < 0)
		return -1;
	bound_steps(builder);
	return 0;
}

void builder_release(struct builder *builder)
{
	device_work_release(&builder->work);
	bulk_free(builder->calls);
	bulk_free(builder->starts);
	bulk_free(builder->ends);
	bulk_free(builder->chains);
	bulk_release(&builder->moments);
	bulk_release(&builder->jobs);
	array_release(&builder->streams);
	bulk_free(builder->queued);
	bulk_release(&builder->blockings);
	map_release(&builder->whole_steps);
	map_release(&builder->first_steps);
}
