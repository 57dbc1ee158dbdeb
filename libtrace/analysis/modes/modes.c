/* The table of `modestats`. */
#include <mltrace/modes.h>

#include "analysis/modes/mode_report.h"
#include "base/options.h"
#include "result/table.h"
#include "trace/session.h"

/* The keys come first, numbered as enum mode_key. */
enum {
	DYGRAPH_COUNT = MODE_KEY_COUNT,
	STATIC_COUNT,
	COUNT_SHARE,
	DYGRAPH_TIME,
	STATIC_TIME,
	TIME_SHARE,
	COMPILE_COUNT,
	COMPILE_TIME,
	CLOCK,
	COLUMN_COUNT,
};

#define NAMING_KEYS (1U << MODE_KEY_NAME | 1U << MODE_KEY_OP)

static const struct mltrace_column columns[COLUMN_COUNT] = {
	{ "name", MLTRACE_TEXT, MLTRACE_COLUMN_KEY, "the kernel's name", NULL, 0 },
	{ "op", MLTRACE_TEXT, MLTRACE_COLUMN_KEY, "the op that launched it", NULL, 0 },
	{ "step", MLTRACE_INTEGER, MLTRACE_COLUMN_KEY, "the step that launched it", NULL, 0 },
	{ "file", MLTRACE_TEXT, MLTRACE_COLUMN_KEY, "the trace that it is in", NULL, 0 },
	{ "dygraph_count", MLTRACE_INTEGER, 0, "kernels that ran eagerly, op by op", "dygraph #",
	  0 },
	{ "static_count", MLTRACE_INTEGER, 0, "kernels that ran in a compiled graph", "static #",
	  1 },
	{ "static_count_pct", MLTRACE_PERCENT, 0, "the static share of those two counts",
	  "of count", 4 },
	{ "dygraph_ns", MLTRACE_NANOSECONDS, 0, "the time of the eager kernels", NULL, 0 },
	{ "static_ns", MLTRACE_NANOSECONDS, 0, "the time of the static kernels", NULL, 0 },
	{ "static_ns_pct", MLTRACE_PERCENT, 0, "the static share of those two times", "of time",
	  0 },
	{ "compile_count", MLTRACE_INTEGER, 0, "kernels that the compiler ran; in neither share",
	  "compile #", 5 },
	{ "compile_ns", MLTRACE_NANOSECONDS, 0, "their time", NULL, 3 },
	{ "clock", MLTRACE_TEXT, 0, "whose time this is: host or device", NULL, 2 },
};

struct question {
	struct mode_totals totals;
	struct mode_report report;
	bool has_work;
};

const struct mltrace_column *mltrace_modes_column(size_t index)
{
	return index < COLUMN_COUNT ? &columns[index] : NULL;
}

/* The whole, a file, or a step that is a file has a row even with no kernels. */
static int add_empty_row(struct mode_totals *totals)
{
	const struct trace *trace = totals->trace;
	uint32_t row;

	if ((totals->keys & NAMING_KEYS) ||
	    (mode_totals_by(totals, MODE_KEY_STEP) &&
	     (trace->file_step == NO_NUMBER ||
	      !selection_accepts_step(&trace->session->selection, trace->file_step))))
		return 0;
	return mode_totals_row(totals, TEXT(""), TEXT(""), trace->file_step, &row);
}

static int add_trace(void *context, struct trace *trace)
{
	struct question *question = context;
	struct mode_totals *totals = &question->totals;
	bool streams = trace_is_paddle(trace) && totals->wanted_clock != MODE_CLOCK_DEVICE;

	if (mode_totals_begin(totals, trace) < 0 ||
	    (streams ? modes_add_launches(totals) : modes_add_linked(totals)) < 0)
		return -1;
	mode_report_see(&question->report, totals);
	for (size_t mode = 0; mode < MODE_COUNT; mode++)
		question->has_work |= totals->sums.count[mode] != 0;
	return add_empty_row(totals);
}

static int explain_empty(const struct question *question, struct mltrace *session)
{
	const char *reason =
		"there are no kernels, and no PyTorch or TensorFlow ops; mltrace-info shows what there is";

	if (selection_narrows(&session->selection) || session->selection.kinds)
		reason = "the selection matches no kernel; try it with fewer conditions";
	else if (question->totals.wanted_clock == MODE_CLOCK_DEVICE)
		reason = "no kernel ran on a device; try --clock host";
	else if (!question->report.is_foreign)
		reason = "there are no kernel launches, which Paddle records from version 3.0";
	else if (question->totals.wanted_clock == MODE_CLOCK_HOST)
		reason = "there are no ops or kernels on the host; try --clock device";
	return session_warn(session, "nothing to count: %s", reason);
}

