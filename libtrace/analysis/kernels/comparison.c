#include "analysis/kernels/comparison.h"

#include "analysis/ops/op_totals.h"

#define NAME_KEYS (KEY_BIT(KEY_NAME) | KEY_BIT(KEY_OP))

/* One trace's sums for each step, to be taken as samples. */
struct step_sums {
	struct names keys;
	ARRAY(wide_picos) times;
};

struct adding {
	struct comparison *comparison;
	struct run *run;
	struct step_sums sums;
};

static int add_to_step(struct step_sums *sums, const struct key_value values[KEY_COUNT],
		       wide_picos time, struct error *error)
{
	int64_t key[] = { values[KEY_RANK].number, values[KEY_STEP].number };
	uint32_t step;

	if (names_intern(&sums->keys, (struct text){ (const char *)key, sizeof(key) }, &step,
			 error) < 0)
		return -1;
	if (!array_extend(&sums->times, (size_t)step + 1))
		return fail_memory(error);
	sums->times.items[step] += time;
	return 0;
}

static int add_sample(struct tally *tally, wide_picos time, struct error *error)
{
	if (time > DURATION_MAX)
		return fail(error, "one step has over 53 days of work, which is the limit");
	distribution_count(&tally->per_step, (picos)later(time, 0), 1);
	return 0;
}

/* `values` holds the rank and the step, beside the chosen keys. */
static int fold_row(struct adding *adding, const struct key_value values[KEY_COUNT], uint64_t count,
		    wide_picos time, struct error *error)
{
	struct run *run = adding->run;
	int64_t device[] = { values[KEY_RANK].number, values[KEY_DEVICE].number };
	uint32_t row;

	if ((adding->comparison->keys.keys & KEY_BIT(KEY_DEVICE)) &&
	    names_intern(&run->devices, (struct text){ (const char *)device, sizeof(device) }, &row,
			 error) < 0)
		return -1;
	if (kernel_totals_row(&adding->comparison->keys, values, &row, error) < 0)
		return -1;
	if (!array_extend(&run->rows, (size_t)row + 1))
		return fail_memory(error);

	struct tally *tally = &run->rows.items[row];

	tally->count += count;
	tally->total += time;
	run->all.count += count;
	run->all.total += time;
	if (values[KEY_STEP].number == NO_NUMBER)
		return 0;
	tally->stepped_count += count;
	run->all.stepped_count += count;
	return add_sample(tally, time, error) < 0 ? -1
						  : add_to_step(&adding->sums, values, time, error);
}

/* Takes off the total what spans of one track share, such as an op and the ops inside it. */
static int subtract_nested(struct adding *adding, const struct store *store, unsigned kinds)
{
	uint32_t track = NO_SPAN;
	wide_picos reach = LONG_AGO;

	for (size_t i = 0; i < store->spans.count && kinds; i++) {
		const struct span *span = &store->spans.items[i];

		if (!span->selected || !(KIND_BIT(span->kind) & kinds) ||
		    (span->flags & EVENT_UNTIMED) || span->aggregate)
			continue;
		if (span->track != track)
			reach = LONG_AGO;
		track = span->track;

		wide_picos shared = earlier(reach, span_end(span)) - span->start;

		reach = later(reach, span_end(span));
		if (shared <= 0)
			continue;
		adding->run->all.total -= shared;
		if (span->step == NO_STEP)
			continue;

		const struct step *step = &store->steps.items[span->step];
		struct key_value values[KEY_COUNT] = {
			[KEY_RANK].number = step->rank, [KEY_STEP].number = step->number
		};

		if (add_to_step(&adding->sums, values, -shared, store->trace->error) < 0)
			return -1;
	}
	return 0;
}

static int see_spans(void *context, const struct selector *selector)
{
	struct adding *adding = context;

	if (store_count_steps(selector->store, selector->kinds, &adding->run->counts) < 0)
		return -1;
	return subtract_nested(adding, selector->store, selector->kinds & ~KINDS_DEVICE);
}

