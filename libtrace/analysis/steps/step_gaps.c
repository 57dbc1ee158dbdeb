/* The tables of `stepstats --gaps` and `--idle-by-host`. */
#include "analysis/steps/step_tables.h"
#include "base/human.h"

enum {
	RANK,
	DEVICE,
	STEP,
	START,
	DURATION,
	CAUSE,
	HOST,
	HOST_TIME,
	PREVIOUS,
	NEXT,
	GAP_COLUMNS,
};

static const struct mltrace_column gap_columns[GAP_COLUMNS] = {
	[RANK] = RANK_COLUMN,
	[DEVICE] = DEVICE_COLUMN,
	[STEP] = { "step", MLTRACE_INTEGER, 0, "that of the work that ends the gap", NULL, 0 },
	[START] = { "start_ns", MLTRACE_NANOSECONDS, 0, "from the file's earliest event", NULL, 1 },
	[DURATION] = { "duration_ns", MLTRACE_NANOSECONDS, 0, "the gap's length", NULL, 0 },
	[CAUSE] = { "cause", MLTRACE_TEXT, 0, "host, wait, short, unknown or lost", NULL, 0 },
	[HOST] = { "host", MLTRACE_TEXT, 0, "what the host did for most of it", NULL, 0 },
	[HOST_TIME] = { "host_ns", MLTRACE_NANOSECONDS, 0, "for how long", "in it", 2 },
	[PREVIOUS] = { "previous", MLTRACE_TEXT, 0, "the work before the gap", NULL, 4 },
	[NEXT] = { "next", MLTRACE_TEXT, 0, "the work after it", NULL, 3 },
};

static int fill_gaps(struct mltrace_table *table, const struct column_choice *choice,
		     struct step_totals *totals, struct error *error)
{
	static const char *const causes[GAP_CAUSES] = { "host", "wait", "short", "unknown",
							"lost" };

	(void)choice;
	(void)error;
	step_totals_trim_gaps(totals);
	for (size_t i = 0; i < totals->gaps.count; i++) {
		const struct gap *gap = &totals->gaps.items[i];

		table_add_row(table);
		table_set_integer(table, RANK, gap->rank);
		table_set_number(table, DEVICE, gap->device);
		table_set_number(table, STEP, gap->step);
		table_set_time(table, START, gap->start);
		table_set_time(table, DURATION, gap->duration);
		table_set_text(table, CAUSE, text_of(causes[gap->cause]));
		table_set_text(table, HOST, names_text(&totals->names, gap->host));
		table_set_time(table, HOST_TIME, gap->host_time);
		table_set_text(table, PREVIOUS, names_text(&totals->names, gap->previous));
		table_set_text(table, NEXT, names_text(&totals->names, gap->next));
	}
	return 0;
}

const struct step_view view_gaps = { gap_columns, GAP_COLUMNS, "rank,device", NULL, fill_gaps };

enum {
	WAIT_HOST,
	WAIT_TIME,
	WAIT_SHARE,
	WAIT_GAPS,
	WAIT_COLUMNS,
};

static const struct mltrace_column wait_columns[WAIT_COLUMNS] = {
	[WAIT_HOST] = { "host", MLTRACE_TEXT, MLTRACE_COLUMN_KEY, "what the host did", NULL, 0 },
	[WAIT_TIME] = { "idle_ns", MLTRACE_NANOSECONDS, 0, "for how long devices waited meanwhile",
			NULL, 0 },
	[WAIT_SHARE] = { "pct", MLTRACE_PERCENT, 0, "its share of all rows' time", NULL, 0 },
	[WAIT_GAPS] = { "gaps", MLTRACE_INTEGER, 0, "in how many gaps", NULL, 0 },
};

static int fill_waits(struct mltrace_table *table, const struct column_choice *choice,
		      struct step_totals *totals, struct error *error)
{
	const struct host_wait *waits = totals->host_waits.items;
	struct buffer line = { 0 };
	wide_picos all = 0;

	(void)choice;
	(void)error;
	for (size_t name = 0; name < totals->host_waits.count; name++)
		all += waits[name].time;
	for (uint32_t name = 0; name < totals->host_waits.count; name++) {
		if (!waits[name].gaps)
			continue;
		table_add_row(table);
		table_set_text(table, WAIT_HOST, names_text(&totals->names, name));
		table_set_time(table, WAIT_TIME, waits[name].time);
		table_set_share(table, WAIT_SHARE, waits[name].time, all);
		table_set_integer(table, WAIT_GAPS, (int64_t)waits[name].gaps);
	}
	buffer_add_string(&line, "total: devices waited ");
	human_time(&line, all);
	buffer_add_string(&line, " for the host");
	table_take_footer(table, &line);
	return 0;
}

const struct step_view view_idle_by_host = { wait_columns, WAIT_COLUMNS, "host", "idle_ns",
					     fill_waits };
