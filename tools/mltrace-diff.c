#include <math.h>

#include "cli/cli.h"

int main(int argc, char **argv)
{
	struct mltrace_diff_options options = { .size = sizeof(options) };
	double limit = NAN;
	const struct cli_option own[] = {
		{ "by", "KEYS", "one row for each value of these keys; by default, name",
		  .commas = &options.by },
		{ "short", NULL, "demangle names, and trim their templates and parameters",
		  .flag = &options.short_names },
		{ "per-step", NULL, "compare the mean step, for runs of different length",
		  .flag = &options.per_step },
		{ "max-regression", "PCT", "exit with 4 if the total grew by more than this",
		  .real = &limit },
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
	double change = 0;

	cli_start(&cli, &tool, argc, argv);

	int result = mltrace_diff(cli.handle, cli.second, &options, &table, &change);

	if (result == MLTRACE_OK && !isnan(limit) && isnan(change)) {
		mltrace_table_free(table);
		cli_exit(&cli, CLI_EXIT_FAILED, "B has nothing to hold against --max-regression");
	}
	result = cli_print(&cli, result, table);
	cli.threshold_crossed = change > limit;
	if (cli.threshold_crossed)
		cli_say(&cli, "the total grew by %.2f%%, more than the %g%% allowed", change,
			limit);
	return cli_finish(&cli, result);
}