static int add_kernels(struct adding *adding, struct trace *trace)
{
	const struct kernel_totals *chosen = &adding->comparison->keys;
	struct kernel_totals totals = { .keys = chosen->keys | KEY_BIT(KEY_RANK) |
						KEY_BIT(KEY_STEP),
					.short_names = chosen->short_names,
					.see_spans = see_spans,
					.context = adding };
	int status = kernel_totals_add(&totals, trace);

	for (uint32_t row = 0; row < totals.rows.times.count && !status; row++) {
		const struct distribution *times = &totals.rows.times.items[row];
		struct key_value values[KEY_COUNT];

		kernel_totals_keys(&totals, row, values);
		status = fold_row(adding, values, times->count, times->total, trace->error);
	}
	adding->run->kinds_seen |= totals.kinds_seen;
	kernel_totals_release(&totals);
	return status;
}

static int add_ops(struct adding *adding, struct trace *trace)
{
	struct op_totals totals = { .keys = OP_KEY_BIT(OP_KEY_RANK) | OP_KEY_BIT(OP_KEY_STEP),
				    .steps = &adding->run->counts };

	if (adding->comparison->keys.keys & NAME_KEYS)
		totals.keys |= OP_KEY_BIT(OP_KEY_NAME);

	int status = op_totals_add(&totals, trace);

	for (uint32_t row = 0; row < totals.rows.count && !status; row++) {
		const struct op_sums *sums = &totals.rows.items[row];
		struct op_key key = op_totals_key(&totals, row);
		struct key_value values[KEY_COUNT] = { [KEY_NAME].text = key.texts[OP_KEY_NAME],
						       [KEY_OP].text = key.texts[OP_KEY_NAME],
						       [KEY_RANK].number = key.rank,
						       [KEY_STEP].number = key.step };

		status = fold_row(adding, values, sums->count, sums->self.host, trace->error);
	}
	op_totals_release(&totals);
	return status;
}

static int add_trace(void *context, struct trace *trace)
{
	struct adding *adding = context;
	struct step_sums *sums = &adding->sums;
	struct run *run = adding->run;
	int status = adding->comparison->is_of_host ? add_ops(adding, trace)
						    : add_kernels(adding, trace);

	for (size_t step = 0; step < sums->times.count && !status; step++)
		status = add_sample(&run->all, sums->times.items[step], trace->error);
	names_release(&sums->keys);
	array_release(&sums->times);
	*sums = (struct step_sums){ 0 };
	return status;
}

static uint64_t steps_under(const struct map *steps, int64_t number)
{
	const uint64_t *count = map_find(steps, (uint64_t)number);

	return count ? *count : 0;
}

static bool count_device_steps(const struct run *run, struct map *of_device)
{
	for (uint32_t i = 0; i < names_count(&run->devices); i++) {
		int64_t pair[2];

		memcpy(pair, names_text(&run->devices, i).data, sizeof(pair));

		uint64_t *steps = map_insert(of_device, (uint64_t)pair[1]);

		if (!steps)
			return false;
		*steps += steps_under(&run->counts.of_rank, pair[0]);
	}
	return true;
}

/* Events that are not spans can have a step that was not counted. */
static void set_steps(struct tally *tally, uint64_t steps)
{
	tally->steps = steps > tally->per_step.measured ? steps : tally->per_step.measured;
}

