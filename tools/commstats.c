#include "cli/cli.h"

int main(int argc, char **argv)
{
	struct mltrace_collectives_options options = { .size = sizeof(options) };
	const struct cli_option own[] = {
		{ "by", "KEYS",
		  "one row for each value of these keys; by default, collective,group,ranks,bytes",
		  .commas = &options.by },
		{ "each", NULL, "a row for each call, in order of time", .flag = &options.each },
		{ "layer-depth", "N", "cut the key layer to its first N parts",
		  .count = &options.layer_depth },
		{ "short", NULL, "trim templates and arguments from the key name",
		  .flag = &options.short_names },
		{ 0 },
	};
	const struct cli_tool tool = {
		.name = "commstats",
		.purpose =
			"Show whether collectives are slow or waiting: their size, transfer time and bandwidth, and the rank that comes last. Give the traces of all ranks.",
		.groups = CLI_QUESTION | CLI_STATE,
		.options = own,
		.column = mltrace_collectives_column,
		.examples = "commstats ranks/\n"
			    "commstats --each --step 10 ranks/\n"
			    "commstats --by collective,rank ranks/\n",
	};
	struct mltrace_table *table;
	struct cli cli;

	cli_start(&cli, &tool, argc, argv);

	int result = mltrace_collectives(cli.handle, &options, &table);

	return cli_finish(&cli, cli_print(&cli, result, table));
}
