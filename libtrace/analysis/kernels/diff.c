/* The table of `mltrace-diff`. */
#include <math.h>
#include <mltrace/diff.h>

#include "analysis/kernels/gate.h"
#include "base/human.h"
#include "base/options.h"
#include "base/order.h"
#include "result/table.h"

enum {
	NAME,
	OP,
	CLASS,
	MODULE,
	RANK,
	DEVICE,
	COUNT_A,
	COUNT_B,
	TOTAL_A,
	TOTAL_B,
	DELTA,
	DELTA_SHARE,
	SPREAD_A,
	SPREAD_B,
	CHANGE,
	COLUMN_COUNT,
};

#define KEY(name, type, help)                                                                      \
	{                                                                                          \
		name, MLTRACE_##type, MLTRACE_COLUMN_KEY, help, NULL, 0                            \
	}
#define COLUMNS(count_type)                                                                          \
	{                                                                                            \
		[NAME] = KEY("name", TEXT, "the kernel's name"),                                     \
		[OP] = KEY("op", TEXT, "the op that launched it"),                                   \
		[CLASS] = KEY("class", TEXT,                                                         \
			      "gemm, attention, conv, comm, ..., alike for every vendor"),           \
		[MODULE] = KEY("module", TEXT, "the XLA program"),                                   \
		[RANK] = KEY("rank", INTEGER, "as recorded, else the file's place in its run"),      \
		[DEVICE] = KEY("device", INTEGER, "the device's number"),                            \
		[COUNT_A] = { "count_a", count_type, 0, "how often it ran in A", "count A", 3 },     \
		[COUNT_B] = { "count_b", count_type, 0, "and in B", "count B", 3 },                  \
		[TOTAL_A] = { "total_a_ns", MLTRACE_NANOSECONDS, 0, "its time in A", "total A", 1 }, \
		[TOTAL_B] = { "total_b_ns", MLTRACE_NANOSECONDS, 0, "and in B", "total B", 1 },      \
		[DELTA] = { "delta_ns", MLTRACE_NANOSECONDS, 0, "B less A", NULL, 0 },               \
		[DELTA_SHARE] = { "delta_pct", MLTRACE_PERCENT,                                      \
				  0,           "that, as a share of A",                              \
				  "of A",      0 },                                                  \
		[SPREAD_A] = { "spread_a_ns",                                                        \
			       MLTRACE_NANOSECONDS,                                                  \
			       0,                                                                    \
			       "the standard deviation of its time in one step of A",                \
			       "spread A",                                                           \
			       2 },                                                                  \
		[SPREAD_B] = { "spread_b_ns", MLTRACE_NANOSECONDS, 0, "and of B", "spread B", 2 },   \
		[CHANGE] = {                                                                         \
			"change",                                                                    \
			MLTRACE_TEXT,                                                                \
			0,                                                                           \
			"new, gone, slower, faster, same, or noise if the spread explains it",       \
			NULL,                                                                        \
			0                                                                            \
		},                                                                                   \
	}

static const struct mltrace_column columns[COLUMN_COUNT] = COLUMNS(MLTRACE_INTEGER);
static const struct mltrace_column per_step_columns[COLUMN_COUNT] = COLUMNS(MLTRACE_REAL);

struct diff {
	struct grouping grouping;
	struct comparison comparison;
	bool per_step;
	struct mltrace_diff_gate *gate; /* or NULL */
	unsigned gated;                 /* see gate_parse() */
	struct measured measured; /* for the gate, which can be per step where the table is not */
};

struct change {
	uint32_t row;
	const struct tally *tally[SIDES];
	uint64_t count[SIDES];
	wide_picos time[SIDES]; /* in all, or for one step */
};

const struct mltrace_column *mltrace_diff_column(size_t index)
{
	return tool_column((struct tool_columns){ columns, COLUMN_COUNT, ROWS_OF_CHANGES, NULL },
			   index);
}

/* One run may lack a rank that the other has. */
static uint64_t steps_or_one(const struct tally *tally)
{
	return tally->steps ? tally->steps : 1;
}

static void measure(struct change *change, bool per_step)
{
	for (int side = 0; side < SIDES; side++) {
		const struct tally *tally = change->tally[side];

		change->count[side] = per_step ? tally->stepped_count : tally->count;
		change->time[side] =
			per_step ? tally->per_step.total / steps_or_one(tally) : tally->total;
	}
}

static wide_picos delta_of(const struct change *change)
{
	return change->time[AFTER] - change->time[BEFORE];
}

/* The square of Student's t at 95%, near enough; it matters most for few steps. */
static double t_squared(uint64_t degrees)
{
	static const double few[] = { 0, 161.4, 18.5, 10.1, 7.7, 6.6 };

	return degrees < COUNT_OF(few) ? few[degrees] : 3.84 + 12 / (double)degrees;
}

