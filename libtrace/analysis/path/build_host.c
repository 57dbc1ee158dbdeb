/* The host's part of a graph: steps and calls, in chains. */
#include "analysis/path/builder.h"
#include "base/sort.h"
#include "spans/autograd.h"

#define NO_TRACK UINT32_MAX

struct thread {
	uint64_t spans;
	wide_picos start;
	wide_picos end;
	bool runs_autograd;
	bool has_calls;
	bool has_markers;
	bool is_of_pytorch;
};

struct hosting {
	struct builder *builder;
	const struct store *store;
	struct bulk bulk;
	struct thread *threads;  /* by track */
	struct map leaders;      /* by process, and ... */
	struct map rank_leaders; /* ... by rank: the track that runs its steps, plus 1 */
	struct verdicts traits;  /* of names */
};

static int judge_name(const void *context, struct text name, struct error *error)
{
	static const char *const awaits[] = {
		"np.asarray(jax.Array)", "BlockUntilReady", "block_until_ready",
		"BlockHostUntilDone",    "::Await",         "ToLiteralSync"
	};

	(void)context;
	(void)error;
	if (text_find(name, "StreamWaitEvent"))
		return CALL_ORDERS_STREAMS;
	if (text_find(name, "Synchronize") || text_is(name, "cudaFree") || text_is(name, "hipFree"))
		return CALL_SYNCHRONIZES;
	for (size_t i = 0; i < COUNT_OF(awaits); i++)
		if (text_find(name, awaits[i]) && !text_find(name, "ThreadPool"))
			return CALL_AWAITS;
	return 0;
}

static bool waits_for_copy(const struct store *store, const struct span *call,
			   const struct span *copy)
{
	struct text name = store_name(store, call);

	return call->kind == KIND_LAUNCH && (text_starts(name, "cu") || text_starts(name, "hip")) &&
	       text_find(name, "Memcpy") &&
	       (!text_find(name, "Async") || text_find(store_name(store, copy), "Pageable"));
}

static void mark_launches(const struct hosting *hosting)
{
	const struct builder *builder = hosting->builder;
	const struct span *spans = hosting->store->spans.items;

	for (size_t i = 0; i < builder->work.pieces.count; i++) {
		const struct piece *piece = &builder->work.pieces.items[i];

		if (piece->launch == NO_SPAN || !piece_is_job(hosting->store, piece))
			continue;

		const struct span *call = &spans[piece->launch];
		unsigned traits = CALL_IS_POINT | CALL_LAUNCHES;

		if (piece->kind == KIND_MEMCPY && piece_end(piece) <= span_end(call) &&
		    waits_for_copy(hosting->store, call, &spans[piece->span]))
			traits |= CALL_COPIES;
		/* XLA's CPU runs a program inside the call. */
		if (!spans[piece->span].on_device && piece_end(piece) <= span_end(call))
			traits |= CALL_AWAITS;
		builder->calls[piece->launch] |= traits;
		if (call->parent != NO_SPAN && spans[call->parent].kind == KIND_LAUNCH)
			builder->calls[call->parent] |= CALL_LAUNCHES;
	}
}

static int survey_threads(struct hosting *hosting)
{
	const struct store *store = hosting->store;
	uint8_t *calls = hosting->builder->calls;

	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];
		struct thread *thread = &hosting->threads[span->track];

		if (!span_is(span, KINDS_HOST | KIND_BIT(KIND_PYTHON)) || !span_is_timed(span) ||
		    span->on_device || span->is_aggregate)
			continue;
		if (!thread->spans++)
			*thread =
				(struct thread){ 1, span->start, span->start,
						 .is_of_pytorch = span_is_of_pytorch(store, span) };
		thread->end = later(thread->end, span_end(span));
		thread->runs_autograd |=
			autograd_is_task(store, span) || store_has(store, span, FACT(IS_BACKWARD));
		if (span->kind == KIND_LAUNCH)
			calls[i] |= CALL_IS_POINT |
				    (verdict_of(&hosting->traits, span->name) & ~CALL_AWAITS);
		else if ((span->flags & EVENT_XLA) &&
			 verdict_of(&hosting->traits, span->name) == CALL_AWAITS)
			calls[i] |= CALL_IS_POINT | CALL_AWAITS;
		thread->has_calls |= calls[i] & CALL_LAUNCHES;
	}
	return 0;
}

static bool lead(struct map *leaders, uint64_t key, uint32_t track, const struct thread *threads)
{
	uint64_t *leader = map_insert(leaders, key);
	const struct thread *own = &threads[track];
	const struct thread *other = leader && *leader ? &threads[*leader - 1] : NULL;

	/* With no markers, the busiest thread that launches, but never autograd's. */
	if (leader &&
	    (!other || (own->has_markers != other->has_markers       ? own->has_markers
			: own->runs_autograd != other->runs_autograd ? other->runs_autograd
			: own->has_calls != other->has_calls && own->is_of_pytorch
				? own->has_calls
				: own->spans > other->spans)))
		*leader = track + 1;
	return leader;
}

