/* The table of `modestats`. */
#include <mltrace/modes.h>
#include <stdlib.h>

#include "analysis/ask.h"
#include "analysis/modes/mode_report.h"
#include "base/options.h"
#include "result/saved_groups.h"
#include "result/table.h"
#include "trace/session.h"

enum {
	NAME,
	OP,
	STEP,
	FILE_NAME,
	DYGRAPH_COUNT,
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

static const struct tool_columns tool = { columns, COLUMN_COUNT, ROWS_OF_WORK, NULL };

struct modes {
	struct question question;
	struct grouping grouping;
	enum mode_clock wanted_clock;
	enum mode_clock last_clock; /* for rows with no work */
	struct groups rows;
	struct mode_report report;
};

const struct mltrace_column *mltrace_modes_column(size_t index)
{
	return tool_column(tool, index);
}

/* The whole, a file, or a step that is a file has a row even with no kernels. */
static int add_empty_row(struct mode_scan *scan)
{
	const struct trace *trace = scan->keying.trace;
	const struct grouping *grouping = scan->keying.grouping;
	int64_t key[GROUP_KEYS_MAX] = { 0 };
	uint32_t row;

	for (size_t i = 0; i < grouping->count; i++) {
		if (grouping->choice.index[i] == STEP && trace->file_step != NO_NUMBER &&
		    selection_accepts_step(&trace->session->selection, trace->file_step))
			key[i] = trace->file_step;
		else if (grouping->choice.index[i] != FILE_NAME)
			return 0;
	}
	return groups_row(&scan->rows, key, &row, trace->error);
}

static int begin(const struct question *question, void *memory, struct trace *trace,
		 struct needs *needs)
{
	const struct modes *modes = (const struct modes *)question;
	struct mode_scan *scan = memory;

