/* The table of `opstats`. */
#include <mltrace/ops.h>
#include <stdlib.h>

#include "analysis/ask.h"
#include "analysis/keys/calls.h"
#include "analysis/ops/op_totals.h"
#include "base/human.h"
#include "base/options.h"
#include "result/table.h"
#include "trace/session.h"

enum {
	STACK_DEPTH_MAX = 1000,
	DEFAULT_NAME_WIDTH = 55,
	DEFAULT_SHAPE_WIDTH = 80,
	DEFAULT_STACK_WIDTH = 75,
};

enum {
	NAME,
	SHAPE,
	STACK,
	FILE_NAME,
	RANK,
	STEP,
	COUNT,
	SELF_CPU,
	CPU,
	SELF_DEVICE,
	DEVICE,
	SELF_CPU_SHARE,
	CPU_SHARE,
	SELF_DEVICE_SHARE,
	CPU_MEAN,
	DEVICE_MEAN,
	SELF_CPU_BYTES,
	CPU_BYTES,
	SELF_DEVICE_BYTES,
	DEVICE_BYTES,
	FLOPS,
	COLUMN_COUNT,
};

#define KEY(name, type, title, help)                                                               \
	{                                                                                          \
		name, MLTRACE_##type, MLTRACE_COLUMN_KEY, help, title, 0                           \
	}
#define FIGURE(name, type, title, drop_order, help)                                                \
	{                                                                                          \
		name, MLTRACE_##type, 0, help, title, drop_order                                   \
	}

static const struct mltrace_column columns[COLUMN_COUNT] = {
	[NAME] = KEY("name", TEXT, "Name", "the op, annotation or runtime call"),
	[SHAPE] = KEY("shape", TEXT, "Input Shapes", "the dimensions of its inputs"),
	[STACK] = KEY("stack", TEXT, "Source Location", "Python frames, innermost first"),
	[FILE_NAME] = KEY("file", TEXT, "File", "the trace that it is in"),
	[RANK] = KEY("rank", INTEGER, "Rank", "as recorded, else the file's place"),
	[STEP] = KEY("step", INTEGER, "Step", "the step that it began in"),
	[COUNT] = FIGURE("count", INTEGER, "# of Calls", 0, "how often it was called"),
	[SELF_CPU] = FIGURE("self_cpu_ns", NANOSECONDS, "Self CPU", 0,
			    "its time on the host, less that of what it calls"),
	[CPU] = FIGURE("cpu_ns", NANOSECONDS, "CPU total", 1, "its time on the host"),
	[SELF_DEVICE] = FIGURE("self_device_ns", NANOSECONDS, "Self device", 0,
			       "the kernels, copies and fills that it launches itself"),
	[DEVICE] = FIGURE("device_ns", NANOSECONDS, "Device total", 2,
			  "the same, with those of what it calls"),
	[SELF_CPU_SHARE] = FIGURE("self_cpu_pct", PERCENT, "Self CPU %", 3,
				  "self_cpu_ns as a share of all host time"),
	[CPU_SHARE] = FIGURE("cpu_pct", PERCENT, "CPU total %", 10, "likewise for cpu_ns"),
	[SELF_DEVICE_SHARE] = FIGURE("self_device_pct", PERCENT, "Self device %", 4,
				     "self_device_ns as a share of all device time"),
	[CPU_MEAN] = FIGURE("cpu_mean_ns", NANOSECONDS, "CPU time avg", 8, "cpu_ns per call"),
	[DEVICE_MEAN] =
		FIGURE("device_mean_ns", NANOSECONDS, "Device time avg", 9, "device_ns per call"),
	[SELF_CPU_BYTES] = FIGURE("self_cpu_bytes", BYTES, "Self CPU Mem", 7,
				  "cpu_bytes, less that of what it calls"),
	[CPU_BYTES] = FIGURE("cpu_bytes", BYTES, "CPU Mem", 11,
			     "host memory allocated, less freed, while it ran"),
	[SELF_DEVICE_BYTES] = FIGURE("self_device_bytes", BYTES, "Self device Mem", 6,
				     "device_bytes, less that of what it calls"),
	[DEVICE_BYTES] = FIGURE("device_bytes", BYTES, "Device Mem", 11,
				"device memory allocated, less freed, while it ran"),
	[FLOPS] = FIGURE("flops", INTEGER, "Total FLOPs", 5,
			 "PyTorch's estimate from the shapes of its inputs"),
};

static const struct tool_columns tool = { columns, COLUMN_COUNT, ROWS_OF_CALLS, NULL };

struct ops {
	struct question question;
	struct mltrace_ops_options options;
	struct grouping grouping;    /* with --total, the name is no key of it */
	struct column_choice choice; /* of the table, where the name always is */
	struct op_totals totals;
};

const struct mltrace_column *mltrace_ops_column(size_t index)
{
	return tool_column(tool, index);
}

