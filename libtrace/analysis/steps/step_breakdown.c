/* The main table of `stepstats`. */
#include "analysis/steps/step_tables.h"
#include "base/human.h"
#include "base/order.h"
#include "base/platform.h"

enum {
	FILE_NAME,
	RANK,
	DEVICE,
	STEP,
	SPAN,
	BUSY,
	IDLE,
	IDLE_SHARE,
	COMPUTE,
	COMM,
	EXPOSED_COMM,
	EXPOSED_COPY,
	IDLE_HOST,
	IDLE_WAIT,
	IDLE_SHORT,
	IDLE_UNKNOWN,
	IDLE_BEFORE,
	LOST,
	LAUNCH_DELAY,
	MAX_LAUNCH_DELAY,
	HOST_STEP,
	OTHER_STEPS,
	STEPS,
	COUNT,
	KERNELS,
	MEMCPYS,
	MEMSETS,
	OVERLAP,
	LENGTH,
	MARKER,
	COLUMN_COUNT,
};

#define TIME(name, help, title, drop_order)                                                        \
	{                                                                                          \
		name, MLTRACE_NANOSECONDS, 0, help, title, drop_order                              \
	}
#define EXTRA(name, type, help, title)                                                             \
	{                                                                                          \
		name, MLTRACE_##type, MLTRACE_COLUMN_ON_REQUEST, help, title, 0                    \
	}

static const struct mltrace_column columns[COLUMN_COUNT] = {
	[FILE_NAME] = { "file", MLTRACE_TEXT, MLTRACE_COLUMN_KEY, "the trace", NULL, 0 },
	[RANK] = RANK_COLUMN,
	[DEVICE] = DEVICE_COLUMN,
	[STEP] = { "step", MLTRACE_INTEGER, MLTRACE_COLUMN_KEY,
		   "the step that launched the work; empty outside steps", NULL, 0 },
	[SPAN] = TIME("span_ns", "from the first start to the last end of the work", NULL, 0),
	[BUSY] = TIME("busy_ns", "when any of the work ran", NULL, 7),
	[IDLE] = TIME("idle_ns", "when the device ran nothing", NULL, 0),
	[IDLE_SHARE] = { "idle_pct", MLTRACE_PERCENT, 0, "idle time's share of the span", NULL, 2 },
	[COMPUTE] = TIME("compute_ns", "when a compute kernel or a fill ran", NULL, 0),
	[COMM] = TIME("comm_ns", "when a communication kernel ran", NULL, 6),
	[EXPOSED_COMM] =
		TIME("exposed_comm_ns", "communication with no compute beside it", "exp.comm", 0),
	[EXPOSED_COPY] = TIME("exposed_copy_ns", "copies with nothing beside them", "exp.copy", 1),
	[IDLE_HOST] = TIME("idle_host_ns", "idle: the host launched late", "host late", 3),
	[IDLE_WAIT] = TIME("idle_wait_ns", "idle: queued work waited for a stream or an event",
			   "waiting", 5),
	[IDLE_SHORT] = TIME("idle_short_ns", "idle: short gaps between queued work", "short", 8),
	[IDLE_UNKNOWN] = TIME("idle_unknown_ns", "idle: the trace does not say why", "unknown", 11),
	[IDLE_BEFORE] = TIME("idle_before_ns",
			     "idle before the step's span; in a total, between steps", "before", 4),
	[LOST] = TIME("lost_ns", "where the profiler left out work; not idle", NULL, 13),
	[LAUNCH_DELAY] =
		TIME("launch_delay_ns", "from a launch call to its work; the mean", "delay", 9),
	[MAX_LAUNCH_DELAY] = TIME("max_launch_delay_ns", "the longest", "max delay", 12),
	[HOST_STEP] = TIME("host_step_ns", "the step's length on the host", "host step", 10),
	[OTHER_STEPS] = TIME("other_steps_ns", "when only other steps' work ran; not idle",
			     "other steps", 6),
	[STEPS] = EXTRA("steps", INTEGER, "how many steps the row adds up", NULL),
	[COUNT] = EXTRA("kernel_count", INTEGER, "how many kernels ran", "kernels"),
	[KERNELS] = EXTRA("kernel_ns", NANOSECONDS, "the sum of the kernels' times", NULL),
	[MEMCPYS] = EXTRA("memcpy_ns", NANOSECONDS, "the sum of the copies' times", NULL),
	[MEMSETS] = EXTRA("memset_ns", NANOSECONDS, "the sum of the fills' times", NULL),
	[OVERLAP] = EXTRA("overlap_pct", PERCENT, "the share of communication that compute hides",
			  "overlap"),
	[LENGTH] = EXTRA("length_ns", NANOSECONDS,
			 "from the end of the step before, on host and device", NULL),
	[MARKER] = { "marker", MLTRACE_TEXT, MLTRACE_COLUMN_KEY, "the text of the step's marker",
		     NULL, 0 },
};

/* The columns that are a stored time as it is. */
static const struct {
	uint8_t column;
	uint8_t time;
} stored_times[] = {
	{ BUSY, TIME_BUSY },
	{ COMPUTE, TIME_COMPUTE },
	{ COMM, TIME_COMM },
	{ IDLE_HOST, TIME_IDLE_HOST },
	{ IDLE_WAIT, TIME_IDLE_WAIT },
	{ IDLE_SHORT, TIME_IDLE_SHORT },
	{ IDLE_UNKNOWN, TIME_IDLE_UNKNOWN },
	{ IDLE_BEFORE, TIME_IDLE_BEFORE },
	{ LOST, TIME_LOST },
	{ OTHER_STEPS, TIME_OTHER_STEPS },
	{ KERNELS, TIME_KERNELS },
	{ MEMCPYS, TIME_MEMCPYS },
	{ MEMSETS, TIME_MEMSETS },
};

