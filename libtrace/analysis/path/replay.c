#include "analysis/path/replay.h"

/* An edge that did not bind keeps no more than this of its length, as the rest was slack. */
#define GAP_KEPT PICOS_PER_US
#define OTHER_KEPT (5 * PICOS_PER_US)
#define DROPPED INT64_MIN

struct scenario {
	int64_t factors[PATH_PARTS]; /* that of a gap is for what exceeds GAP_KEPT */
	int64_t input_factor; /* of the host's factor, the part that holds for its input too */
	const struct what_if *changes;
	size_t count;
	bool has_prompt_rank;
};

int replayer_add(struct replayer *replayer, const struct saving_search *search,
		 const struct builder *builder)
{
	struct placements placements = { 0 };
	bool failed = savings_add(&replayer->savings, search, builder) < 0 ||
		      collectives_add(&replayer->collectives, &builder->work, &placements) < 0;

	for (size_t i = 0; i < placements.list.count && !failed; i++) {
		const struct placement *stay = &placements.list.items[i];
		const struct span *span = &builder->store->spans.items[stay->span];

		if (span->kind == KIND_KERNEL && builder->ends[stay->span] &&
		    stay->by_order.series != NO_SERIES)
			failed = !bulk_push(replayer->graph.bulk, &replayer->arrivals,
					    (struct arrival){ stay->by_size, stay->by_order,
							      builder->ends[stay->span] - 1,
							      span_rank(builder->store, span) });
	}
	array_release(&placements.list);
	return -failed;
}

/* Each member's work now ends when the last has come and the transfer is over. That needs no common
 * clock. */
static int join(struct replayer *replayer, const struct arrival *arrival,
		const struct meeting *meeting, uint32_t *hub)
{
	struct graph *graph = &replayer->graph;
	uint32_t work = graph->points.items[arrival->end].edge;

	if (!*hub) {
		*hub = graph_add_point(graph, 0) + 1;
		replayer->meetings++;
	}

	uint32_t came = *hub ? graph_add_edge(graph, *hub - 1,
					      (struct edge){ .source = arrival->end - 1,
							     .span = (uint32_t)arrival->rank,
							     .part = PATH_ARRIVAL })
			     : NO_EDGE;

	if (came == NO_EDGE)
		return -1;
	graph->edges.items[came].length = graph->edges.items[work].length - meeting->shortest;
	graph->edges.items[work].length = meeting->shortest;
	graph->edges.items[work].source = *hub - 1;
	return 0;
}

static int join_collectives(struct replayer *replayer)
{
	struct matching *matching = collectives_matching(&replayer->collectives);
	uint32_t *members = matching_count_members(matching);
	uint32_t *hubs = calloc(matching->meetings.count + 1, sizeof(*hubs));
	int status = members && hubs ? 0 : fail_memory(replayer->graph.bulk.error);

	for (size_t i = 0; i < replayer->arrivals.count && members && hubs && !status; i++) {
		const struct arrival *arrival = &replayer->arrivals.items[i];
		struct turn turn =
			replayer->collectives.lacks_sizes ? arrival->by_order : arrival->by_size;
		size_t meeting = matching->series.items[turn.series].first + turn.place;

		if (members[turn.series] > 1)
			status = join(replayer, arrival, &matching->meetings.items[meeting],
				      &hubs[meeting]);
	}
	free(members);
	free(hubs);
	return status;
}

int replayer_seal(struct replayer *replayer)
{
	const struct graph *graph = &replayer->graph;

	if (join_collectives(replayer) < 0)
		return -1;
	replayer->order = graph_order(graph);
	replayer->shifts = bulk_new(graph->bulk, graph->points.count, sizeof(picos));
	replayer->adjustments = bulk_new(graph->bulk, graph->edges.count, sizeof(picos));
	replayer->lengths = bulk_new(graph->bulk, graph->steps.count, sizeof(picos));
	return replayer->order && replayer->shifts && replayer->adjustments && replayer->lengths
		       ? 0
		       : -1;
}

void replayer_release(struct replayer *replayer)
{
	graph_release(&replayer->graph);
	savings_release(&replayer->savings);
	collectives_release(&replayer->collectives);
	bulk_release(&replayer->arrivals);
	bulk_free(replayer->order);
	bulk_free(replayer->shifts);
	bulk_free(replayer->adjustments);
	bulk_free(replayer->lengths);
}

