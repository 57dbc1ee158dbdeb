#include "edit/merge/merge_plan.h"

#include "trace/session.h"

void merge_plan_release(struct merge_plan *plan)
{
	array_release(&plan->inputs);
	arena_release(&plan->paths);
	map_release(&plan->offsets);
	map_release(&plan->ranks);
}

static bool parse_offset(struct text item, int64_t *rank, int64_t *nanoseconds)
{
	struct text key;
	wide_picos time;

	if (!text_split(&item, '=', &key) || !text_to_i64(key, rank) ||
	    !picos_parse_with_unit(text_from(item, text_starts(item, "+")), &time))
		return false;
	time = picos_round_ns(time);
	*nanoseconds = (int64_t)time;
	return time == *nanoseconds;
}

static int parse_offsets(struct merge_plan *plan, struct text list)
{
	struct error *error = &plan->session->error;

	for (struct text item; text_split(&list, ',', &item);) {
		int64_t rank;
		int64_t nanoseconds;

		if (!parse_offset(item, &rank, &nanoseconds))
			return fail_usage(
				error,
				"--offset: '%.*s' is not a rank and a time, such as 1=-250us",
				TEXT_ARGS(item));
		if (map_find(&plan->offsets, (uint64_t)rank))
			return fail_usage(error, "--offset: rank %lld is given twice",
					  (long long)rank);

		uint64_t *slot = map_insert(&plan->offsets, (uint64_t)rank);

		if (!slot)
			return fail_memory(error);
		*slot = (uint64_t)nanoseconds;
	}
	return 0;
}

static int add_rank(struct merge_plan *plan, int64_t rank)
{
	uint64_t *first = map_insert(&plan->ranks, (uint64_t)rank);

	if (!first)
		return fail_memory(&plan->session->error);
	if (!*first)
		*first = plan->inputs.count;
	if (*first == plan->inputs.count)
		return 0;
	return session_warn(plan->session, "%s and %s are both rank %lld, and will count as one",
			    plan->inputs.items[*first - 1].path,
			    plan->inputs.items[plan->inputs.count - 1].path, (long long)rank);
}

/* An earlier merge has a rank on each process, and goes by the lowest. */
static int add_ranks(struct merge_plan *plan, const struct trace *trace, struct merge_input *input)
{
	for (size_t i = 0; i < trace->processes.count; i++) {
		int64_t rank = trace->processes.items[i]->rank;

		if (rank == NO_NUMBER)
			continue;
		if (add_rank(plan, rank) < 0)
			return -1;
		if (input->rank == NO_NUMBER || rank < input->rank)
			input->rank = rank;
	}
	if (input->rank != NO_NUMBER)
		return 0;
	plan->unranked += trace->rank == NO_NUMBER;
	input->rank = trace_rank(trace, NULL);
	return add_rank(plan, input->rank);
}

static int look_at(void *context, struct trace *trace)
{
	struct merge_plan *plan = context;
	struct merge_input input = { .path = arena_copy(&plan->paths, text_of(trace->path)).data,
				     .rank = NO_NUMBER };
	wide_picos unix_start;

	if (period_of_trace(trace, &input.period) < 0)
		return -1;
	input.has_unix_time = input.period.is_known &&
			      unix_time_of(trace->base_ns, input.period.start, &unix_start);
	if (trace->base_ns != NO_NUMBER)
		input.shift = (wide_picos)trace->base_ns * PICOS_PER_NS;
	plan->has_device_work |= !trace_uses_stand_ins(trace);
	if (!input.path || !array_push(&plan->inputs, input))
		return fail_memory(trace->error);
	return add_ranks(plan, trace, &plan->inputs.items[plan->inputs.count - 1]);
}

static int check_ranks(const struct merge_plan *plan)
{
	int64_t highest = -1;
	uint64_t present = 0;
	uint64_t missing = 0;
	struct map_entry entry;

	if (plan->unranked && plan->inputs.count > 1)
		return session_warn(
			plan->session,
			"%zu of %zu traces record no rank, and are numbered by their place among the inputs",
			plan->unranked, plan->inputs.count);
	for (size_t cursor = 0; map_next(&plan->ranks, &cursor, &entry);) {
		present += (int64_t)entry.key >= 0;
		highest = (int64_t)entry.key > highest ? (int64_t)entry.key : highest;
	}
	while (map_find(&plan->ranks, missing))
		missing++;
	if ((int64_t)missing > highest)
		return 0;
	return session_warn(plan->session, "ranks 0 to %lld lack %llu, the first being rank %llu",
			    (long long)highest, (unsigned long long)highest + 1 - present,
			    (unsigned long long)missing);
}

