/* Gathering a report: it asks the other questions in turn, as their tools would. */
#include <mltrace.h>

#include "analysis/report/findings.h"
#include "analysis/report/timeline.h"
#include "analysis/steps/step_tables.h"
#include "analysis/steps/stragglers.h"
#include "base/options.h"
#include "base/shell.h"
#include "trace/session.h"

#define GAPS_SHOWN 20
#define STRING(number) #number
#define SPELL(number) STRING(number)
/* Longer lists of inputs, and longer selections, would bury the command. */
#define OPERANDS_MAX 240
#define FLAGS_MAX 2000

struct gatherer {
	struct mltrace *session;
	struct mltrace_report *report;
	struct mltrace_report_options options;
	struct buffer operands;
	struct names warnings; /* those worth keeping; each question has the session's to itself */
	struct names stems;    /* the same without their counts, which differ between passes */
	struct step_totals steps;
	struct timeline timeline;
};

static void spell_operands(struct buffer *out, const struct mltrace_input_options *input)
{
	bool can_be_read_again = true;

	for (size_t i = 0; i < input->path_count && out->size <= OPERANDS_MAX; i++) {
		const char *path = input->paths[i];

		can_be_read_again &= strcmp(path, "-") != 0 && !text_starts(text_of(path), "/dev/");
		buffer_add_string(out, *path == '-' ? " ./" : " ");
		shell_add_word(out, path);
	}
	if (!can_be_read_again || out->size > OPERANDS_MAX) {
		out->size = 0;
		buffer_add_string(out, input->path_count > 1 ? " TRACE..." : " TRACE");
	}
}

static void spell_command(const struct gatherer *gatherer, const char *start, struct buffer *out)
{
	const char *marker = gatherer->options.step_marker;
	struct text flags = buffer_text(&gatherer->session->selection.flags);

	buffer_add_string(out, start);

	size_t bare = out->size;

	if (marker && text_starts(text_of(start), "stepstats")) {
		buffer_add_string(out, " --step-marker ");
		shell_add_word(out, marker);
	}
	if (flags.size && !text_starts(text_of(start), "mltrace-info")) {
		buffer_add_byte(out, ' ');
		buffer_add_text(out, flags);
	}
	if (out->size > FLAGS_MAX) {
		out->size = bare;
		buffer_add_string(out, " OPTION...");
	}
	buffer_add_text(out, buffer_text(&gatherer->operands));
	out->failed |= gatherer->operands.failed;
}

/* Takes the table, which may be NULL. */
static void set_part(struct gatherer *gatherer, enum part_id id, struct mltrace_table *table,
		     bool has_data, const char *command)
{
	struct part *part = &gatherer->report->parts[id];

	if (!table || !has_data || !mltrace_table_rows(table)) {
		mltrace_table_free(table);
		return;
	}
	part->table = table;
	if (command)
		spell_command(gatherer, command, &part->command);
}

static bool has_part(const struct gatherer *gatherer, enum part_id id)
{
	return gatherer->report->parts[id].table;
}

static int ask_info(struct gatherer *gatherer)
{
	struct mltrace_table *table;

	if (mltrace_info(gatherer->session, NULL, &table) < 0)
		return -1;
	set_part(gatherer, PART_FILES, table, true, "mltrace-info");
	return 1;
}

static int add_steps(void *context, struct trace *trace)
{
	struct gatherer *gatherer = context;
	struct device_work work;
	bool failed = step_totals_load(&gatherer->steps, trace, &work) < 0 ||
		      step_totals_add(&gatherer->steps, &work) < 0 ||
		      device_timeline_add(&gatherer->timeline, &work) < 0;

	device_work_release(&work);
	return -failed;
}

static int add_step_parts(struct gatherer *gatherer)
{
	static const struct {
		enum part_id id;
		const struct step_view *view;
		const char *by;
		const char *columns;
		const char *command;
	} parts[] = {
		{ PART_OVERALL, &view_breakdown, "", "steps,kernel_count,overlap_pct", NULL },
		{ PART_STEPS, &view_breakdown, "step", "steps,length_ns",
		  "stepstats --by step --columns +steps,length_ns" },
		{ PART_DEVICES, &view_breakdown, "rank,device", NULL, "stepstats --total" },
		{ PART_IDLE_BY_HOST, &view_idle_by_host, NULL, NULL, "stepstats --idle-by-host" },
		{ PART_GAPS, &view_gaps, NULL, NULL, "stepstats --gaps " SPELL(GAPS_SHOWN) },
		{ PART_STRAGGLERS, &view_stragglers, NULL, NULL, "stepstats --stragglers" },
	};

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		struct part made = { 0 };

		if (step_view_table(parts[i].view, &gatherer->steps, parts[i].by, parts[i].columns,
				    &made.table, &gatherer->session->error) < 0)
			return -1;
		set_part(gatherer, parts[i].id, made.table,
			 parts[i].id != PART_STRAGGLERS || part_number(&made, 0, "caused_wait_ns"),
			 parts[i].command);
	}
	return 0;
}

