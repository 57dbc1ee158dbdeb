/* The table of `kstats`. */
#include <mltrace/kernels.h>
#include <stdlib.h>

#include "analysis/ask.h"
#include "analysis/kernels/kernel_totals.h"
#include "base/human.h"
#include "base/options.h"
#include "result/table.h"

enum {
	COUNT = 11 /* after the keys */,
	TOTAL,
	SHARE,
	MEAN,
	MIN,
	P50,
	P95,
	MAX,
	STDDEV,
	REGISTERS,
	SHARED,
	OCCUPANCY,
	BYTES,
	BANDWIDTH,
	COLUMN_COUNT,
};

#define KEY(name, type, help)                                                                      \
	{                                                                                          \
		name, MLTRACE_##type, MLTRACE_COLUMN_KEY, help, NULL, 0                            \
	}
#define TIME(name, help, drop_order)                                                               \
	{                                                                                          \
		name, MLTRACE_NANOSECONDS, 0, help, NULL, drop_order                               \
	}
#define EXTRA(name, type, help, title)                                                             \
	{                                                                                          \
		name, MLTRACE_##type, MLTRACE_COLUMN_ON_REQUEST, help, title, 0                    \
	}

static const struct mltrace_column columns[COLUMN_COUNT] = {
	KEY("name", TEXT, "the kernel's name"),
	KEY("file", TEXT, "the trace that it is in"),
	KEY("rank", INTEGER, "as recorded, else the file's place among the inputs"),
	KEY("device", INTEGER, "the device's number"),
	KEY("stream", INTEGER, "the stream's number"),
	KEY("grid", TEXT, "blocks in the launch, as 8x4x1"),
	KEY("block", TEXT, "threads in a block, as 128x1x1"),
	KEY("step", INTEGER, "the step that launched it"),
	KEY("op", TEXT, "the op that launched it"),
	KEY("module", TEXT, "the XLA program"),
	KEY("class", TEXT, "gemm, attention, conv, comm, ..., by its category or its name"),
	[COUNT] = { "count", MLTRACE_INTEGER, 0, "how often it ran", NULL, 0 },
	[TOTAL] = TIME("total_ns", "its time in all; self time where kernels nest", 0),
	[SHARE] = { "pct", MLTRACE_PERCENT, 0, "its share of all rows' time", NULL, 0 },
	[MEAN] = TIME("mean_ns", "the mean time", 1),
	[MIN] = TIME("min_ns", "the shortest", 5),
	[P50] = TIME("p50_ns", "the median, within 0.5%", 4),
	[P95] = TIME("p95_ns", "the 95th percentile, within 0.5%", 3),
	[MAX] = TIME("max_ns", "the longest", 2),
	[STDDEV] = TIME("stddev_ns", "the sample standard deviation", 6),
	[REGISTERS] = EXTRA("registers", INTEGER, "per thread; the most of any launch", NULL),
	[SHARED] = EXTRA("shared_bytes", BYTES, "shared memory per block; the most", "shared"),
	[OCCUPANCY] =
		EXTRA("occupancy_pct", PERCENT, "the producer's estimate; the mean", "occupancy"),
	[BYTES] = EXTRA("bytes", BYTES, "copied or filled, in all", NULL),
	[BANDWIDTH] = EXTRA("gb_per_s", REAL, "those bytes over their time, in GB/s", "GB/s"),
};

static const struct tool_columns tool = { columns, COLUMN_COUNT, ROWS_OF_WORK, NULL };

struct kernels {
	struct question question;
	struct grouping grouping;
	struct kernel_totals totals;
};

const struct mltrace_column *mltrace_kernels_column(size_t index)
{
	return tool_column(tool, index);
}

static void set_resources(struct mltrace_table *table, const struct resources *resources)
{
	if (resources->registers)
		table_set_integer(table, REGISTERS, (int64_t)resources->registers - 1);
	if (resources->shared_bytes)
		table_set_integer(table, SHARED, (int64_t)resources->shared_bytes - 1);
	if (resources->occupancy_count)
		table_set_real(table, OCCUPANCY,
			       (double)resources->occupancy_sum / 1e6 /
				       (double)resources->occupancy_count);
	if (resources->transfer_count && resources->transfer_bytes <= INT64_MAX)
		table_set_integer(table, BYTES, (int64_t)resources->transfer_bytes);
	if (resources->transfer_time)
		table_set_real(table, BANDWIDTH,
			       (double)resources->transfer_bytes * 1e3 /
				       (double)resources->transfer_time);
}

static void add_rows(struct mltrace_table *table, const struct kernel_totals *totals,
		     struct buckets *buckets, const struct distribution *all)
{
	for (uint32_t row = 0; row < totals->rows.count; row++) {
		const struct distribution *times = groups_figures(&totals->rows, row);

		/* Its events' true durations turned out to be below --min-dur. */
		if (!times->count)
			continue;
		table_add_row(table);
		grouping_set_cells(totals->grouping, &totals->rows, row, table);
		table_set_integer(table, COUNT, (int64_t)times->count);
		table_set_time(table, TOTAL, times->total);
		table_set_share(table, SHARE, times->total, all->total);
		table_set_time(table, MEAN, distribution_mean(times));
		table_set_time(table, MIN, times->min);
		table_set_time(table, P50, buckets_quantile(buckets, row, times, 50));
		table_set_time(table, P95, buckets_quantile(buckets, row, times, 95));
		table_set_time(table, MAX, times->max);
		table_set_time(table, STDDEV, distribution_stddev(times));
		if (totals->with_resources)
			set_resources(table, &((const struct kernel_row *)times)->resources);
	}
}

