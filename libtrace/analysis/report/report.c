/* Gathering a report: it asks the other tools' questions, all in one pass. */
#include <mltrace.h>

#include "analysis/ask.h"
#include "analysis/report/advice.h"
#include "analysis/report/findings.h"
#include "analysis/report/timeline.h"
#include "analysis/report/wording.h"
#include "analysis/steps/step_tables.h"
#include "analysis/steps/stragglers.h"
#include "base/options.h"
#include "base/shell.h"
#include "trace/session.h"

#define GAPS_SHOWN 20
#define LEVELS_SHOWN 200
#define STRING(number) #number
#define SPELL(number) STRING(number)
/* Longer lists of inputs, and longer selections, would bury the command. */
#define OPERANDS_MAX 240
#define FLAGS_MAX 2000

struct gatherer {
	struct question question; /* its own, of steps */
	struct mltrace *session;
	struct mltrace_report *report;
	struct mltrace_report_options options;
	struct marker_loan loan;
	struct buffer operands;
	struct step_totals steps;
	struct timeline timeline;
	bool leader_failed;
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

static bool heeds_steps(struct text command)
{
	static const char *const tools[] = { "stepstats", "pathstats", "roofstats", "commstats",
					     "memstats" };

	for (size_t i = 0; i < COUNT_OF(tools); i++)
		if (text_starts(command, tools[i]))
			return true;
	return false;
}

static void spell_command(const struct gatherer *gatherer, const char *start, struct buffer *out)
{
	struct step_marker *marker = &gatherer->session->selection.marker;
	bool selects = !text_starts(text_of(start), "mltrace-info");
	struct text flags = buffer_text(&gatherer->session->selection.flags);

	buffer_add_string(out, start);

	size_t bare = out->size;

	if (marker->pattern &&
	    (heeds_steps(text_of(start)) || (selects && gatherer->session->selection.has_steps))) {
		buffer_add_string(out, " --step-marker ");
		shell_add_word(out, buffer_string(&marker->source));
	}
	if (flags.size && selects) {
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

static int begin_steps(const struct question *question, void *scan, struct trace *trace,
		       struct needs *needs)
{
	(void)scan;
	(void)trace;
	step_totals_add_needs(&((const struct gatherer *)question)->steps, needs);
	return 0;
}

static int end_steps(struct question *question, void *scan, struct trace *trace,
		     const struct store *store)
{
	struct gatherer *gatherer = (struct gatherer *)question;
	struct device_work work;
	bool failed = step_totals_list_work(&gatherer->steps, store, &work) < 0 ||
		      step_totals_add(&gatherer->steps, &work) < 0 ||
		      device_timeline_add(&gatherer->timeline, &work) < 0;

	(void)scan;
	(void)trace;
	device_work_release(&work);
	return -failed;
}

/* The sections, in the order in which they are answered. */
enum section {
	FILES,
	STEPS,
	KERNELS,
	CLASSES,
	OPS,
	MODES,
	EAGER_OPS,
	COMPILE,
	FRAMES,
	GAINS,
	PATH,
	PIECES,
	SYNCS,
	ROOF,
	COMMS,
	POOLS,
	LEVELS,
	OWNERS,
	LAYER_OWNERS,
	LAYERS,
	HOST_LAYERS,
	DEVICE_STACKS,
	HOST_STACKS,
	SECTIONS,
};

static const struct {
	enum part_id part;
	const char *command;
	bool is_quiet; /* it only splits another in a new way, or the page has its caveats */
} sections[SECTIONS] = {
	[FILES] = { PART_FILES, "mltrace-info" },
	[KERNELS] = { PART_KERNELS, "kstats --by name,class" },
	[CLASSES] = { PART_CLASSES, "kstats --by class", true },
	[OPS] = { PART_OPS, "opstats" },
	[MODES] = { PART_MODES, "modestats" },
	[EAGER_OPS] = { PART_EAGER_OPS, "modestats --by op", true },
	[COMPILE] = { PART_COMPILE, "compilestats" },
	[FRAMES] = { PART_FRAMES, "compilestats --by frame", true },
	[GAINS] = { PART_GAINS, "pathstats --gains", true },
	[PATH] = { PART_PATH, "pathstats", true },
	[PIECES] = { PART_PIECES, "pathstats --by part,name", true },
	[SYNCS] = { PART_SYNCS, "pathstats --syncs", true },
	[ROOF] = { PART_ROOF, "roofstats", true },
	[COMMS] = { PART_COMMS, "commstats", true },
	[POOLS] = { PART_POOLS, "memstats" },
	[LEVELS] = { PART_LEVELS, "memstats --timeline --points " SPELL(LEVELS_SHOWN), true },
	[OWNERS] = { PART_OWNERS, "memstats --at-peak", true },
	[LAYER_OWNERS] = { PART_LAYER_OWNERS, "memstats --at-peak --by layer", true },
	[LAYERS] = { PART_LAYERS, "kstats --by layer,pass", true },
	[HOST_LAYERS] = { PART_HOST_LAYERS, "opstats --total --by layer,pass", true },
	[DEVICE_STACKS] = { .command = "mltrace-stacks --metric device --short" },
	[HOST_STACKS] = { .command = "mltrace-stacks --metric cpu" },
};

#define OPTIONS(tool, ...)                                                                         \
	&(struct mltrace_##tool##_options)                                                         \
	{                                                                                          \
		.size = sizeof(struct mltrace_##tool##_options), __VA_ARGS__                       \
	}

/* A selection can leave a section with no meaning. */
static bool applies(const struct selection *selection, enum section section)
{
	if (section >= GAINS && section <= SYNCS)
		return !selection_splits_steps(selection);
	return section < POOLS || section > LAYER_OWNERS ||
	       !(selection->min_duration || selection->name || selection->exclude);
}

static void make_advising_questions(struct mltrace *session, struct question **questions)
{
	if (applies(&session->selection, GAINS)) {
		questions[GAINS] =
			path_question(session, OPTIONS(path, .view = MLTRACE_PATH_GAINS));
		questions[PATH] = path_question(session, NULL);
		questions[PIECES] =
			path_question(session, OPTIONS(path, .view = MLTRACE_PATH_PIECES));
		questions[SYNCS] =
			path_question(session, OPTIONS(path, .view = MLTRACE_PATH_SYNCS));
	}
	for (enum section section = PATH; section <= SYNCS; section++)
		if (questions[section] && questions[section - 1])
			path_question_follow(questions[section], questions[section - 1]);
	if (applies(&session->selection, POOLS)) {
		questions[POOLS] = memory_question(session, NULL);
		questions[LEVELS] =
			memory_question(session, OPTIONS(memory, .view = MLTRACE_MEMORY_TIMELINE,
							 .points = LEVELS_SHOWN));
		questions[OWNERS] =
			memory_question(session, OPTIONS(memory, .view = MLTRACE_MEMORY_AT_PEAK));
		questions[LAYER_OWNERS] = memory_question(
			session, OPTIONS(memory, .view = MLTRACE_MEMORY_AT_PEAK, .by = "layer"));
	}
	for (enum section section = LEVELS; section <= LAYER_OWNERS; section++)
		if (questions[section] && questions[section - 1])
			memory_question_follow(questions[section], questions[section - 1]);
	questions[ROOF] = roofline_question(
		session,
		OPTIONS(roofline,
			.columns = "floor_ns,flops_per_byte,peak_tflop_per_s,peak_gb_per_s"));
	questions[COMMS] = collectives_question(session, NULL);
	questions[LAYERS] = kernels_question(session, OPTIONS(kernels, .by = "layer,pass"));
	questions[HOST_LAYERS] =
		ops_question(session, OPTIONS(ops, .by = "layer,pass", .total = true));
	if (questions[HOST_LAYERS])
		questions[HOST_LAYERS]->unless_kinds = KIND_BIT(KIND_KERNEL);
}

static int make_questions(struct gatherer *gatherer, struct question **questions)
{
	static const struct question_type steps = { .tool = "stepstats",
						    .begin = begin_steps,
						    .end = end_steps };
	struct mltrace *session = gatherer->session;

	gatherer->question = (struct question){ .type = &steps, .session = session };
	questions[FILES] = info_question(session, NULL);
	questions[STEPS] = &gatherer->question;
	questions[KERNELS] = kernels_question(session, OPTIONS(kernels, .by = "name,class"));
	questions[CLASSES] = kernels_question(session, OPTIONS(kernels, .by = "class"));
	questions[OPS] = ops_question(session, NULL);
	questions[MODES] = modes_question(session, NULL);
	questions[EAGER_OPS] = modes_question(session, OPTIONS(modes, .by = "op"));
	questions[COMPILE] = compiles_question(session, NULL);
	questions[FRAMES] = compiles_question(session, OPTIONS(compiles, .by = "frame"));
	questions[DEVICE_STACKS] =
		stacks_question(session, OPTIONS(stacks, .metric = "device", .short_names = true));
	questions[HOST_STACKS] =
		stacks_question(session, OPTIONS(stacks, .metric = "cpu", .short_names = true));
	make_advising_questions(session, questions);
	for (enum section section = 0; section < SECTIONS; section++) {
		if (!applies(&session->selection, section))
			continue;
		if (!questions[section])
			return -1;
		/* The first checks the input, so the report cannot do without it. */
		questions[section]->may_fail = section != FILES && !session->input.strict;
	}
	return 0;
}

/* These three give 1, 0 if the section has nothing to show, or -1. */
static int answer_steps(struct gatherer *gatherer)
{
	struct mltrace *session = gatherer->session;
	struct mltrace_table *timeline = gatherer->timeline.table;

	if (add_step_parts(gatherer) < 0 ||
	    stragglers_warn(&gatherer->steps.collectives, session) < 0)
		return -1;
	gatherer->timeline.table = NULL;
	if (table_finish(timeline, "rank:asc,device:asc", &timeline, &session->error) < 0)
		return -1;
	set_part(gatherer, PART_TIMELINE, timeline, true, NULL);
	return 1;
}

static int answer_stacks(struct gatherer *gatherer, struct question *question, enum section section)
{
	struct flame *flame = &gatherer->report->flames[section - DEVICE_STACKS];

	if (stacks_take_tree(question, &flame->tree) < 0)
		return -1;
	if (stack_tree_total(flame->tree)) {
		spell_command(gatherer, sections[section].command, &flame->command);
		return 1;
	}
	mltrace_stack_tree_free(flame->tree);
	flame->tree = NULL;
	return 0;
}

static int answer_table(struct gatherer *gatherer, struct question *question, enum section section)
{
	struct part made = { 0 };

	if (question->type->answer(question, &made.table) < 0)
		return -1;

	const struct part *modes = section == MODES ? &made : &gatherer->report->parts[PART_MODES];
	int mode_count =
		!!part_number(modes, 0, "dygraph_count") + !!part_number(modes, 0, "static_count");

	set_part(gatherer, sections[section].part, made.table,
		 section == MODES ? mode_count > 0 : section != EAGER_OPS || mode_count > 1,
		 sections[section].command);
	return has_part(gatherer, sections[section].part);
}

/* Why a section has nothing to show is no news in a report, so then its warnings are dropped. */
static int answer(struct gatherer *gatherer, struct question *question, enum section section)
{
	struct mltrace *session = gatherer->session;
	struct names kept = session->warnings;
	int found = -1;

	session->warnings = (struct names){ 0 };
	/* Those that follow another share its fate. */
	if (question->follows && gatherer->leader_failed)
		found = 0;
	else if (question->failure.code)
		error_copy(&session->error, &question->failure);
	else if (section == STEPS)
		found = answer_steps(gatherer);
	else
		found = (section >= DEVICE_STACKS ? answer_stacks
						  : answer_table)(gatherer, question, section);
	if (!question->follows)
		gatherer->leader_failed = question->failure.code;
	if (found < 0 && question->may_fail &&
	    session_warn(session, "its section is left out: %s", session->error.message) == 0)
		found = 1;

	struct names raised = session->warnings;

	session->warnings = kept;
	for (uint32_t i = 0; i < names_count(&raised) && found > 0 &&
			     (!sections[section].is_quiet || question->failure.code);
	     i++)
		if (session_warn(session, "%s: %s", question->type->tool,
				 names_text(&raised, i).data) < 0)
			found = -1;
	names_release(&raised);
	return found < 0 ? -1 : 0;
}

static int ask_all(struct gatherer *gatherer)
{
	struct question *questions[SECTIONS] = { 0 };
	struct question *asked[SECTIONS];
	size_t count = 0;
	int status = make_questions(gatherer, questions);

	for (enum section section = 0; section < SECTIONS; section++)
		if (questions[section])
			asked[count++] = questions[section];
	if (!status)
		status = ask(gatherer->session, asked, count, 0);
	for (enum section section = 0; section < SECTIONS; section++) {
		if (!status && questions[section])
			status = answer(gatherer, questions[section], section);
		if (section != STEPS)
			question_free(questions[section]);
	}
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
	gatherer->steps.settings = (struct step_settings){ .short_gap = SHORT_GAP_DEFAULT,
							   .gap_count = GAPS_SHOWN,
							   .with_steps = true,
							   .with_host_waits = true,
							   .with_collectives = true };
	return selection_lend_marker(&session->selection, &gatherer->loan,
				     gatherer->options.step_marker, error);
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
	advice_make(report);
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
	selection_end_loan(&handle->selection, &gatherer.loan);
	step_totals_release(&gatherer.steps);
	mltrace_table_free(gatherer.timeline.table);
	return session_result(handle, status);
}
