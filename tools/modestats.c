#include "cli/cli.h"

static double column_sum(const struct mltrace_table *table, const char *name)
{
	size_t column = (size_t)mltrace_table_find(table, name);
	double sum = 0;

	for (size_t row = 0; row < mltrace_table_rows(table); row++)
		sum += (double)mltrace_table_integer(table, row, column);
	return sum;
}

/* Of all rows together. Multiplying first keeps a share of exactly 29% from falling below 29. */
static double static_percent(const struct mltrace_table *table)
{
	double static_ns = column_sum(table, "static_ns");

	return static_ns > 0 ? 100 * static_ns / (static_ns + column_sum(table, "dygraph_ns")) : 0;
}

int main(int argc, char **argv)
{
	struct mltrace_modes_options options = { .size = sizeof(options) };
	double least = 0;
	const struct cli_option own[] = {
		{ "by", "KEYS", "one row for each value of these keys; by default, one in all",
		  .commas = &options.by },
		{ "layer-depth", "N", "cut the key layer to its first N parts",
		  .count = &options.layer_depth },
		{ "clock", "host|device",
		  "whose time to sum; by default the device's, if there is one, but the host's for Paddle",
		  .choice = &options.clock },
		{ "min-static", "PCT", "exit with 4 if less of the time is static",
		  .real = &least },
		{ 0 },
	};
	const struct cli_tool tool = {
		.name = "modestats",
		.purpose =
			"Show how much of a model runs as a compiled graph, and what is left in eager mode.",
		.groups = CLI_QUESTION | CLI_STATE,
		.options = own,
		.column = mltrace_modes_column,
		.examples = "modestats sot-chrome-tracing/\n"
			    "modestats --by op --top 10 trace.json.gz\n"
			    "modestats --step 3-9 --min-static 90 trace.json.gz\n",
	};
	struct mltrace_table *table;
	struct cli cli;

	cli_start(&cli, &tool, argc, argv);
	if (least > 100)
		cli_exit(&cli, CLI_EXIT_USAGE, "--min-static: give a percentage from 0 to 100");

	int result = mltrace_modes(cli.handle, &options, &table);
	double percent = result == MLTRACE_OK ? static_percent(table) : 0;

	cli.threshold_crossed = result == MLTRACE_OK && percent < least;
	result = cli_print(&cli, result, table);
	if (cli.threshold_crossed)
		cli_say(&cli, "%g%% of the time is static, which is below %g%%", percent, least);
	return cli_finish(&cli, result);
}