static int ask_steps(struct gatherer *gatherer)
{
	struct mltrace *session = gatherer->session;
	struct mltrace_table *timeline;

	if (session_each_trace(session, 0, add_steps, gatherer) < 0 ||
	    add_step_parts(gatherer) < 0 ||
	    step_totals_check_marker(&gatherer->steps, session) < 0 ||
	    stragglers_warn(&gatherer->steps.collectives, session) < 0)
		return -1;
	timeline = gatherer->timeline.table;
	gatherer->timeline.table = NULL;
	if (table_finish(timeline, "rank:asc,device:asc", &timeline, &session->error) < 0)
		return -1;
	set_part(gatherer, PART_TIMELINE, timeline, true, NULL);
	return 1;
}

static int ask_kernels(struct gatherer *gatherer)
{
	struct mltrace_kernels_options options = { .size = sizeof(options), .by = "name,class" };
	struct mltrace_table *table;

	if (mltrace_kernels(gatherer->session, &options, &table) < 0)
		return -1;
	set_part(gatherer, PART_KERNELS, table, true, "kstats --by name,class");
	if (!has_part(gatherer, PART_KERNELS))
		return 0;
	options.by = "class";
	if (mltrace_kernels(gatherer->session, &options, &table) < 0)
		return -1;
	set_part(gatherer, PART_CLASSES, table, true, "kstats --by class");
	return 1;
}

static int ask_ops(struct gatherer *gatherer)
{
	struct mltrace_table *table;

	if (mltrace_ops(gatherer->session, NULL, &table) < 0)
		return -1;
	set_part(gatherer, PART_OPS, table, true, "opstats");
	return has_part(gatherer, PART_OPS);
}

static int ask_modes(struct gatherer *gatherer)
{
	struct mltrace_modes_options options = { .size = sizeof(options) };
	struct part modes = { 0 };

	if (mltrace_modes(gatherer->session, &options, &modes.table) < 0)
		return -1;

	bool has_eager = part_number(&modes, 0, "dygraph_count");
	bool has_static = part_number(&modes, 0, "static_count");

	set_part(gatherer, PART_MODES, modes.table, has_eager || has_static, "modestats");
	if (!has_eager || !has_static)
		return has_eager || has_static;
	options.by = "op";
	if (mltrace_modes(gatherer->session, &options, &modes.table) < 0)
		return -1;
	set_part(gatherer, PART_EAGER_OPS, modes.table, true, "modestats --by op");
	return 1;
}

static int ask_compiles(struct gatherer *gatherer)
{
	struct mltrace_compiles_options options = { .size = sizeof(options) };
	struct mltrace_table *table;

	if (mltrace_compiles(gatherer->session, &options, &table) < 0)
		return -1;
	set_part(gatherer, PART_COMPILE, table, true, "compilestats");
	if (!has_part(gatherer, PART_COMPILE))
		return 0;
	options.by = "frame";
	if (mltrace_compiles(gatherer->session, &options, &table) < 0)
		return -1;
	set_part(gatherer, PART_FRAMES, table, true, "compilestats --by frame");
	return 1;
}

static int ask_stacks(struct gatherer *gatherer, struct flame *flame, const char *metric,
		      const char *command)
{
	struct mltrace_stacks_options options = { .size = sizeof(options),
						  .metric = metric,
						  .short_names = true };

	if (mltrace_stacks(gatherer->session, &options, &flame->tree) < 0)
		return -1;
	if (stack_tree_total(flame->tree)) {
		spell_command(gatherer, command, &flame->command);
		return 1;
	}
	mltrace_stack_tree_free(flame->tree);
	flame->tree = NULL;
	return 0;
}

static int ask_device_stacks(struct gatherer *gatherer)
{
	return ask_stacks(gatherer, &gatherer->report->flames[0], "device",
			  "mltrace-stacks --metric device --short");
}

static int ask_host_stacks(struct gatherer *gatherer)
{
	return ask_stacks(gatherer, &gatherer->report->flames[1], "cpu",
			  "mltrace-stacks --metric cpu");
}

/* The warning less the count at its end, as in " (3 times, first at byte 120)". */
static struct text stem_of(struct text warning)
{
	const char *open =
		text_ends(warning, ")") ? memrchr(warning.data, '(', warning.size) : NULL;

	return open ? text_between(warning.data, open) : warning;
}

/* `tool` says whose warnings they are, and may be NULL. */
static int keep_warnings(struct gatherer *gatherer, const char *tool)
{
	struct mltrace *session = gatherer->session;
	struct names raised = session->warnings;
	int status = 0;

	session->warnings = gatherer->warnings;
	for (uint32_t i = 0, id; i < names_count(&raised) && status >= 0; i++) {
		struct text warning = names_text(&raised, i);

		status = names_intern(&gatherer->stems, stem_of(warning), &id, &session->error);
		if (status > 0)
			status = session_warn(session, "%s%s%s", tool ? tool : "", tool ? ": " : "",
					      warning.data);
	}
	gatherer->warnings = session->warnings;
	session->warnings = raised;
	return status;
}

/*
 * Each gives 1, 0 if it found nothing, or -1. Why it found nothing is no news in a report, which
 * just leaves the section out. The first checks the input, so the report cannot do without it.
 */