struct maker {
	struct mltrace *session;
	const struct mltrace_ops_options *options;
	const struct op_totals *totals;
	struct op_sums all;
	bool has_device_bytes;
	struct mltrace_table *table;
	const char *overflowed; /* the name of a column */
};

static void set_amount(struct maker *maker, size_t column, wide_picos amount)
{
	if (amount >= INT64_MIN && amount <= INT64_MAX)
		table_set_integer(maker->table, column, (int64_t)amount);
	else
		maker->overflowed = columns[column].name;
}

static void set_figures(struct maker *maker, const struct op_sums *sums)
{
	const struct op_overall *overall = &maker->totals->overall;
	struct mltrace_table *table = maker->table;
	uint64_t calls = sums->count ? sums->count : 1;

	set_amount(maker, COUNT, sums->count);
	table_set_time(table, SELF_CPU, sums->self.host);
	table_set_time(table, CPU, sums->total.host);
	table_set_time(table, SELF_DEVICE, sums->self.device);
	table_set_time(table, DEVICE, sums->total.device);
	table_set_share(table, SELF_CPU_SHARE, sums->self.host, overall->covered.host);
	table_set_share(table, CPU_SHARE, sums->total.host, overall->covered.host);
	table_set_share(table, SELF_DEVICE_SHARE, sums->self.device, overall->covered.device);
	table_set_time(table, CPU_MEAN, sums->total.host / calls);
	table_set_time(table, DEVICE_MEAN, sums->total.device / calls);
	maker->has_device_bytes |= sums->self_bytes.device || sums->total_bytes.device;
	if (overall->allocation_count) {
		set_amount(maker, SELF_CPU_BYTES, sums->self_bytes.host);
		set_amount(maker, CPU_BYTES, sums->total_bytes.host);
		set_amount(maker, SELF_DEVICE_BYTES, sums->self_bytes.device);
		set_amount(maker, DEVICE_BYTES, sums->total_bytes.device);
	}
	if (sums->flops_count)
		set_amount(maker, FLOPS, sums->flops);
}

/* PyTorch's order of columns, and like PyTorch only those that the trace has figures for. */
static void set_look(const struct maker *maker)
{
	const struct mltrace_ops_options *options = maker->options;
	const struct grouping *grouping = maker->totals->grouping;
	bool has_device = maker->totals->overall.covered.device;
	bool has_memory = maker->totals->overall.allocation_count;
	const struct {
		uint8_t column;
		bool is_shown;
	} order[] = {
		{ FILE_NAME, true },
		{ RANK, true },
		{ STEP, true },
		{ NAME, true },
		{ SELF_CPU_SHARE, true },
		{ SELF_CPU, true },
		{ CPU_SHARE, true },
		{ CPU, true },
		{ CPU_MEAN, true },
		{ SELF_DEVICE, has_device },
		{ SELF_DEVICE_SHARE, has_device },
		{ DEVICE, has_device },
		{ DEVICE_MEAN, has_device },
		{ CPU_BYTES, has_memory },
		{ SELF_CPU_BYTES, has_memory },
		{ DEVICE_BYTES, maker->has_device_bytes },
		{ SELF_DEVICE_BYTES, maker->has_device_bytes },
		{ COUNT, true },
		{ FLOPS, maker->all.flops_count },
		{ SHAPE, true },
		{ STACK, true },
	};
	struct table_look look = { .numbers_like_pytorch = true };

	/* Keys that PyTorch lacks go first. */
	for (size_t i = 0; i < grouping->choice.key_count; i++)
		if (grouping->choice.index[i] >= COLUMN_COUNT)
			look.columns[look.count++] = grouping->choice.index[i];
	for (size_t i = 0; i < COUNT_OF(order); i++)
		if (order[i].is_shown)
			look.columns[look.count++] = order[i].column;
	look.widths[NAME] = options->name_width ? options->name_width : DEFAULT_NAME_WIDTH;
	look.widths[SHAPE] = options->shape_width ? options->shape_width : DEFAULT_SHAPE_WIDTH;
	look.widths[STACK] = options->stack_width ? options->stack_width : DEFAULT_STACK_WIDTH;
	table_set_look(maker->table, &look);
}

static bool add_footer(struct mltrace_table *table, const char *place, wide_picos self,
		       wide_picos covered)
{
	struct buffer line = { 0 };

	buffer_printf(&line, "Self %s time total: ", place);
	human_time_like_pytorch(&line, self);
	if (covered != self) {
		buffer_add_string(&line, "; shares are of ");
		human_time_like_pytorch(&line, covered);
		buffer_add_string(&line, ", with all that these rows call");
	}
	table_add_footer(table, buffer_text(&line));

	bool failed = line.failed;

	buffer_release(&line);
	return !failed;
}

