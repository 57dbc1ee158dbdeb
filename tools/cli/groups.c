/* The options that several tools have. mltrace(7) describes them. */
#include <string.h>

#include "cli/state.h"

static bool has_option(const struct cli_state *state, const char *name)
{
	for (size_t i = 0; i < state->option_count; i++)
		if (!strcmp(state->options[i].name, name))
			return true;
	return false;
}

/* A tool's own option takes the place of a shared one of that name. */
static void add(struct cli *cli, const char *heading, const struct cli_option *options)
{
	struct cli_state *state = cli->state;

	for (; options && options->name; options++) {
		if (has_option(state, options->name))
			continue;
		if (state->option_count == CLI_OPTIONS_MAX)
			cli_exit(cli, CLI_EXIT_FAILED, "this tool has too many options");
		state->headings[state->option_count] = heading;
		state->options[state->option_count++] = *options;
		heading = NULL;
	}
}

static void add_selection(struct cli *cli)
{
	struct mltrace_selection *to = &cli->selection;
	const struct cli_option options[] = {
		{ "name", "RE", "only events whose name matches", .pattern = &to->name },
		{ "exclude", "RE", "no events whose name matches", .pattern = &to->exclude },
		{ "kind", "KINDS",
		  "only these of kernel, memcpy, memset, launch, op, annotation, python, step, "
		  "derived, counter, instant, flow, other",
		  .commas = &to->kind },
		{ "step", "N[-M]", "only these steps, with the device work that they launched",
		  .commas = &to->step },
		{ "step-marker", "RE", "take the spans of this name as the steps",
		  .pattern = &to->step_marker },
		{ "start", "TIME", "only events that start this far into the trace, or later",
		  .text = &to->start },
		{ "end", "TIME", "only events that start before this", .text = &to->end },
		{ "min-dur", "TIME", "only events at least this long, such as 10us or 1.5s",
		  .text = &to->min_dur },
		{ "device", "N", "only these devices", .commas = &to->device },
		{ "within", "RE",
		  "only what is inside, or was launched from, a host span or name scope of this name",
		  .pattern = &to->within },
		{ "comm", "RE", "count kernels of this name as communication too",
		  .pattern = &to->comm },
		{ 0 },
	};

	add(cli, "Selection", options);
}

static void add_table(struct cli *cli)
{
	struct mltrace_print_options *to = &cli->print;
	const struct cli_option options[] = {
		{ "format", "table|csv|tsv|json|jsonl|json-table|markdown",
		  "by default, the suffix of -o, or table", .choice = &to->format,
		  .last_wins = true },
		{ "sort", "COLUMNS", "largest first, but keys ascend; or add :asc or :desc",
		  .commas = &cli->sort },
		{ "top", "N", "only the first N rows", .count = &to->top, .last_wins = true },
		{ "columns", "COLUMNS",
		  "these columns, in this order; +COLUMNS adds to the usual ones",
		  .commas = &to->columns },
		{ "no-header", NULL, "print the rows alone", .flag = &to->no_header },
		{ "raw", NULL, "do not guard CSV and TSV cells against being run as formulas",
		  .flag = &to->raw },
		{ "width", "N", "fit the table to N characters; 0 for no limit",
		  .number = &to->width, .last_wins = true },
		{ 0 },
	};

	add(cli, "Output", options);
}

static void add_output(struct cli *cli, const char *heading)
{
	const struct cli_option options[] = {
		{ "output", "FILE", "write here; .gz, .xz, .zst or .bz2 compresses", 'o',
		  .text = &cli->output },
		{ 0 },
	};

	add(cli, heading, options);
}

static void add_state(struct cli *cli)
{
	const struct cli_option options[] = {
		{ "save-state", "FILE",
		  "also write the unrounded results, to merge as an input later",
		  .text = &cli->save_state },
		{ 0 },
	};

	add(cli, NULL, options);
}

static void add_input(struct cli *cli)
{
	const struct cli_option options[] = {
		{ "threads", "N", "by default, one per core, up to 16",
		  .number = &cli->input.threads, .last_wins = true },
		{ "strict", NULL, "check every byte, and fail on any repair or loss",
		  .flag = &cli->input.strict },
		{ "allow-partial", NULL, "use what can be read of a damaged trace, and exit with 0",
		  .flag = &cli->allow_partial },
		{ 0 },
	};

	add(cli, "Input", options);
}

static void add_information(struct cli *cli)
{
	struct cli_state *state = cli->state;
	const struct cli_option options[] = {
		{ "help", NULL, "show this help", 'h', .flag = &state->wants_help },
		{ "version", NULL, "show the version", 'V', .flag = &state->wants_version },
		{ "list-options", .flag = &state->wants_option_list },
		{ 0 },
	};

	add(cli, "Information", options);
}

void cli_gather_options(struct cli *cli)
{
	unsigned groups = cli->tool->groups;

	add(cli, "Options", cli->tool->options);
	if (groups & CLI_SELECTION)
		add_selection(cli);
	if (groups & CLI_TABLE)
		add_table(cli);
	if (groups & (CLI_TABLE | CLI_OUTPUT))
		add_output(cli, groups & CLI_TABLE ? NULL : "Output");
	if (groups & CLI_STATE)
		add_state(cli);
	if (groups & CLI_INPUT)
		add_input(cli);
	add_information(cli);
}