static const struct {
	const char *tool;
	int (*ask)(struct gatherer *gatherer);
} questions[] = {
	{ NULL, ask_info },
	{ "stepstats", ask_steps },
	{ "kstats", ask_kernels },
	{ "opstats", ask_ops },
	{ "modestats", ask_modes },
	{ "compilestats", ask_compiles },
	{ "mltrace-stacks", ask_device_stacks },
	{ "mltrace-stacks", ask_host_stacks },
};

static int ask(struct gatherer *gatherer, size_t index)
{
	struct mltrace *session = gatherer->session;
	const char *tool = questions[index].tool;
	int found = questions[index].ask(gatherer);

	if (found < 0 && tool && !session->input.strict &&
	    session_warn(session, "its section is left out: %s", session->error.message) == 0)
		found = 1;
	if (found && keep_warnings(gatherer, tool) < 0)
		found = -1;
	names_release(&session->warnings);
	return found < 0 ? -1 : 0;
}

static int ask_all(struct gatherer *gatherer)
{
	struct mltrace *session = gatherer->session;
	int status = 0;

	gatherer->warnings = session->warnings;
	session->warnings = (struct names){ 0 };
	session->asks_again = true;
	for (size_t i = 0; i < COUNT_OF(questions) && !status; i++)
		status = ask(gatherer, i);
	session->asks_again = false;
	session->warnings = gatherer->warnings;
	return status;
}

static int list_warnings(struct gatherer *gatherer)
{
	static const struct mltrace_column column = { "warning", MLTRACE_TEXT, 0, "", NULL, 0 };
	struct mltrace *session = gatherer->session;
	struct column_choice choice;

	if (columns_choose(&choice, &column, 1, NULL, NULL, &session->error) < 0)
		return -1;

	struct mltrace_table *table = table_new(&column, &choice);

	for (uint32_t i = 0; i < names_count(&session->warnings) && table; i++) {
		table_add_row(table);
		table_set_text(table, 0, names_text(&session->warnings, i));
	}
	if (table_finish(table, NULL, &table, &session->error) < 0)
		return -1;
	set_part(gatherer, PART_WARNINGS, table, true, NULL);
	return 0;
}

static void make_title(struct buffer *out, const struct mltrace_input_options *input)
{
	struct text rest =
		text_of(strcmp(input->paths[0], "-") ? input->paths[0] : "standard input");
	struct text last = rest;

	for (struct text part; text_split(&rest, '/', &part);)
		last = part.size ? part : last;
	buffer_add_text(out, last);
	if (input->path_count > 1)
		buffer_printf(out, " and %zu more", input->path_count - 1);
}

static int read_options(struct gatherer *gatherer, const struct mltrace_report_options *options)
{
	struct mltrace *session = gatherer->session;
	struct error *error = &session->error;

	if (options_copy(&gatherer->options, sizeof(gatherer->options), options, error) < 0)
		return -1;
	if (session->selection.kinds)
		return fail_usage(error, "--kind: each section of a report has kinds of its own");
	if (session->selection.has_steps && gatherer->options.step_marker)
		return fail_usage(
			error,
			"--step would not mean the steps of --step-marker in every section; use --start and --end");
	gatherer->steps.settings = (struct step_settings){ .short_gap = SHORT_GAP_DEFAULT,
							   .gap_count = GAPS_SHOWN,
							   .with_steps = true,
							   .with_host_waits = true,
							   .with_collectives = true };
	return pattern_compile(&gatherer->steps.settings.step_marker, gatherer->options.step_marker,
			       "--step-marker", error);
}

static int gather(struct gatherer *gatherer)
{
	struct mltrace *session = gatherer->session;
	struct mltrace_report *report = gatherer->report;

	if (!report)
		return fail_memory(&session->error);
	spell_operands(&gatherer->operands, &session->input);
	if (ask_all(gatherer) < 0 || list_warnings(gatherer) < 0)
		return -1;
	if (gatherer->options.title)
		buffer_add_string(&report->title, gatherer->options.title);
	else
		make_title(&report->title, &session->input);
	findings_make(report, session->partial, gatherer->steps.lossy_files);
	if (report_has_failed(report))
		return fail_memory(&session->error);
	if (report->finding_count)
		return 0;
	return session_warn(
		session,
		"the report is nearly empty: no kernel or host span was recorded or selected");
}

int mltrace_report(struct mltrace *handle, const struct mltrace_report_options *options,
		   struct mltrace_report **report)
{
	struct gatherer gatherer = { .session = handle,
				     .report = calloc(1, sizeof(struct mltrace_report)) };
	int status = read_options(&gatherer, options) < 0 ? -1 : gather(&gatherer);

	*report = status < 0 ? NULL : gatherer.report;
	if (status < 0)
		mltrace_report_free(gatherer.report);
	buffer_release(&gatherer.operands);
	names_release(&gatherer.stems);
	pattern_free(gatherer.steps.settings.step_marker);
	step_totals_release(&gatherer.steps);
	mltrace_table_free(gatherer.timeline.table);
	return session_result(handle, status);
}
