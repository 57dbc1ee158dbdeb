/* The table of `kstats`. */
#include <mltrace/kernels.h>

#include "analysis/kernels/kernel_state.h"
#include "base/human.h"
#include "base/options.h"
#include "result/table.h"

/* The keys come first, numbered as enum kernel_key. */
enum {
	COUNT = KEY_COUNT,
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
	[KEY_NAME] = KEY("name", TEXT, "the kernel's name"),
	[KEY_FILE] = KEY("file", TEXT, "the trace that it is in"),
	[KEY_RANK] = KEY("rank", INTEGER, "as recorded, else the file's place among the inputs"),
	[KEY_DEVICE] = KEY("device", INTEGER, "the device's number"),
	[KEY_STREAM] = KEY("stream", INTEGER, "the stream's number"),
	[KEY_GRID] = KEY("grid", TEXT, "blocks in the launch, as 8x4x1"),
	[KEY_BLOCK] = KEY("block", TEXT, "threads in a block, as 128x1x1"),
	[KEY_STEP] = KEY("step", INTEGER, "the step that launched it"),
	[KEY_OP] = KEY("op", TEXT, "the op that launched it"),
	[KEY_MODULE] = KEY("module", TEXT, "the XLA program"),
	[KEY_CLASS] =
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

const struct mltrace_column *mltrace_kernels_column(size_t index)
{
	return index < COLUMN_COUNT ? &columns[index] : NULL;
}

static void set_keys(struct mltrace_table *table, const struct kernel_totals *totals, uint32_t row)
{
	struct key_value values[KEY_COUNT];

	kernel_totals_keys(totals, row, values);
	for (enum kernel_key key = 0; key < KEY_COUNT; key++)
		if (totals->keys & KEY_BIT(key))
			kernel_key_set(table, key, key, values);
}

static void set_resources(struct mltrace_table *table, const struct resources *resources)
{
	if (resources->registers)
		table_set_integer(table, REGISTERS, resources->registers - 1);
	if (resources->shared_bytes)
		table_set_integer(table, SHARED, resources->shared_bytes - 1);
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
	for (uint32_t row = 0; row < totals->rows.times.count; row++) {
		const struct distribution *times = &totals->rows.times.items[row];

		table_add_row(table);
		set_keys(table, totals, row);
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
			set_resources(table, &totals->rows.resources.items[row]);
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
	if (totals->mode_count[0] || totals->mode_count[1]) {
		line.size = 0;
		buffer_printf(&line,
			      "static share: %.2f%% of kernel launches, %.2f%% of their host time",
			      percent(totals->mode_count[1], totals->mode_count[0]),
			      percent(totals->mode_time[1], totals->mode_time[0]));
		table_add_footer(table, buffer_text(&line));
	}

	bool failed = line.failed;

	buffer_release(&line);
	return !failed;
}

static int make_table(struct mltrace *session, const struct kernel_totals *totals,
		      const struct column_choice *choice, struct mltrace_table **result)
{
	struct mltrace_table *table = table_new(columns, choice);
	struct distribution all = { 0 };
	struct buckets buckets;

	for (size_t row = 0; row < totals->rows.times.count; row++)
		distribution_merge(&all, &totals->rows.times.items[row]);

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

int mltrace_kernels(struct mltrace *handle, const struct mltrace_kernels_options *options,
		    struct mltrace_table **table)
{
	struct mltrace_kernels_options given;
	struct column_choice choice;

	*table = NULL;
	if (options_copy(&given, sizeof(given), options, &handle->error) < 0 ||
	    columns_choose(&choice, columns, COLUMN_COUNT, given.by ? given.by : "name",
			   given.columns, &handle->error) < 0)
		return handle->error.code;

	struct kernel_totals totals = { .keys = choice.mask & (KEY_BIT(KEY_COUNT) - 1),
					.short_names = given.short_names,
					.with_resources = choice.mask >> REGISTERS != 0 };
	int status = kernel_totals_gather(&totals, handle);

	if (!status && !totals.rows.times.count)
		status = kernel_totals_explain_empty(&totals, handle);
	if (!status)
		status = make_table(handle, &totals, &choice, table);
	kernel_totals_release(&totals);
	return session_result(handle, status);
}
