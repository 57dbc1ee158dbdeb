#include <math.h>

#include "cli/cli.h"

int main(int argc, char **argv)
{
	struct mltrace_diff_options options = { .size = sizeof(options) };
	struct mltrace_diff_gate gate = { .max_pct = NAN };
	const struct cli_option own[] = {
		{ "by", "KEYS", "one row for each value of these keys; by default, name",
		  .commas = &options.by },
		{ "layer-depth", "N", "cut the key layer to its first N parts",
		  .count = &options.layer_depth },
		{ "short", NULL, "demangle names, and trim their templates and parameters",
		  .flag = &options.short_names },
		{ "per-step", NULL, "compare the mean step, for runs of different length",
		  .flag = &options.per_step },
		{ "max-regression", "PCT",
		  "exit with 4 if kernel time, or per step the step's length, grew by more than this",
		  .real = &gate.max_pct },
		{ "gate", "LIST", "hold these against that limit instead: kernel, step, idle, comm",
		  .commas = &gate.measures },
		{ 0 },
	};
	const struct cli_tool tool = {
		.name = "mltrace-diff",
		.operands = "A B",
		.purpose =
			"Show how kernel time changed from run A to run B, largest change first. "
			"Each is a trace, a directory or an archive. If neither has kernels, the ops' self time is compared.",
		.groups = CLI_QUESTION | CLI_PAIR,
		.options = own,
		.column = mltrace_diff_column,
		.examples = "mltrace-diff --short before.json.gz after.json.gz\n"
			    "mltrace-diff --by class --per-step h100/ mi300/\n"
			    "mltrace-diff --per-step --max-regression 3 main.json branch.json\n",
	};
	struct mltrace_table *table;
	struct cli cli;

	cli_parse(&cli, &tool, argc, argv);
	if (!isnan(gate.max_pct))
		options.gate = &gate;
	else if (gate.measures)
		cli_exit(&cli, CLI_EXIT_USAGE, "--gate needs --max-regression");
	cli_open(&cli);

	int result = mltrace_diff(cli.handle, cli.second, &options, &table, NULL);

	cli.threshold_crossed = result == MLTRACE_OK && *gate.reason;
	result = cli_print(&cli, result, table);
	if (cli.threshold_crossed)
		cli_say(&cli, "%s", gate.reason);
	return cli_finish(&cli, result);
}