static struct period period_of_inputs(const struct merge_plan *plan, bool unix_only)
{
	struct period all = { 0 };

	for (size_t i = 0; i < plan->inputs.count; i++) {
		const struct merge_input *input = &plan->inputs.items[i];

		if (unix_only ? input->has_unix_time : input->period.is_known)
			period_include(&all, input->period.start + input->shift,
				       input->period.end + input->shift);
	}
	return all;
}

/* Such a trace would otherwise lie decades before the rest. */
static int place_clockless(struct merge_plan *plan)
{
	struct period dated = period_of_inputs(plan, true);
	const char *first = NULL;
	size_t count = 0;

	for (size_t i = 0; i < plan->inputs.count; i++) {
		struct merge_input *input = &plan->inputs.items[i];

		if (input->has_unix_time || !input->period.is_known)
			continue;
		if (dated.is_known)
			input->shift =
				picos_round_ns(dated.start - input->period.start) * PICOS_PER_NS;
		if (!count++)
			first = input->path;
	}
	if (!count || plan->inputs.count < 2)
		return 0;
	return session_warn(
		plan->session,
		"%zu of %zu traces record no date (the first is %s), so they %s; --offset moves them",
		count, plan->inputs.count, first,
		dated.is_known ? "start with the earliest of the rest" : "keep their own clocks");
}

static int apply_offsets(struct merge_plan *plan)
{
	struct map_entry offset;
	int64_t unused = NO_NUMBER;

	for (size_t cursor = 0; map_next(&plan->offsets, &cursor, &offset);) {
		int64_t rank = (int64_t)offset.key;
		bool is_used = false;

		for (size_t i = 0; i < plan->inputs.count; i++) {
			if (plan->inputs.items[i].rank != rank)
				continue;
			plan->inputs.items[i].shift +=
				(wide_picos)(int64_t)offset.value * PICOS_PER_NS;
			is_used = true;
		}
		if (!is_used && rank > unused)
			unused = rank;
	}
	if (unused == NO_NUMBER)
		return 0;
	return fail_usage(&plan->session->error, "--offset: no input is rank %lld",
			  (long long)unused);
}

/* The traces of one job have an instant in common, if the last to start meets the first to end. */
static int check_periods(const struct merge_plan *plan)
{
	const struct merge_input *early = NULL;
	const struct merge_input *late = NULL;

	for (size_t i = 0; i < plan->inputs.count; i++) {
		const struct merge_input *input = &plan->inputs.items[i];

		if (!input->period.is_known)
			continue;
		if (!early || input->period.end + input->shift < early->period.end + early->shift)
			early = input;
		if (!late || input->period.start + input->shift > late->period.start + late->shift)
			late = input;
	}

	wide_picos gap =
		early ? late->period.start + late->shift - early->period.end - early->shift : 0;

	if (gap <= 0)
		return 0;
	return session_warn(
		plan->session,
		"the traces do not meet in time: %s starts %.6g s after %s ends; if their clocks differ, use --offset",
		late->path, (double)gap / PICOS_PER_SECOND, early->path);
}

static void move_near_zero(struct merge_plan *plan)
{
	struct period all = period_of_inputs(plan, false);
	wide_picos shift = period_shift(&all);

	for (size_t i = 0; i < plan->inputs.count; i++)
		plan->inputs.items[i].shift += shift;
	plan->base_ns = shifted_base_ns(NO_NUMBER, shift);
}

int merge_plan_make(struct merge_plan *plan, struct mltrace *session, const char *offsets)
{
	plan->session = session;
	/* The round that writes reads more of each trace, so that one gives the warnings. */
	if ((offsets && parse_offsets(plan, text_of(offsets)) < 0) ||
	    session_each_trace(session, VISIT_AGAIN | VISIT_QUIET, look_at, plan) < 0 ||
	    check_ranks(plan) < 0 || place_clockless(plan) < 0 || apply_offsets(plan) < 0 ||
	    check_periods(plan) < 0)
		return -1;
	move_near_zero(plan);
	return 0;
}