static int fill_table(struct maker *maker)
{
	const struct op_totals *totals = maker->totals;
	struct op_times covered = totals->overall.covered;

	if (!maker->table)
		return fail_memory(&maker->session->error);
	for (uint32_t row = 0; row < totals->rows.count; row++) {
		const struct op_sums *sums = groups_figures(&totals->rows, row);

		figures_merge(&op_row_type, &maker->all, sums);
		table_add_row(maker->table);
		if (maker->options->total)
			table_set_text(maker->table, NAME, TEXT("Total"));
		grouping_set_cells(totals->grouping, &totals->rows, row, maker->table);
		set_figures(maker, sums);
	}
	set_look(maker);
	if (!add_footer(maker->table, "CPU", maker->all.self.host, covered.host) ||
	    (covered.device &&
	     !add_footer(maker->table, "device", maker->all.self.device, covered.device)))
		return fail_memory(&maker->session->error);
	if (maker->overflowed)
		return session_warn(maker->session, "%s is left empty where it exceeds 63 bits",
				    maker->overflowed);
	return 0;
}

static int warn_of_uncredited_work(struct mltrace *session, const struct op_overall *overall)
{
	struct buffer time = { 0 };

	if (!overall->uncredited_time || session->selection.kinds)
		return 0;
	human_time(&time, overall->uncredited_time);

	int status = session_warn(session,
				  "%s of device work is in no row, since no recorded op launched "
				  "it; kstats counts it",
				  buffer_string(&time));

	buffer_release(&time);
	return status;
}

static int warn_of_gaps(struct mltrace *session, const struct op_totals *totals)
{
	if (!totals->rows.count)
		return calls_explain_empty(session, totals->overall.kinds_seen);
	if (grouping_warn_of_nulls(totals->grouping, &totals->rows, session) < 0)
		return -1;
	return warn_of_uncredited_work(session, &totals->overall);
}

static int answer(struct question *question, struct mltrace_table **result)
{
	const struct ops *ops = (struct ops *)question;
	struct maker maker = { .session = question->session,
			       .options = &ops->options,
			       .totals = &ops->totals,
			       .table = table_new(ops->grouping.columns, &ops->choice) };

	if (fill_table(&maker) == 0 && warn_of_gaps(maker.session, maker.totals) == 0)
		return table_finish(maker.table, columns[SELF_CPU].name, result,
				    &maker.session->error);
	mltrace_table_free(maker.table);
	return -1;
}

static int choose(struct ops *ops, struct error *error)
{
	const struct mltrace_ops_options *options = &ops->options;
	struct grouping *grouping = &ops->grouping;
	struct buffer by = { 0 };

	if (options->stack_depth > STACK_DEPTH_MAX)
		return fail_usage(error, "--stack-depth: the most is %d", STACK_DEPTH_MAX);
	buffer_add_string(&by, "name");
	if (options->by && *options->by)
		buffer_printf(&by, ",%s", options->by);
	if (options->stack_depth)
		buffer_add_string(&by, ",stack");

	const char *keys = buffer_string(&by);
	int status =
		by.failed ? fail_memory(error) : grouping_choose(grouping, tool, keys, NULL, error);

	buffer_release(&by);
	grouping->options = (struct key_options){ .stack_depth = options->stack_depth,
						  .layer_depth = options->layer_depth };
	ops->choice = grouping->choice;
	if (!status && options->total)
		grouping_drop_first(grouping);
	return status;
}

static int begin(const struct question *question, void *scan, struct trace *trace,
		 struct needs *needs)
{
	(void)scan;
	const struct op_totals *totals = &((const struct ops *)question)->totals;

	needs->ignores_steps = !grouping_uses_steps(totals->grouping);
	op_totals_add_needs(totals, trace, needs);
	return 0;
}

static int end(struct question *question, void *scan, struct trace *trace,
	       const struct store *store)
{
	(void)scan;
	(void)trace;
	return op_totals_add(&((struct ops *)question)->totals, store);
}

static int add_state(void *question, struct state_reader *reader)
{
	return op_totals_add_state(&((struct ops *)question)->totals, reader);
}

static void save(struct question *question, struct buffer *out)
{
	op_totals_save(&((struct ops *)question)->totals, out);
}

static void release(struct question *question)
{
	groups_release(&((struct ops *)question)->totals.rows);
}

static const struct question_type type = {
	.tool = "opstats",
	.begin = begin,
	.end = end,
	.add_state = add_state,
	.save = save,
	.answer = answer,
	.release = release,
};

struct question *ops_question(struct mltrace *session, const struct mltrace_ops_options *options)
{
	struct ops *ops = question_new(&type, sizeof(*ops), session);

	if (!ops ||
	    options_copy(&ops->options, sizeof(ops->options), options, &session->error) < 0 ||
	    choose(ops, &session->error) < 0) {
		free(ops);
		return NULL;
	}
	ops->totals = (struct op_totals){ .grouping = &ops->grouping,
					  .top_level = ops->options.top_level,
					  .rows = grouping_groups(&ops->grouping, op_row_type) };
	return &ops->question;
}

int mltrace_ops(struct mltrace *handle, const struct mltrace_ops_options *options,
		struct mltrace_table **table)
{
	return ask_for_table(handle, ops_question(handle, options), table);
}