static uint32_t leader_of(const struct map *leaders, uint64_t key)
{
	const uint64_t *leader = map_find(leaders, key);

	return leader ? (uint32_t)*leader - 1 : NO_TRACK;
}

static const struct span *host_marker(const struct store *store, const struct step *step)
{
	const struct span *marker = step->span == NO_SPAN ? NULL : &store->spans.items[step->span];

	return marker && span_is_timed(marker) && !marker->on_device ? marker : NULL;
}

/* No event shows that the step's thread waits for autograd's. Outside PyTorch, or if it launches
 * nothing itself, it waits for all that launch. */
static int join_chains(struct hosting *hosting)
{
	const struct store *store = hosting->store;
	const struct trace *trace = store->trace;

	for (size_t i = 0; i < store->steps.count; i++)
		if (host_marker(store, &store->steps.items[i]))
			hosting->threads[host_marker(store, &store->steps.items[i])->track]
				.has_markers = true;
	for (uint32_t i = 0; i < trace->tracks.count; i++) {
		const struct process *process = trace->tracks.items[i]->process;

		if (hosting->threads[i].spans &&
		    (!lead(&hosting->leaders, process->index, i, hosting->threads) ||
		     !lead(&hosting->rank_leaders, (uint64_t)trace_rank(trace, process), i,
			   hosting->threads)))
			return fail_memory(trace->error);
	}
	for (uint32_t i = 0; i < trace->tracks.count; i++) {
		const struct thread *thread = &hosting->threads[i];
		uint32_t leader = thread->spans ? leader_of(&hosting->leaders,
							    trace->tracks.items[i]->process->index)
						: i;
		bool is_awaited = thread->runs_autograd ||
				  (thread->has_calls &&
				   (!thread->is_of_pytorch || !hosting->threads[leader].has_calls));

		hosting->builder->chains[i] = is_awaited && !thread->has_markers ? leader : i;
	}
	return 0;
}

static bool add_moments(const struct hosting *hosting, uint32_t track, uint32_t what,
			wide_picos start, wide_picos end, bool is_step)
{
	struct builder *builder = hosting->builder;
	struct moment moment = { builder_time(builder, start), builder->chains[track], what,
				 NO_EDGE, is_step ? STEP_STARTS : CALL_STARTS };

	if (!bulk_push(hosting->bulk, &builder->moments, moment))
		return false;
	moment.time = builder_time(builder, end);
	moment.kind = is_step ? STEP_ENDS : start < end ? CALL_ENDS : EMPTY_CALL_ENDS;
	return bulk_push(hosting->bulk, &builder->moments, moment);
}

static int list_marked_steps(const struct hosting *hosting)
{
	const struct store *store = hosting->store;
	struct graph *graph = hosting->builder->graph;

	for (size_t i = 0; i < store->steps.count; i++) {
		const struct step *own = &store->steps.items[i];
		const struct span *marker = host_marker(store, own);
		const struct span *before = i ? host_marker(store, own - 1) : NULL;
		struct path_step step = {
			.rank = own->rank,
			.number = own->number,
			.marker = own->span,
			.start = NO_POINT,
			.end = NO_POINT,
			.has_own_start = marker,
			.track = marker ? marker->track
					: leader_of(&hosting->rank_leaders, (uint64_t)own->rank),
			.follows = i && own[-1].rank == own->rank &&
				   (!marker || !before ||
				    store_track(store, marker)->process ==
					    store_track(store, before)->process)
		};

		uint64_t unused = 0;
		uint64_t *first = own->span == NO_SPAN ? &unused
						       : map_insert(&hosting->builder->first_steps,
								    (uint64_t)own->rank);

		if (!first)
			return fail_memory(hosting->bulk.error);
		*first = *first ? *first : graph->steps.count + 1;
		if ((marker && !add_moments(hosting, marker->track, (uint32_t)graph->steps.count,
					    marker->start, marker->start + own->length, true)) ||
		    !bulk_push(graph->bulk, &graph->steps, step))
			return -1;
	}
	return 0;
}

/* A rank with no markers is one step, from its first span to its last. */
static int list_whole_step(const struct hosting *hosting, int64_t rank)
{
	struct builder *builder = hosting->builder;
	struct graph *graph = builder->graph;
	uint64_t *place = map_insert(&builder->whole_steps, (uint64_t)rank);
	uint32_t track = leader_of(&hosting->rank_leaders, (uint64_t)rank);

	if (!place || *place)
		return place ? 0 : fail_memory(hosting->bulk.error);
	*place = graph->steps.count + 1;
	if (track != NO_TRACK &&
	    !add_moments(hosting, track, (uint32_t)graph->steps.count,
			 hosting->threads[track].start, hosting->threads[track].end, true))
		return -1;
	return bulk_push(graph->bulk, &graph->steps,
			 (struct path_step){ .rank = rank,
					     .number = hosting->store->trace->file_step,
					     .marker = NO_SPAN,
					     .track = track,
					     .start = NO_POINT,
					     .end = NO_POINT })
		       ? 0
		       : -1;
}

