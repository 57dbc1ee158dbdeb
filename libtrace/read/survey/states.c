#include "read/survey/states.h"

#include "base/map.h"
#include "base/order.h"
#include "read/survey/copies.h"

struct counted {
	struct map ranks; /* of the traces */
	bool has_traces;
	struct map sources; /* of the states that were kept */
};

static bool count_trace(struct counted *counted, const struct look *trace)
{
	counted->has_traces = true;
	for (size_t i = 0; i < look_rank_count(trace); i++)
		if (!map_insert(&counted->ranks, (uint64_t)look_rank_at(trace, i)))
			return false;
	return true;
}

/* A sum comes before its parts, which may not all be there. */
static int compare_states(const void *left, const void *right)
{
	const struct look *a = *(struct look *const *)left;
	const struct look *b = *(struct look *const *)right;
	int order = ORDER(b->sources.list.count, a->sources.list.count);

	return order ? order : -copies_compare_suspicion(left, right);
}

static uint64_t key_of(const struct state_sources *sources, size_t index)
{
	return sources->list.items[index].file_hash + sources->tool_hash +
	       (uint64_t)sources->list.items[index].rank;
}

/* It may have been saved from a copy, so only other ranks prove it to be of other traces. */
static bool is_counted(const struct counted *counted, const struct state_sources *sources)
{
	if (counted->has_traces &&
	    (!sources->list.count || map_find(&counted->ranks, (uint64_t)NO_NUMBER)))
		return true;
	for (size_t i = 0; i < sources->list.count; i++) {
		int64_t rank = sources->list.items[i].rank;

		if ((counted->has_traces && rank == NO_NUMBER) ||
		    map_find(&counted->ranks, (uint64_t)rank) ||
		    map_find(&counted->sources, key_of(sources, i)))
			return true;
	}
	return false;
}

static int drop_if_counted(struct look *state, struct counted *counted, struct arena *arena,
			   struct error *error)
{
	if (is_counted(counted, &state->sources)) {
		state->entry->is_dropped = true;
		return entry_remark(
			state->entry, arena, error,
			"skipped as a saved state that may hold what lies beside it; name it to read it");
	}
	for (size_t i = 0; i < state->sources.list.count; i++)
		if (!map_insert(&counted->sources, key_of(&state->sources, i)))
			return fail_memory(error);
	return 0;
}

int states_drop_copies(const struct looks *looks, struct arena *arena, struct error *error)
{
	struct looks states = { 0 };
	struct counted counted = { 0 };
	int status = 0;

	for (size_t i = 0; i < looks->list.count && !status; i++) {
		struct look *look = looks->list.items[i];

		if (look->format == &format_state
			    ? !array_push(&states.list, look)
			    : look_is_kept_trace(look) && !count_trace(&counted, look))
			status = fail_memory(error);
	}
	if (states.list.count)
		qsort(states.list.items, states.list.count, sizeof(struct look *), compare_states);
	for (size_t i = 0; i < states.list.count && !status; i++)
		status = drop_if_counted(states.list.items[i], &counted, arena, error);
	array_release(&states.list);
	map_release(&counted.ranks);
	map_release(&counted.sources);
	return status;
}