struct row_order {
	const struct column_choice *choice;
};

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct column_choice *choice = ((const struct row_order *)context)->choice;
	const struct step_row *a = left;
	const struct step_row *b = right;
	const int orders[] = { [FILE_NAME] = ORDER(a->file, b->file),
			       [RANK] = ORDER(a->rank, b->rank),
			       [DEVICE] = ORDER(a->device, b->device),
			       [STEP] = ORDER(a->step, b->step) };

	if (a->is_whole != b->is_whole)
		return ORDER(a->is_whole, b->is_whole);
	for (size_t key = 0; key < COUNT_OF(orders); key++)
		if (orders[key] && columns_include(choice, key))
			return orders[key];
	return columns_include(choice, MARKER) ? ORDER(a->marker, b->marker) : 0;
}

static void set_figures(struct mltrace_table *table, const struct step_figures *figures)
{
	const wide_picos *times = figures->times;
	wide_picos exposed_comm = step_figures_exposed_comm(figures);

	for (size_t i = 0; i < COUNT_OF(stored_times); i++)
		table_set_time(table, stored_times[i].column, times[stored_times[i].time]);
	table_set_time(table, SPAN, step_figures_span(figures));
	table_set_time(table, IDLE, step_figures_idle(figures));
	table_set_share(table, IDLE_SHARE, step_figures_idle(figures), step_figures_span(figures));
	table_set_time(table, EXPOSED_COMM, exposed_comm);
	table_set_time(table, EXPOSED_COPY, step_figures_exposed_copy(figures));
	table_set_integer(table, STEPS, (int64_t)figures->steps);
	table_set_integer(table, COUNT, (int64_t)figures->kernels);
	if (figures->launches) {
		table_set_time(table, LAUNCH_DELAY, times[TIME_LAUNCH_DELAY] / figures->launches);
		table_set_time(table, MAX_LAUNCH_DELAY, figures->longest_launch_delay);
	}
	if (times[TIME_MARKER])
		table_set_time(table, HOST_STEP, times[TIME_MARKER]);
	if (times[TIME_LENGTH])
		table_set_time(table, LENGTH, times[TIME_LENGTH]);
	if (times[TIME_COMM])
		table_set_share(table, OVERLAP, times[TIME_COMM] - exposed_comm, times[TIME_COMM]);
}

static void add_row(struct mltrace_table *table, const struct step_totals *totals,
		    const struct step_row *row)
{
	table_add_row(table);
	table_set_text(table, FILE_NAME, names_text(&totals->names, row->file));
	table_set_integer(table, RANK, row->rank);
	table_set_number(table, DEVICE, row->device);
	table_set_number(table, STEP, row->step);
	if (names_text(&totals->names, row->marker).size)
		table_set_text(table, MARKER, names_text(&totals->names, row->marker));
	set_figures(table, &row->figures);
}

static void add_share(struct buffer *line, const char *label, wide_picos part, wide_picos whole)
{
	if (part)
		buffer_printf(line, ", %.1f%% %s", (double)part / (double)whole * 100, label);
}

static void add_footers(struct mltrace_table *table, const struct step_totals *totals)
{
	struct step_figures all = { 0 };
	struct buffer line = { 0 };

	for (size_t i = 0; i < totals->rows.count; i++)
		if (totals->rows.items[i].is_whole)
			step_figures_merge(&all, &totals->rows.items[i].figures);

	wide_picos span = step_figures_span(&all);

	buffer_add_string(&line, "total: ");
	human_time(&line, span);
	add_share(&line, "compute", all.times[TIME_COMPUTE], span);
	add_share(&line, "exposed comm", step_figures_exposed_comm(&all), span);
	add_share(&line, "exposed copy", step_figures_exposed_copy(&all), span);
	add_share(&line, "idle", step_figures_idle(&all), span);
	add_share(&line, "lost", all.times[TIME_LOST], span);
	if (all.times[TIME_LOST])
		table_add_footer(
			table,
			TEXT("lost: the profiler left out the work there, so it is not idle time"));
	else if (totals->lossy_files)
		table_add_footer(
			table,
			TEXT("the profiler dropped device events and does not say where, so some idle time was not idle"));
	table_take_footer(table, &line);
}

static int fill(struct mltrace_table *table, const struct column_choice *choice,
		struct step_totals *totals, struct error *error)
{
	struct row_order order = { choice };
	struct step_row *rows = totals->rows.items;
	size_t count = totals->rows.count;

	(void)error;
	if (!count)
		return 0;
	sort_with(rows, count, sizeof(*rows), compare_rows, &order);
	for (size_t next = 0; next < count;) {
		struct step_row sum = rows[next++];

		while (next < count && !compare_rows(&sum, &rows[next], &order))
			step_figures_merge(&sum.figures, &rows[next++].figures);
		if (sum.is_whole !=
		    (columns_include(choice, STEP) || columns_include(choice, MARKER)))
			add_row(table, totals, &sum);
	}
	add_footers(table, totals);
	return 0;
}

const struct step_view view_breakdown = { columns, COLUMN_COUNT, "rank,device,step", "", fill };