	scan->wanted_clock = modes->wanted_clock;
	scan->clock = MODE_CLOCK_HOST;
	scan->rows = grouping_groups(&modes->grouping, mode_row_type);
	needs->selects = needs->warns_of_no_launch = true;
	scan->counts_launches = trace_is_paddle(trace) && modes->wanted_clock != MODE_CLOCK_DEVICE;
	needs->links = !scan->counts_launches;
	if (!needs->links)
		needs->kinds = needs->watched_kinds = KIND_BIT(KIND_KERNEL) | KIND_BIT(KIND_LAUNCH);
	grouping_add_needs(&modes->grouping, trace, KINDS_DEVICE | KINDS_HOST, needs);
	return keying_init(&scan->keying, &modes->grouping, trace, NULL);
}

static int check_clocks(const struct modes *modes, struct error *error)
{
	for (size_t i = 0; i < modes->rows.count; i++) {
		uint64_t clocks =
			((const struct mode_row *)groups_figures(&modes->rows, i))->clocks;

		if (clocks & (clocks - 1))
			return fail(
				error,
				"its time is on another clock than that of an earlier trace or rank; choose one with --clock, or keep them apart with --by file");
	}
	return 0;
}

static int add_store(struct mode_scan *scan, const struct store *store)
{
	struct rows rows = store_rows(store, 0, store->spans.count);

	if (keying_init(&scan->keying, scan->keying.grouping, store->trace, store) < 0)
		return -1;
	return scan->counts_launches ? modes_add_launches(scan, &rows)
				     : modes_add_linked(scan, store);
}

static int end(struct question *question, void *memory, struct trace *trace,
	       const struct store *store)
{
	struct modes *modes = (struct modes *)question;
	struct mode_scan *scan = memory;

	if ((store && add_store(scan, store) < 0) || add_empty_row(scan) < 0 ||
	    keying_fold(&scan->keying, &scan->rows, &modes->rows) < 0)
		return -1;
	mode_report_see(&modes->report, scan);
	modes->last_clock = scan->clock;
	return check_clocks(modes, trace->error);
}

static void release_scan(void *memory)
{
	struct mode_scan *scan = memory;

	keying_release(&scan->keying);
	groups_release(&scan->rows);
}

static void save(struct question *question, struct buffer *out)
{
	const struct modes *modes = (struct modes *)question;

	grouping_save(&modes->grouping, out);
	state_put_number(out, modes->wanted_clock);
	state_put_number(out, modes->last_clock);
	mode_report_save(&modes->report, out);
	groups_save(&modes->rows, out);
}

static int add_state(void *question, struct state_reader *reader)
{
	struct modes *modes = question;

	if (grouping_check_saved(&modes->grouping, key_options_take(reader), reader) < 0)
		return -1;
	if (state_take_number(reader, MODE_CLOCK_DEVICE) != modes->wanted_clock)
		return state_refuse(reader, "with another --clock");
	modes->last_clock = (enum mode_clock)state_take_number(reader, MODE_CLOCK_DEVICE);
	mode_report_add_state(&modes->report, reader);
	return groups_load(&modes->rows, reader, NULL) < 0
		       ? -1
		       : check_clocks(modes, reader->trace->error);
}

static int explain_empty(const struct modes *modes, struct mltrace *session)
{
	const char *reason =
		"there are no kernels, and no PyTorch or TensorFlow ops; mltrace-info shows what there is";

	if (selection_narrows(&session->selection) || session->selection.kinds)
		reason = "the selection matches no kernel; try it with fewer conditions";
	else if (modes->wanted_clock == MODE_CLOCK_DEVICE)
		reason = "no kernel ran on a device; try --clock host";
	else if (!modes->report.is_foreign)
		reason = "there are no kernel launches, which Paddle records from version 3.0";
	else if (modes->wanted_clock == MODE_CLOCK_HOST)
		reason = "there are no ops or kernels on the host; try --clock device";
	return session_warn(session, "nothing to count: %s", reason);
}

static void add_row(struct mltrace_table *table, const struct modes *modes, size_t index)
{
	const struct mode_row *row = groups_figures(&modes->rows, index);
	const uint64_t *count = row->sums.count;
	const wide_picos *time = row->sums.time;
	uint64_t clocks = row->clocks ? row->clocks : 1U << modes->last_clock;

	table_add_row(table);
	grouping_set_cells(&modes->grouping, &modes->rows, index, table);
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
	table_set_text(table, CLOCK, text_of(clocks & 1U << MODE_CLOCK_DEVICE ? "device" : "host"));
}

static const char *order_of(const struct column_choice *choice)
{
	size_t places = columns_include(choice, STEP) + columns_include(choice, FILE_NAME);

	if (choice->key_count > places)
		return columns[DYGRAPH_TIME].name;
	return columns_include(choice, STEP) ? columns[STEP].name : NULL;
}

static int answer(struct question *question, struct mltrace_table **result)
{
	const struct modes *modes = (struct modes *)question;
	struct mltrace *session = question->session;
	struct mltrace_table *table = table_new(modes->grouping.columns, &modes->grouping.choice);
	struct buffer text = { 0 };
	struct mode_row all = { 0 };
	int status = table ? 0 : fail_memory(&session->error);

	for (size_t i = 0; i < modes->rows.count && table; i++) {
		figures_merge(&mode_row_type, &all, groups_figures(&modes->rows, i));
		add_row(table, modes, i);
	}
	if (!status)
		status = all.clocks
				 ? grouping_warn_of_nulls(&modes->grouping, &modes->rows, session)
				 : explain_empty(modes, session);
	if (!status && !modes->grouping.count)
		status = mode_report_write(&modes->report, &all.sums, session, &text);
	if (!status && text.size)
		table_set_report(table, buffer_text(&text));
	buffer_release(&text);
	if (!status)
		return table_finish(table, order_of(&modes->grouping.choice), result,
				    &session->error);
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

static void release(struct question *question)
{
	groups_release(&((struct modes *)question)->rows);
}

static const struct question_type type = {
	.tool = "modestats",
	.scan_size = sizeof(struct mode_scan),
	.begin = begin,
	.add_rows = modes_add_launches,
	.end = end,
	.release_scan = release_scan,
	.add_state = add_state,
	.save = save,
	.answer = answer,
	.release = release,
};

struct question *modes_question(struct mltrace *session,
				const struct mltrace_modes_options *options)
{
	struct modes *modes = question_new(&type, sizeof(*modes), session);
	struct error *error = &session->error;
	struct mltrace_modes_options given;

	if (!modes || options_copy(&given, sizeof(given), options, error) < 0 ||
	    parse_clock(given.clock, &modes->wanted_clock, error) < 0 ||
	    grouping_choose(&modes->grouping, tool, given.by, NULL, error) < 0 ||
	    ((session->selection.kinds & ~KINDS_DEVICE) &&
	     fail_usage(error, "--kind: only kernel, memcpy and memset have a mode"))) {
		free(modes);
		return NULL;
	}
	modes->grouping.options.layer_depth = given.layer_depth;
	modes->rows = grouping_groups(&modes->grouping, mode_row_type);
	return &modes->question;
}

int mltrace_modes(struct mltrace *handle, const struct mltrace_modes_options *options,
		  struct mltrace_table **table)
{
	return ask_for_table(handle, modes_question(handle, options), table);
}