/* Whether the change is within what the variation from step to step would give by chance. */
static bool is_noise(const struct diff *diff, const struct change *change)
{
	const struct tally *const *tallies = change->tally;
	double variance = 0;

	for (int side = 0; side < SIDES; side++) {
		double spread = (double)tally_spread(tallies[side]);
		double steps = (double)tallies[side]->steps;

		if (tallies[side]->steps < 2)
			return false;
		variance += spread * spread * (diff->per_step ? 1 / steps : steps);
	}

	double delta = (double)delta_of(change);

	return delta * delta <=
	       t_squared(tallies[BEFORE]->steps + tallies[AFTER]->steps - 2) * variance;
}

static const char *verdict(const struct diff *diff, const struct change *change)
{
	if (!change->count[BEFORE] != !change->count[AFTER])
		return change->count[AFTER] ? "new" : "gone";
	if (!delta_of(change))
		return "same";
	return is_noise(diff, change) ? "noise" : delta_of(change) > 0 ? "slower" : "faster";
}

static void add_row(struct mltrace_table *table, const struct diff *diff,
		    const struct change *change)
{
	table_add_row(table);
	grouping_set_cells(&diff->grouping, &diff->comparison.keys, change->row, table);
	for (size_t side = 0; side < SIDES; side++) {
		uint64_t steps = steps_or_one(change->tally[side]);

		if (diff->per_step)
			table_set_real(table, COUNT_A + side,
				       (double)change->count[side] / (double)steps);
		else
			table_set_integer(table, COUNT_A + side, (int64_t)change->count[side]);
		table_set_time(table, TOTAL_A + side, change->time[side]);
		if (steps > 1 && change->tally[side]->stepped_count)
			table_set_time(table, SPREAD_A + side, tally_spread(change->tally[side]));
	}
	/* So that the columns add up as printed. */
	table_set_time(
		table, DELTA,
		(picos_round_ns(change->time[AFTER]) - picos_round_ns(change->time[BEFORE])) *
			PICOS_PER_NS);
	if (change->time[BEFORE])
		table_set_share(table, DELTA_SHARE, delta_of(change), change->time[BEFORE]);
	table_set_text(table, CHANGE, text_of(verdict(diff, change)));
}

static wide_picos size_of(const struct change *change)
{
	wide_picos delta =
		picos_round_ns(change->time[AFTER]) - picos_round_ns(change->time[BEFORE]);

	return delta < 0 ? -delta : delta;
}

static int compare_changes(const void *a, const void *b)
{
	const struct change *first = a;
	const struct change *second = b;

	return size_of(first) != size_of(second) ? ORDER(size_of(second), size_of(first))
						 : ORDER(first->row, second->row);
}

static bool add_rows(struct mltrace_table *table, const struct diff *diff)
{
	const struct run *runs = diff->comparison.runs;
	size_t count = diff->comparison.keys.count;
	struct change *changes = calloc(count + 1, sizeof(*changes));

	if (!changes)
		return false;
	for (uint32_t row = 0; row < count; row++) {
		changes[row].row = row;
		for (int side = 0; side < SIDES; side++)
			changes[row].tally[side] = &runs[side].rows.items[row];
		measure(&changes[row], diff->per_step);
	}
	qsort(changes, count, sizeof(*changes), compare_changes);
	for (size_t i = 0; i < count; i++)
		if (changes[i].count[BEFORE] || changes[i].count[AFTER])
			add_row(table, diff, &changes[i]);
	free(changes);
	return true;
}

static double percent_of(const struct change *change)
{
	return change->count[AFTER] ? growth_pct(change->time) : NAN;
}

static struct change total_change(const struct diff *diff, bool per_step)
{
	struct change all = { .tally = { &diff->comparison.runs[BEFORE].all,
					 &diff->comparison.runs[AFTER].all } };

	measure(&all, per_step);
	return all;
}

static void add_times(struct buffer *line, const char *title, const wide_picos times[SIDES])
{
	line->size = 0;
	buffer_printf(line, "%s: ", title);
	human_time(line, times[BEFORE]);
	buffer_add_string(line, " -> ");
	human_time(line, times[AFTER]);
}

static void add_step_footers(struct mltrace_table *table, const struct measured *measured,
			     struct buffer *line)
{
	for (size_t measure = MEASURE_STEP; measure < MEASURES; measure++) {
		const wide_picos *times = measured->times[measure];

		if (times[BEFORE] < 0 || times[AFTER] < 0 || (!times[BEFORE] && !times[AFTER]))
			continue;
		add_times(line, measure_title(measured, measure), times);
		if (isfinite(growth_pct(times)))
			buffer_printf(line, " (%+.2f%%)", growth_pct(times));
		table_add_footer(table, buffer_text(line));
	}
}

