/* The edges that no order gives: streams that wait for each other, and the host that waits for
 * them. */
#include "analysis/path/builder.h"
#include "base/order.h"
#include "base/platform.h"

/* Where no record names the stream, a wait is for this many of a rank's busiest. */
#define STREAMS_SEARCHED 256
/* With more than this, work that the same waiter has just waited for gets no second edge. */
#define STREAMS_FEW 16
/* CUDA blocks a launch once about 1,000 are pending. */
#define QUEUE_FULL 512
#define SLOW_LAUNCH (30 * PICOS_PER_US)
/* XLA records few of its waits. A thread that wakes this soon after its device drains was in one.
 */
#define WAKING_MAX (1000 * PICOS_PER_US)
#define SILENCE_MIN (100 * PICOS_PER_US)

struct waits {
	struct builder *builder;
	const struct store *store;
	struct bulk bulk;
	ARRAY(uint32_t) streams; /* by rank, the busiest first */
	struct map ranks;        /* each one's first place in that list */
	struct map records;   /* by rank and correlation: the span that says what a call awaited */
	struct map marks;     /* likewise: the call that marked a place in a stream, plus 1 */
	uint32_t *first_jobs; /* by span: the first that it launched, plus 1 */
};

struct wait {
	uint32_t target; /* a point */
	uint32_t waiter; /* its chain, or its stream */
	uint32_t span;
	int64_t rank;
	int64_t stream; /* the number of the one that is awaited, or NO_NUMBER */
	picos launched_before;
	picos ended_by;
	bool is_of_stream;
};

static int compare_streams(const void *left, const void *right, void *streams)
{
	const struct stream_queue *a = (struct stream_queue *)streams + *(const uint32_t *)left;
	const struct stream_queue *b = (struct stream_queue *)streams + *(const uint32_t *)right;

	if (a->rank != b->rank)
		return ORDER(a->rank, b->rank);
	return a->count != b->count ? ORDER(b->count, a->count) : ORDER(a, b);
}

static int list_streams(struct waits *waits)
{
	const struct builder *builder = waits->builder;

	for (uint32_t i = 0; i < builder->streams.count; i++)
		if (!array_push(&waits->streams, i))
			return fail_memory(waits->bulk.error);
	sort_with(waits->streams.items, waits->streams.count, sizeof(uint32_t), compare_streams,
		  builder->streams.items);
	for (size_t i = waits->streams.count; i--;) {
		uint64_t *first =
			map_insert(&waits->ranks,
				   (uint64_t)builder->streams.items[waits->streams.items[i]].rank);

		if (!first)
			return fail_memory(waits->bulk.error);
		*first = i;
	}
	return 0;
}

/* The `place`th busiest stream of a rank, or NULL. */
static struct stream_queue *stream_at(const struct waits *waits, const uint64_t *first,
				      size_t place, int64_t rank)
{
	if (!first || place == STREAMS_SEARCHED || *first + place >= waits->streams.count)
		return NULL;

	struct stream_queue *stream =
		&waits->builder->streams.items[waits->streams.items[*first + place]];

	return stream->rank == rank ? stream : NULL;
}

static const struct job *job_at(const struct builder *builder, const struct stream_queue *stream,
				size_t place)
{
	return &builder->jobs.items[builder->queued[stream->first + place]];
}