static double percent(wide_picos part, wide_picos rest)
{
	return part ? (double)part / (double)(part + rest) * 100 : 0;
}

static bool add_footers(struct mltrace_table *table, const struct kernel_totals *totals,
			const struct distribution *all, unsigned kinds)
{
	const char *noun = kinds & ~KIND_BIT(KIND_KERNEL) ? "event" : "kernel";
	struct buffer line = { 0 };

	buffer_add_string(&line, "total: ");
	human_time(&line, all->total);
	buffer_add_string(&line, " in ");
	human_count(&line, (int64_t)all->count);
	buffer_printf(&line, " %s%s", noun, all->count == 1 ? "" : "s");
	table_add_footer(table, buffer_text(&line));
	if (totals->modes.count[0] || totals->modes.count[1]) {
		line.size = 0;
		buffer_printf(&line,
			      "static share: %.2f%% of kernel launches, %.2f%% of their host time",
			      percent(totals->modes.count[1], totals->modes.count[0]),
			      percent(totals->modes.time[1], totals->modes.time[0]));
		table_add_footer(table, buffer_text(&line));
	}

	bool failed = line.failed;

	buffer_release(&line);
	return !failed;
}

static int answer(struct question *question, struct mltrace_table **result)
{
	const struct kernel_totals *totals = &((struct kernels *)question)->totals;
	struct mltrace *session = question->session;
	struct distribution all = { 0 };
	struct buckets buckets;

	for (size_t row = 0; row < totals->rows.count; row++)
		distribution_merge(&all, groups_figures(&totals->rows, row));
	if ((all.count ? grouping_warn_of_nulls(totals->grouping, &totals->rows, session)
		       : kernel_totals_explain_empty(totals, session)) < 0)
		return -1;

	struct mltrace_table *table =
		table_new(totals->grouping->columns, &totals->grouping->choice);
	bool made = buckets_list(&buckets, &totals->rows.histograms) && table &&
		    add_footers(table, totals, &all, session->selection.kinds);

	if (made)
		add_rows(table, totals, &buckets, &all);
	array_release(&buckets.list);
	if (made)
		return table_finish(table, columns[TOTAL].name, result, &session->error);
	mltrace_table_free(table);
	return fail_memory(&session->error);
}

static int begin(const struct question *question, void *scan, struct trace *trace,
		 struct needs *needs)
{
	const struct kernel_totals *totals = &((const struct kernels *)question)->totals;

	needs->ignores_steps = !grouping_uses_steps(totals->grouping);
	return kernel_scan_begin(scan, totals, trace, needs);
}

static int end(struct question *question, void *scan, struct trace *trace,
	       const struct store *store)
{
	(void)trace;
	return kernel_scan_end(scan, store, &((struct kernels *)question)->totals);
}

static int add_state(void *question, struct state_reader *reader)
{
	return kernel_totals_add_state(&((struct kernels *)question)->totals, reader);
}

static void save(struct question *question, struct buffer *out)
{
	kernel_totals_save(&((struct kernels *)question)->totals, out);
}

static void release(struct question *question)
{
	groups_release(&((struct kernels *)question)->totals.rows);
}

static const struct question_type type = {
	.tool = "kstats",
	.scan_size = sizeof(struct kernel_scan),
	.begin = begin,
	.add_rows = kernel_scan_add_rows,
	.end = end,
	.release_scan = kernel_scan_release,
	.add_state = add_state,
	.save = save,
	.answer = answer,
	.release = release,
};

struct question *kernels_question(struct mltrace *session,
				  const struct mltrace_kernels_options *options)
{
	struct kernels *kernels = question_new(&type, sizeof(*kernels), session);
	struct mltrace_kernels_options given;

	if (!kernels || options_copy(&given, sizeof(given), options, &session->error) < 0 ||
	    grouping_choose(&kernels->grouping, tool, given.by ? given.by : "name", given.columns,
			    &session->error) < 0) {
		free(kernels);
		return NULL;
	}

	uint64_t resource_columns = ((uint64_t)1 << COLUMN_COUNT) - ((uint64_t)1 << REGISTERS);

	kernels->grouping.options = (struct key_options){ .short_names = given.short_names,
							  .layer_depth = given.layer_depth };
	kernels->totals = kernel_totals_of(&kernels->grouping,
					   kernels->grouping.choice.mask & resource_columns);
	return &kernels->question;
}

int mltrace_kernels(struct mltrace *handle, const struct mltrace_kernels_options *options,
		    struct mltrace_table **table)
{
	return ask_for_table(handle, kernels_question(handle, options), table);
}