/* Shifts stay within a quarter of the range, so that two or three can be added. */
static picos bounded(wide_picos time)
{
	return (picos)later(earlier(time, DURATION_MAX / 2), -DURATION_MAX / 2);
}

static picos scaled(picos time, int64_t factor)
{
	picos product;

	if (factor == UNCHANGED || !factor)
		return factor ? time : 0;
	return __builtin_mul_overflow(time, factor, &product)
		       ? bounded((wide_picos)time * factor / UNCHANGED)
		       : product / UNCHANGED;
}

static struct scenario scenario_of(const struct what_if *changes, size_t count)
{
	struct scenario scenario = { .input_factor = UNCHANGED,
				     .changes = changes,
				     .count = count };
	int64_t *factors = scenario.factors;

	for (size_t part = 0; part < PATH_PARTS; part++)
		factors[part] = UNCHANGED;
	for (const struct what_if *change = changes; change < changes + count; change++) {
		enum what_if_kind kind = change->kind;
		int64_t *factor = kind == IF_HOST || kind == IF_OVERHEAD ? &factors[PATH_HOST]
				  : kind == IF_COMPUTE                   ? &factors[PATH_COMPUTE]
				  : kind == IF_COMM                      ? &factors[PATH_COMM]
				  : kind == IF_COPY                      ? &factors[PATH_COPY]
									 : NULL;

		if (factor)
			*factor = scaled(*factor, change->factor);
		if (kind == IF_HOST)
			scenario.input_factor = scaled(scenario.input_factor, change->factor);
		scenario.has_prompt_rank |= kind == IF_RANK;
	}
	factors[PATH_LAUNCH] = factors[PATH_SYNC] = factors[PATH_GAP] = factors[PATH_HOST];
	return scenario;
}

int what_if_moves(const struct what_if *change, size_t place, const struct lever *lever,
		  struct error *error)
{
	if (lever->kind == IF_INPUT)
		return change->kind == IF_INPUT || change->kind == IF_OVERHEAD;
	if (change->kind != lever->kind)
		return 0;
	if (change->kind == IF_NAME)
		return !memcmp(lever->name.data, &place, sizeof(place));
	return pattern_match(change->pattern, lever->name, error);
}

/* By lever: what is left of its savings, or -1 if no change moves it. The caller frees the result.
 */
static int64_t *find_factors(const struct replayer *replayer, const struct scenario *scenario,
			     const struct lever *only)
{
	struct error *error = replayer->graph.bulk.error;
	int64_t *factors = calloc(replayer->savings.levers.count + 1, sizeof(*factors));

	if (!factors)
		fail_memory(error);
	for (size_t i = 0; i < replayer->savings.levers.count && factors; i++) {
		const struct lever *lever = &replayer->savings.levers.items[i];

		factors[i] = lever == only ? 0 : -1;
		for (size_t at = 0; at < scenario->count && !only; at++) {
			const struct what_if *change = &scenario->changes[at];
			int moves = what_if_moves(change, at, lever, error);

			if (moves < 0) {
				free(factors);
				return NULL;
			}
			if (moves)
				factors[i] = scaled(factors[i] < 0 ? UNCHANGED : factors[i],
						    change->kind == IF_OVERHEAD ? UNCHANGED
										: change->factor);
		}
	}
	return factors;
}

static void adjust(struct replayer *replayer, const struct scenario *scenario,
		   const int64_t *factors)
{
	for (size_t i = 0; i < replayer->savings.list.count; i++) {
		const struct saving *saving = &replayer->savings.list.items[i];
		const struct edge *edge = &replayer->graph.edges.items[saving->edge];
		enum what_if_kind kind = replayer->savings.levers.items[saving->lever].kind;
		picos *adjustment = &replayer->adjustments[saving->edge];
		picos amount = (picos)earlier(saving->amount, edge->length);
		int64_t factor = factors[saving->lever];

		if (factor < 0 || *adjustment == DROPPED || (kind != IF_SYNC && amount <= 0))
			continue;
		if (kind == IF_SYNC) {
			*adjustment = DROPPED;
		} else if (kind == IF_INPUT) {
			*adjustment =
				bounded(*adjustment +
					scaled(scaled(amount, scenario->input_factor), factor) -
					scaled(amount, scenario->factors[edge->part]));
		} else {
			/* Factors on one edge multiply. */
			picos share = (picos)((wide_picos)(scaled(edge->length,
								  scenario->factors[edge->part]) +
							   *adjustment) *
					      amount / edge->length);

			*adjustment =
				bounded((wide_picos)*adjustment + scaled(share, factor) - share);
		}
	}
}