/* How many of a stream's first jobs were launched before one time, and had ended by another. */
static size_t count_done(const struct builder *builder, const struct stream_queue *stream,
			 picos launched_before, picos ended_by)
{
	size_t low = 0;

	for (size_t high = stream->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		const struct job *job = job_at(builder, stream, middle);

		if (job->launched < launched_before && job->end <= ended_by)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int add_wait_edge(const struct waits *waits, const struct wait *wait, const struct job *job)
{
	struct edge edge = { .source = job->point + 1,
			     .span = wait->span,
			     .part = wait->is_of_stream ? PATH_GAP : PATH_SYNC,
			     .is_from_device = true };

	return graph_add_edge(waits->builder->graph, wait->target, edge) == NO_EDGE ? -1 : 0;
}

/* `last` becomes the awaited job that ended last, if that is later than it was. */
static int add_wait(const struct waits *waits, const struct wait *wait, const struct job **last)
{
	const struct builder *builder = waits->builder;
	const uint64_t *first = map_find(&waits->ranks, (uint64_t)wait->rank);
	struct stream_queue *stream;

	for (size_t i = 0; (stream = stream_at(waits, first, i, wait->rank)); i++) {
		if ((wait->stream != NO_NUMBER && stream->number != wait->stream) ||
		    (wait->is_of_stream && stream == &builder->streams.items[wait->waiter]))
			continue;

		size_t done = count_done(builder, stream, wait->launched_before, wait->ended_by);
		uint64_t mark =
			(uint64_t)wait->waiter << 33 | (uint64_t)wait->is_of_stream << 32 | done;

		if (!done || (i >= STREAMS_FEW && stream->last_wait == mark))
			continue;

		const struct job *job = job_at(builder, stream, done - 1);

		stream->last_wait = mark;
		*last = !*last || job->end > (*last)->end ? job : *last;
		if (add_wait_edge(waits, wait, job) < 0)
			return -1;
	}
	return 0;
}

static uint64_t id_key(const struct store *store, const struct span *span, int64_t correlation)
{
	return (uint64_t)correlation + ((uint64_t)span_rank(store, span) << 44);
}

static int index_records(struct waits *waits)
{
	const struct store *store = waits->store;

	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];
		struct awaited awaited;

		if (span->kind != KIND_OTHER || !store_record(store, span, FACT_AWAITED, &awaited))
			continue;

		uint64_t *record =
			map_insert(&waits->records,
				   id_key(store, span, store_fact(store, span, FACT_CORRELATION)));

		if (!record || !map_insert(&waits->marks, id_key(store, span, awaited.record)))
			return fail_memory(waits->bulk.error);
		*record = i;
	}
	for (uint32_t i = 0; i < store->spans.count && waits->records.count; i++) {
		const struct span *span = &store->spans.items[i];

		if (!waits->builder->calls[i] || !store_has(store, span, FACT(CORRELATION)))
			continue;

		uint64_t key = id_key(store, span, store_fact(store, span, FACT_CORRELATION));

		if (map_find(&waits->marks, key))
			*map_insert(&waits->marks, key) = i + 1;
	}
	return 0;
}

/* Narrows a call's wait by its record. False if it has none. */
static bool heed_record(const struct waits *waits, const struct span *call, struct wait *wait,
			struct awaited *awaited)
{
	const struct store *store = waits->store;
	const uint64_t *record =
		store_has(store, call, FACT(CORRELATION))
			? map_find(&waits->records,
				   id_key(store, call, store_fact(store, call, FACT_CORRELATION)))
			: NULL;

	if (!record)
		return false;
	*awaited = (struct awaited){ NO_NUMBER, NO_NUMBER, NO_NUMBER };
	store_record(store, &store->spans.items[*record], FACT_AWAITED, awaited);

	const uint64_t *mark = map_find(&waits->marks, id_key(store, call, awaited->record));

	wait->stream = awaited->stream;
	if (mark && *mark)
		wait->launched_before =
			builder_time(waits->builder, store->spans.items[*mark - 1].start);
	return true;
}

static struct wait wait_of_call(const struct waits *waits, uint32_t index)
{
	const struct span *call = &waits->store->spans.items[index];

	return (struct wait){ .target = waits->builder->ends[index] - 1,
			      .waiter = waits->builder->chains[call->track],
			      .span = index,
			      .rank = span_rank(waits->store, call),
			      .stream = NO_NUMBER,
			      .launched_before = builder_time(waits->builder, call->start),
			      .ended_by = builder_time(waits->builder, span_end(call)) };
}

static int wait_in_stream(const struct waits *waits, struct wait wait, const struct job *job)
{
	const struct builder *builder = waits->builder;

	wait.target = job->point;
	wait.waiter = job->stream;
	wait.span =
		builder->graph->edges.items[builder->graph->points.items[job->point + 1].edge].span;
	wait.ended_by = job->start;
	wait.is_of_stream = true;
	return add_wait(waits, &wait, &(const struct job *){ NULL });
}

/* The stream's first job that was launched after the call waits. */
static int add_recorded_stream_wait(const struct waits *waits, struct wait wait, picos called,
				    int64_t waiting)
{
	const struct builder *builder = waits->builder;
	const uint64_t *first = map_find(&waits->ranks, (uint64_t)wait.rank);
	const struct stream_queue *stream;

	for (size_t i = 0; (stream = stream_at(waits, first, i, wait.rank)); i++) {
		size_t before = stream->number == waiting
					? count_done(builder, stream, called, INT64_MAX)
					: stream->count;

		if (before < stream->count)
			return wait_in_stream(waits, wait, job_at(builder, stream, before));
	}
	return 0;
}