static bool add_footer(struct mltrace_table *table, const struct diff *diff,
		       const struct change *all)
{
	struct buffer line = { 0 };

	add_times(&line, diff->per_step ? "per step" : "total", all->time);
	if (isfinite(percent_of(all)))
		buffer_printf(&line, " (%+.2f%%, %s)", percent_of(all), verdict(diff, all));
	if (diff->comparison.runs[BEFORE].all.steps || diff->comparison.runs[AFTER].all.steps)
		buffer_printf(&line, "; steps: %llu and %llu",
			      (unsigned long long)diff->comparison.runs[BEFORE].all.steps,
			      (unsigned long long)diff->comparison.runs[AFTER].all.steps);
	table_add_footer(table, buffer_text(&line));
	add_step_footers(table, &diff->measured, &line);

	bool failed = line.failed;

	buffer_release(&line);
	return !failed;
}

static void take_measures(struct diff *diff)
{
	const struct run *runs = diff->comparison.runs;
	struct measured *measured = &diff->measured;
	struct change all = total_change(diff, measured->per_step);

	for (int side = 0; side < SIDES; side++) {
		measured->times[MEASURE_KERNEL][side] = all.count[side] ? all.time[side] : -1;
		for (int measure = 0; measure < STEP_MEASURES; measure++)
			measured->times[MEASURE_STEP + measure][side] = mean_step_time(
				&runs[side].mean_step, &runs[!side].mean_step, measure);
	}
}

static int read_runs(struct diff *diff, struct mltrace *before, struct mltrace *after)
{
	struct mltrace *const sessions[SIDES] = { before, after };
	bool needs_steps = diff->per_step || (diff->gated >> MEASURE_STEP);

	if (comparison_read(&diff->comparison, sessions) < 0)
		return -1;

	const struct run *runs = diff->comparison.runs;
	unsigned long long steps[SIDES] = { runs[BEFORE].all.steps, runs[AFTER].all.steps };
	bool is_uneven = steps[BEFORE] && steps[AFTER] && steps[BEFORE] != steps[AFTER];

	for (int side = 0; side < SIDES; side++)
		if (needs_steps && !steps[side])
			return fail(&before->error,
				    "%s: no selected work lies in a step, so %s cannot apply",
				    sessions[side]->input.paths[0],
				    diff->per_step ? "--per-step" : "this --gate");
	diff->measured.per_step = needs_steps || (is_uneven && diff->gate);
	diff->measured.is_of_host =
		diff->comparison.is_of_host || (before->selection.kinds & ~KINDS_DEVICE);
	if (diff->measured.per_step && comparison_read_steps(&diff->comparison, sessions) < 0)
		return -1;
	take_measures(diff);
	if (diff->per_step || !is_uneven)
		return 0;
	return session_warn(before, "the runs have %llu and %llu steps; %s", steps[BEFORE],
			    steps[AFTER],
			    diff->gate ? "the gate compares per step, as --per-step would the rows"
				       : "--per-step compares like with like");
}

static int make_table(const struct diff *diff, struct mltrace_table **result, double *change_pct,
		      struct error *error)
{
	struct mltrace_table *table = table_new(diff->grouping.columns, &diff->grouping.choice);
	struct change all = total_change(diff, diff->per_step);

	if (change_pct)
		*change_pct = percent_of(&all);
	if (table && add_rows(table, diff) && add_footer(table, diff, &all))
		return table_finish(table, NULL, result, error);
	mltrace_table_free(table);
	return fail_memory(error);
}

int mltrace_diff(struct mltrace *before, struct mltrace *after,
		 const struct mltrace_diff_options *options, struct mltrace_table **table,
		 double *change_pct)
{
	struct mltrace_diff_options given;

	*table = NULL;
	if (options_copy(&given, sizeof(given), options, &before->error) < 0)
		return before->error.code;

	struct diff diff = { .grouping.options = { .short_names = given.short_names,
						   .layer_depth = given.layer_depth },
			     .comparison.grouping = &diff.grouping,
			     .per_step = given.per_step,
			     .gate = given.gate };
	struct tool_columns tool = { given.per_step ? per_step_columns : columns, COLUMN_COUNT,
				     ROWS_OF_CHANGES, NULL };
	int status = grouping_choose(&diff.grouping, tool, given.by ? given.by : "name", NULL,
				     &before->error) < 0
			     ? -1
			     : gate_parse(diff.gate, &diff.gated, &before->error);

	if (!status)
		status = read_runs(&diff, before, after);
	if (!status && diff.gate)
		status = gate_judge(diff.gate, diff.gated, &diff.measured, &before->error);
	if (!status)
		status = grouping_warn_of_nulls(&diff.grouping, &diff.comparison.keys, before);
	if (!status)
		status = make_table(&diff, table, change_pct, &before->error);
	comparison_release(&diff.comparison);
	return session_result(before, status);
}