static bool is_prompt(const struct scenario *scenario, uint32_t rank)
{
	for (size_t i = 0; i < scenario->count; i++)
		if (scenario->changes[i].kind == IF_RANK &&
		    (uint32_t)scenario->changes[i].rank == rank)
			return true;
	return false;
}

/* How far an edge lets its target move from its observed time, were its source to stay; or DROPPED.
 */
static picos shift_by(const struct replayer *replayer, const struct scenario *scenario,
		      uint32_t index, bool binds)
{
	const struct graph *graph = &replayer->graph;
	const struct edge *edge = &graph->edges.items[index];
	picos adjustment = replayer->adjustments[index];

	if (edge->part == PATH_ARRIVAL)
		return scenario->has_prompt_rank && is_prompt(scenario, edge->span) ? DROPPED
										    : -edge->length;
	if (adjustment == DROPPED)
		return DROPPED;
	if (edge->length < 0) {
		/* Where work overlaps on a stream, the overlap shrinks with the work before. */
		const struct edge *work =
			edge->part == PATH_GAP
				? &graph->edges.items[graph->points.items[edge->source].edge]
				: NULL;

		return work ? scaled(edge->length, scenario->factors[work->part]) - edge->length
			    : 0;
	}

	picos kept = binds ? edge->length
			   : (picos)earlier(edge->length,
					    edge->part == PATH_GAP ? GAP_KEPT : OTHER_KEPT);
	picos fixed = edge->part == PATH_GAP ? (picos)earlier(kept, GAP_KEPT) : 0;

	return (picos)later(fixed + scaled(kept - fixed, scenario->factors[edge->part]) +
				    adjustment,
			    0) -
	       edge->length;
}

/*
 * Times are kept as shifts from those observed, so with no change all are exactly 0. A source that
 * comes later in the order, which only false times can cause, counts as unmoved.
 */
static void shift_points(struct replayer *replayer, const struct scenario *scenario)
{
	const struct graph *graph = &replayer->graph;

	memset(replayer->shifts, 0, graph->points.count * sizeof(picos));
	for (size_t i = 0; i < graph->points.count; i++) {
		uint32_t index = replayer->order[i];
		const struct point *point = &graph->points.items[index];
		picos shift = DROPPED;

		for (uint32_t at = point->edge; at != NO_EDGE; at = graph->edges.items[at].next) {
			picos by = shift_by(replayer, scenario, at, at == point->edge);

			if (by != DROPPED)
				shift = (picos)later(
					shift,
					bounded((wide_picos)replayer
							->shifts[graph->edges.items[at].source] +
						by));
		}
		replayer->shifts[index] = shift == DROPPED ? 0 : shift;
		if (point->step != NO_PATH_STEP)
			replayer->lengths[point->step] =
				(picos)later(replayer->lengths[point->step],
					     point->time + replayer->shifts[index]);
	}
}

/* `lengths` holds the steps' ends at first. */
static void measure_steps(struct replayer *replayer)
{
	const struct graph *graph = &replayer->graph;

	for (size_t i = graph->steps.count; i--;) {
		const struct path_step *step = &graph->steps.items[i];

		if (step->end == NO_POINT)
			continue;

		picos begin = graph->points.items[step->start].time + replayer->shifts[step->start];

		if (step->follows && (!step->has_own_start || replayer->lengths[i - 1] > begin))
			begin = replayer->lengths[i - 1];
		replayer->lengths[i] = (picos)later(replayer->lengths[i] - begin, 0);
	}
}

int replay(struct replayer *replayer, const struct what_if *changes, size_t count,
	   const struct lever *only)
{
	struct scenario scenario = scenario_of(changes, count);
	int64_t *factors = find_factors(replayer, &scenario, only);

	if (!factors)
		return -1;
	adjust(replayer, &scenario, factors);
	for (size_t i = 0; i < replayer->graph.steps.count; i++)
		replayer->lengths[i] = INT64_MIN;
	shift_points(replayer, &scenario);
	measure_steps(replayer);
	for (size_t i = 0; i < replayer->savings.list.count; i++)
		if (factors[replayer->savings.list.items[i].lever] >= 0)
			replayer->adjustments[replayer->savings.list.items[i].edge] = 0;
	free(factors);
	return 0;
}