/* A row of one rank or device had no part in the other ranks' steps. */
static int share_out_steps(const struct kernel_totals *keys, struct run *run, struct error *error)
{
	struct map of_device = { 0 };
	bool has_room = count_device_steps(run, &of_device) &&
			array_extend(&run->rows, names_count(&keys->rows.keys));

	set_steps(&run->all, run->counts.all);
	for (uint32_t row = 0; row < run->rows.count && has_room; row++) {
		struct key_value values[KEY_COUNT];
		uint64_t steps = run->all.steps;

		kernel_totals_keys(keys, row, values);
		if (keys->keys & KEY_BIT(KEY_RANK))
			steps = steps_under(&run->counts.of_rank, values[KEY_RANK].number);
		else if (keys->keys & KEY_BIT(KEY_DEVICE))
			steps = steps_under(&of_device, values[KEY_DEVICE].number);
		set_steps(&run->rows.items[row], steps);
	}
	map_release(&of_device);
	return has_room ? 0 : fail_memory(error);
}

static int add_runs(struct comparison *comparison, struct mltrace *const sessions[SIDES],
		    unsigned flags)
{
	for (int side = 0; side < SIDES; side++) {
		struct adding adding = { .comparison = comparison, .run = &comparison->runs[side] };

		if (session_each_trace(sessions[side], flags, add_trace, &adding) < 0) {
			sessions[BEFORE]->error = sessions[side]->error;
			return -1;
		}
	}
	for (int side = 0; side < SIDES; side++)
		if (share_out_steps(&comparison->keys, &comparison->runs[side],
				    &sessions[BEFORE]->error) < 0)
			return -1;
	return 0;
}

/* Never if just one run lacks kernels: a profiler that failed must not pass for a faster run. */
static bool has_only_host_time(const struct comparison *comparison,
			       struct mltrace *const sessions[SIDES])
{
	for (int side = 0; side < SIDES; side++) {
		const struct run *run = &comparison->runs[side];

		if (run->all.count || (run->kinds_seen & KINDS_DEVICE) ||
		    sessions[side]->selection.kinds || sessions[side]->partial)
			return false;
	}
	return !(comparison->keys.keys & ~(NAME_KEYS | KEY_BIT(KEY_RANK)));
}

static int explain_empty(struct mltrace *session, const struct comparison *comparison)
{
	const char *reason = comparison->is_of_host
				     ? "it has no ops; for Python frames, try --kind python"
				     : "it has no kernels; for host time, try --kind op";

	if (selection_narrows(&session->selection) || session->selection.kinds)
		reason = "no event matches the selection";
	return session_warn(session, "%s: nothing to compare: %s", session->input.paths[0], reason);
}

int comparison_read(struct comparison *comparison, struct mltrace *const sessions[SIDES])
{
	if (add_runs(comparison, sessions, VISIT_AGAIN) < 0)
		return -1;
	comparison->is_of_host = has_only_host_time(comparison, sessions);
	if (comparison->is_of_host &&
	    (add_runs(comparison, sessions, VISIT_QUIET | VISIT_AGAIN) < 0 ||
	     session_warn(
		     sessions[BEFORE],
		     "neither run has kernels, so this compares the self time of their host spans") <
		     0))
		return -1;
	for (int side = 0; side < SIDES; side++)
		if (!comparison->runs[side].all.count &&
		    explain_empty(sessions[side], comparison) < 0)
			return fail_memory(&sessions[BEFORE]->error);
	return 0;
}

int comparison_read_steps(struct comparison *comparison, struct mltrace *const sessions[SIDES])
{
	for (int side = 0; side < SIDES; side++) {
		if (mean_step_read(&comparison->runs[side].mean_step, sessions[side]) < 0) {
			sessions[BEFORE]->error = sessions[side]->error;
			return -1;
		}
	}
	return 0;
}

void comparison_release(struct comparison *comparison)
{
	kernel_totals_release(&comparison->keys);
	for (int side = 0; side < SIDES; side++) {
		array_release(&comparison->runs[side].rows);
		map_release(&comparison->runs[side].counts.of_rank);
		names_release(&comparison->runs[side].devices);
	}
}

picos tally_spread(const struct tally *tally)
{
	struct distribution per_step = tally->per_step;

	if (tally->steps > per_step.measured)
		distribution_count(&per_step, 0, tally->steps - per_step.measured);
	return distribution_stddev(&per_step);
}
