#include "analysis/comparison.h"

struct adding {
	struct comparison *comparison;
	struct run *run;
	unsigned kinds_seen;
};

/* One trace's sums for each step, to be taken as samples. */
struct step_sums {
	struct names keys;
	ARRAY(wide_picos) times;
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
	distribution_count(&tally->per_step, (picos)time, 1);
	return 0;
}

static int fold_row(struct adding *adding, const struct kernel_totals *totals, uint32_t index,
		    struct step_sums *sums, struct error *error)
{
	const struct distribution *times = &totals->rows.times.items[index];
	struct run *run = adding->run;
	struct key_value values[KEY_COUNT];
	uint32_t row;

	kernel_totals_keys(totals, index, values);
	if (kernel_totals_row(&adding->comparison->keys, values, &row, error) < 0)
		return -1;
	if (!array_extend(&run->rows, (size_t)row + 1))
		return fail_memory(error);

	struct tally *tally = &run->rows.items[row];

	tally->count += times->count;
	tally->total += times->total;
	run->all.count += times->count;
	run->all.total += times->total;
	if (values[KEY_STEP].number == NO_NUMBER)
		return 0;
	tally->stepped_count += times->count;
	run->all.stepped_count += times->count;
	return add_sample(tally, times->total, error) < 0
		       ? -1
		       : add_to_step(sums, values, times->total, error);
}

static int add_trace(void *context, struct trace *trace)
{
	struct adding *adding = context;
	const struct kernel_totals *chosen = &adding->comparison->keys;
	struct kernel_totals totals = { .keys = chosen->keys | KEY_BIT(KEY_RANK) |
						KEY_BIT(KEY_STEP),
					.short_names = chosen->short_names };
	struct step_sums sums = { 0 };
	int status = kernel_totals_add(&totals, trace);

	for (uint32_t row = 0; row < totals.rows.times.count && !status; row++)
		status = fold_row(adding, &totals, row, &sums, trace->error);
	for (size_t step = 0; step < sums.times.count && !status; step++)
		status = add_sample(&adding->run->all, sums.times.items[step], trace->error);
	adding->run->steps += totals.steps > sums.times.count ? totals.steps : sums.times.count;
	adding->kinds_seen |= totals.kinds_seen;
	names_release(&sums.keys);
	array_release(&sums.times);
	kernel_totals_release(&totals);
	return status;
}

int comparison_add(struct comparison *comparison, enum side side, struct mltrace *session)
{
	struct adding adding = { comparison, &comparison->runs[side], 0 };

	if (session_each_trace(session, 0, add_trace, &adding) < 0)
		return -1;
	if (adding.run->all.count)
		return 0;
	return session_warn(session, "%s: nothing to compare: %s", session->input.paths[0],
			    selection_narrows(&session->selection) || session->selection.kinds
				    ? "no event matches the selection"
				    : "it has no kernels; for host time, try --kind op");
}

void comparison_release(struct comparison *comparison)
{
	kernel_totals_release(&comparison->keys);
	for (int side = 0; side < SIDES; side++)
		array_release(&comparison->runs[side].rows);
}

picos tally_spread(const struct tally *tally, uint64_t steps)
{
	struct distribution per_step = tally->per_step;

	if (steps > per_step.measured)
		distribution_count(&per_step, 0, steps - per_step.measured);
	return distribution_stddev(&per_step);
}