static int list_steps(const struct hosting *hosting)
{
	const struct trace *trace = hosting->store->trace;
	int status = list_marked_steps(hosting);

	for (size_t i = 0; i < trace->processes.count && !status; i++)
		if (!map_find(&hosting->builder->first_steps,
			      (uint64_t)trace_rank(trace, trace->processes.items[i])))
			status = list_whole_step(hosting,
						 trace_rank(trace, trace->processes.items[i]));
	return status;
}

static inline bool precedes(const void *left, const void *right, const void *context)
{
	const struct moment *a = left;
	const struct moment *b = right;

	(void)context;
	if (a->chain != b->chain)
		return a->chain < b->chain;
	return a->time != b->time ? a->time < b->time : a->kind < b->kind;
}

static int list_calls(const struct hosting *hosting)
{
	const struct span *spans = hosting->store->spans.items;

	for (uint32_t i = 0; i < hosting->store->spans.count; i++)
		if ((hosting->builder->calls[i] & CALL_IS_POINT) &&
		    !add_moments(hosting, spans[i].track, i, spans[i].start, span_end(&spans[i]),
				 false))
			return -1;
	return sort_array(hosting->bulk, &hosting->builder->moments, precedes, NULL);
}

/* The calls of one sort that are running in a chain. */
struct open_calls {
	size_t count;
	uint32_t outermost;
};

static void note_moment(struct builder *builder, const struct moment *moment, uint32_t point,
			struct open_calls *launching, struct open_calls *blocking)
{
	if (moment->kind == STEP_STARTS) {
		builder->graph->steps.items[moment->what].start = point;
		return;
	}
	if (moment->kind == STEP_ENDS) {
		builder->graph->steps.items[moment->what].end = point;
		builder->graph->points.items[point].step = moment->what;
		return;
	}

	unsigned traits = builder->calls[moment->what];
	struct open_calls *open = traits & CALL_BLOCKS     ? blocking
				  : traits & CALL_LAUNCHES ? launching
							   : NULL;

	(moment->kind == CALL_STARTS ? builder->starts : builder->ends)[moment->what] = point + 1;
	if (open && moment->kind != CALL_STARTS)
		open->count--;
	else if (open && !open->count++)
		open->outermost = moment->what;
}

static int link_moments(struct builder *builder)
{
	struct open_calls launching = { 0 }, blocking = { 0 };

	for (size_t i = 0; i < builder->moments.count; i++) {
		struct moment *moment = &builder->moments.items[i];
		uint32_t point = graph_add_point(builder->graph, moment->time);
		struct edge edge = { .source = point - 1,
				     .part = PATH_HOST,
				     .span = moment->kind == STEP_STARTS ||
							     moment->kind == STEP_ENDS
						     ? NO_SPAN
						     : moment->what };

		if (blocking.count || launching.count) {
			edge.part = blocking.count ? PATH_SYNC : PATH_LAUNCH;
			edge.span = blocking.count ? blocking.outermost : launching.outermost;
		}
		if (point == NO_POINT ||
		    (i && moment[-1].chain == moment->chain &&
		     (moment->edge = graph_add_edge(builder->graph, point, edge)) == NO_EDGE))
			return -1;
		note_moment(builder, moment, point, &launching, &blocking);
	}
	return 0;
}

int build_host(struct builder *builder)
{
	const struct store *store = builder->store;
	size_t tracks = store->trace->tracks.count;
	struct hosting hosting = { .builder = builder,
				   .store = store,
				   .bulk = store->trace->bulk,
				   .threads = bulk_new(store->trace->bulk, tracks,
						       sizeof(struct thread)) };

	builder->chains = bulk_new(hosting.bulk, tracks, sizeof(*builder->chains));
	mark_launches(&hosting);

	bool failed = !hosting.threads || !builder->chains ||
		      verdicts_init(&hosting.traits, store, judge_name, NULL) < 0 ||
		      survey_threads(&hosting) < 0 || join_chains(&hosting) < 0 ||
		      list_steps(&hosting) < 0 || list_calls(&hosting) < 0 ||
		      link_moments(builder) < 0;

	bulk_free(hosting.threads);
	map_release(&hosting.leaders);
	map_release(&hosting.rank_leaders);
	verdicts_release(&hosting.traits);
	return -failed;
}