static void set_keys(struct mltrace_table *table, const struct mode_totals *totals,
		     const struct mode_identity *identity)
{
	if (mode_totals_by(totals, MODE_KEY_NAME))
		table_set_text(table, MODE_KEY_NAME, names_text(&totals->texts, identity->name));
	if (mode_totals_by(totals, MODE_KEY_OP))
		table_set_text(table, MODE_KEY_OP, names_text(&totals->texts, identity->op));
	if (mode_totals_by(totals, MODE_KEY_FILE))
		table_set_text(table, MODE_KEY_FILE,
			       names_text(&totals->texts, (uint32_t)identity->file));
	if (identity->step != NO_NUMBER)
		table_set_integer(table, MODE_KEY_STEP, identity->step);
}

static void add_row(struct mltrace_table *table, const struct mode_totals *totals,
		    const struct mode_row *row)
{
	const uint64_t *count = row->sums.count;
	const wide_picos *time = row->sums.time;
	enum mode_clock clock = row->clock != MODE_CLOCK_ANY ? row->clock : totals->clock;

	table_add_row(table);
	set_keys(table, totals, &row->identity);
	table_set_integer(table, DYGRAPH_COUNT, (int64_t)count[MODE_DYGRAPH]);
	table_set_integer(table, STATIC_COUNT, (int64_t)count[MODE_STATIC]);
	table_set_share(table, COUNT_SHARE, count[MODE_STATIC],
			count[MODE_STATIC] + count[MODE_DYGRAPH]);
	table_set_time(table, DYGRAPH_TIME, time[MODE_DYGRAPH]);
	table_set_time(table, STATIC_TIME, time[MODE_STATIC]);
	table_set_share(table, TIME_SHARE, time[MODE_STATIC],
			time[MODE_STATIC] + time[MODE_DYGRAPH]);
	table_set_integer(table, COMPILE_COUNT, (int64_t)count[MODE_COMPILE]);
	table_set_time(table, COMPILE_TIME, time[MODE_COMPILE]);
	table_set_text(table, CLOCK, text_of(clock == MODE_CLOCK_DEVICE ? "device" : "host"));
}

static const char *order_of(const struct mode_totals *totals)
{
	if (totals->keys & NAMING_KEYS)
		return columns[DYGRAPH_TIME].name;
	return mode_totals_by(totals, MODE_KEY_STEP) ? columns[MODE_KEY_STEP].name : NULL;
}

static int make_table(struct mltrace *session, const struct question *question,
		      const struct column_choice *choice, struct mltrace_table **result)
{
	const struct mode_totals *totals = &question->totals;
	struct mltrace_table *table = table_new(columns, choice);
	struct buffer text = { 0 };
	int status = table ? 0 : fail_memory(&session->error);

	for (size_t i = 0; i < totals->rows.count && table; i++)
		add_row(table, totals, &totals->rows.items[i]);
	if (!status && !totals->keys)
		status = mode_report_write(&question->report, &totals->rows.items[0].sums, session,
					   &text);
	if (!status && text.size)
		table_set_report(table, buffer_text(&text));
	buffer_release(&text);
	if (!status)
		return table_finish(table, order_of(totals), result, &session->error);
	mltrace_table_free(table);
	return -1;
}

static int parse_clock(const char *given, enum mode_clock *clock, struct error *error)
{
	if (!given)
		return 0;
	if (strcmp(given, "host") != 0 && strcmp(given, "device") != 0)
		return fail_usage(error, "--clock '%s': give host or device", given);
	*clock = strcmp(given, "host") != 0 ? MODE_CLOCK_DEVICE : MODE_CLOCK_HOST;
	return 0;
}

int mltrace_modes(struct mltrace *handle, const struct mltrace_modes_options *options,
		  struct mltrace_table **table)
{
	struct error *error = &handle->error;
	struct mltrace_modes_options given;
	struct question question = { 0 };
	struct column_choice choice;

	*table = NULL;
	if (options_copy(&given, sizeof(given), options, error) < 0 ||
	    parse_clock(given.clock, &question.totals.wanted_clock, error) < 0 ||
	    columns_choose(&choice, columns, COLUMN_COUNT, given.by, NULL, error) < 0)
		return error->code;
	if (handle->selection.kinds & ~KINDS_DEVICE)
		return session_result(
			handle,
			fail_usage(error, "--kind: only kernel, memcpy and memset have a mode"));
	question.totals.keys = choice.mask & ((1U << MODE_KEY_COUNT) - 1);

	int status = session_each_trace(handle, 0, add_trace, &question);

	if (!status && !question.has_work)
		status = explain_empty(&question, handle);
	if (!status)
		status = make_table(handle, &question, &choice, table);
	mode_totals_release(&question.totals);
	return session_result(handle, status);
}