static int add_stream_waits(const struct waits *waits)
{
	struct builder *builder = waits->builder;
	uint32_t pending = NO_SPAN; /* a call with no record, which the chain's next launch heeds */

	for (size_t i = 0; i < builder->moments.count; i++) {
		const struct moment *moment = &builder->moments.items[i];
		uint32_t call = moment->what;

		pending = moment->edge == NO_EDGE ? NO_SPAN : pending;
		if (moment->kind != CALL_STARTS)
			continue;
		if (builder->calls[call] & CALL_ORDERS_STREAMS) {
			struct wait wait = wait_of_call(waits, call);
			struct awaited awaited;

			if (!heed_record(waits, &waits->store->spans.items[call], &wait,
					 &awaited) ||
			    awaited.stream == NO_NUMBER)
				pending = call;
			else if (add_recorded_stream_wait(waits, wait, moment->time,
							  awaited.waiting) < 0)
				return -1;
		} else if (pending != NO_SPAN && waits->first_jobs[call]) {
			builder->traits |= GRAPH_INFERS_WAITS;
			if (wait_in_stream(waits, wait_of_call(waits, pending),
					   &builder->jobs.items[waits->first_jobs[call] - 1]) < 0)
				return -1;
			pending = NO_SPAN;
		}
	}
	return 0;
}

/* From the end of a job, if nothing else ran then, to its device's next; with no next, to
 * `last_moment`. */
static picos idle_after(const struct builder *builder, const struct job *job, picos last_moment)
{
	const struct job *jobs = builder->jobs.items;
	size_t low = (size_t)(job - jobs) + 1;

	for (size_t high = builder->jobs.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (jobs[middle].device == job->device && jobs[middle].start < job->end)
			low = middle + 1;
		else
			high = middle;
	}
	bool has_next = low < builder->jobs.count && jobs[low].device == job->device;

	return (picos)later((has_next ? jobs[low].start : last_moment) - jobs[low - 1].reach, 0);
}

static int add_blocking_call(const struct waits *waits, uint32_t index, const struct job **last)
{
	const struct builder *builder = waits->builder;
	struct wait wait = wait_of_call(waits, index);
	struct awaited awaited;

	if (builder->calls[index] & CALL_COPIES)
		return add_wait_edge(waits, &wait,
				     *last = &builder->jobs.items[waits->first_jobs[index] - 1]);
	heed_record(waits, &waits->store->spans.items[index], &wait, &awaited);
	return add_wait(waits, &wait, last);
}

static bool woke_when_drained(const struct waits *waits, const struct wait *wait, picos since)
{
	const struct builder *builder = waits->builder;
	const uint64_t *first = map_find(&waits->ranks, (uint64_t)wait->rank);
	const struct stream_queue *stream;
	picos drained = since;

	for (size_t i = 0; (stream = stream_at(waits, first, i, wait->rank)); i++) {
		size_t launched = count_done(builder, stream, wait->launched_before, INT64_MAX);

		if (launched)
			drained = (picos)later(drained, job_at(builder, stream, launched - 1)->end);
	}
	return drained <= wait->ended_by &&
	       wait->ended_by - drained <= earlier((wait->ended_by - since) / 4, WAKING_MAX);
}

/* In XLA's traces, a chain may have waited before any of its moments. */
static int add_wait_before(const struct waits *waits, size_t place, const struct job **last)
{
	struct builder *builder = waits->builder;
	const struct moment *moment = &builder->moments.items[place];
	const struct edge *edge = &builder->graph->edges.items[moment->edge];
	const struct process *process = waits->store->trace->tracks.items[moment->chain]->process;
	bool is_awaiting = edge->part == PATH_SYNC && (builder->calls[edge->span] & CALL_AWAITS);

	if (!is_awaiting && (edge->part != PATH_HOST || edge->length < SILENCE_MIN))
		return 0;

	const char *producer = process_producer(waits->store->trace, process);
	struct wait wait = { builder->first_point + (uint32_t)place,
			     moment->chain,
			     is_awaiting ? edge->span : NO_SPAN,
			     trace_rank(waits->store->trace, process),
			     NO_NUMBER,
			     moment[-1].time + 1,
			     moment->time,
			     false };

	if (!is_awaiting && !(producer && !strcmp(producer, "XLA") &&
			      woke_when_drained(waits, &wait, moment[-1].time)))
		return 0;
	builder->traits |= GRAPH_INFERS_WAITS;
	return add_wait(waits, &wait, last);
}

static int add_host_waits(const struct waits *waits)
{
	struct builder *builder = waits->builder;
	const struct job *last = NULL;

	for (size_t i = 0, chain_end = 0; i < builder->moments.count; i++) {
		const struct moment *moment = &builder->moments.items[i];
		bool ends_call = moment->kind == CALL_ENDS || moment->kind == EMPTY_CALL_ENDS;
		unsigned traits = ends_call ? builder->calls[moment->what] : 0;

		if (moment->edge == NO_EDGE ||
		    builder->graph->edges.items[moment->edge].part != PATH_SYNC)
			last = NULL;
		if (moment->edge == NO_EDGE)
			continue;
		if ((traits & (CALL_SYNCHRONIZES | CALL_COPIES)
			     ? add_blocking_call(waits, moment->what, &last)
			     : add_wait_before(waits, i, &last)) < 0)
			return -1;
		/* One that lies in another is part of that, and XLA's CPU only seems to block. */
		if (!(traits & CALL_BLOCKS) ||
		    builder->graph->edges.items[moment->edge].span != moment->what ||
		    (traits & (CALL_AWAITS | CALL_LAUNCHES)) == (CALL_AWAITS | CALL_LAUNCHES))
			continue;

		while (chain_end < i || (chain_end + 1 < builder->moments.count &&
					 builder->moments.items[chain_end + 1].edge != NO_EDGE))
			chain_end++;

		bool has_waited =
			last &&
			last->end > builder_time(builder,
						 waits->store->spans.items[moment->what].start);

		if (!bulk_push(waits->bulk, &builder->blockings,
			       (struct blocking){
				       moment->what,
				       has_waited
					       ? idle_after(builder, last,
							    builder->moments.items[chain_end].time)
					       : 0 }))
			return -1;
	}
	return 0;
}

/* A launch that takes long while the queue is full waits for the work that ends during it. */
static int add_full_queue_wait(const struct waits *waits, uint32_t index)
{
	const struct builder *builder = waits->builder;
	struct wait wait = wait_of_call(waits, index);
	const uint64_t *first = map_find(&waits->ranks, (uint64_t)wait.rank);
	const struct stream_queue *stream;
	const struct job *last = NULL;
	size_t pending = 0;

	for (size_t i = 0; (stream = stream_at(waits, first, i, wait.rank)); i++) {
		size_t done = count_done(builder, stream, wait.launched_before, wait.ended_by);
		const struct job *job = done ? job_at(builder, stream, done - 1) : NULL;

		pending += count_done(builder, stream, wait.launched_before, INT64_MAX) -
			   count_done(builder, stream, wait.launched_before, wait.launched_before);
		if (job && job->end > (last ? last->end : wait.launched_before))
			last = job;
	}
	return last && pending >= QUEUE_FULL ? add_wait_edge(waits, &wait, last) : 0;
}

static int add_full_queue_waits(const struct waits *waits)
{
	const struct span *spans = waits->store->spans.items;

	for (uint32_t i = 0; i < waits->store->spans.count; i++)
		if (waits->first_jobs[i] && spans[i].kind == KIND_LAUNCH &&
		    spans[i].duration > SLOW_LAUNCH && !(waits->builder->calls[i] & CALL_BLOCKS) &&
		    add_full_queue_wait(waits, i) < 0)
			return -1;
	return 0;
}

int build_waits(struct builder *builder)
{
	const struct store *store = builder->store;
	struct waits waits = { .builder = builder,
			       .store = store,
			       .bulk = store->trace->bulk,
			       .first_jobs = store_new_array(store, sizeof(uint32_t)) };

	for (uint32_t i = (uint32_t)builder->jobs.count; waits.first_jobs && i--;)
		if (builder->jobs.items[i].launch != NO_SPAN)
			waits.first_jobs[builder->jobs.items[i].launch] = i + 1;

	bool failed = !waits.first_jobs || list_streams(&waits) < 0 ||
		      ((store->facts_found & FACT(AWAITED)) && index_records(&waits) < 0) ||
		      add_stream_waits(&waits) < 0 || add_host_waits(&waits) < 0 ||
		      add_full_queue_waits(&waits) < 0;

	array_release(&waits.streams);
	map_release(&waits.ranks);
	map_release(&waits.records);
	map_release(&waits.marks);
	bulk_free(waits.first_jobs);
	return -failed;
}
