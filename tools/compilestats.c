#include "cli/cli.h"

int main(int argc, char **argv)
{
	struct mltrace_compiles_options options = { .size = sizeof(options) };
	const struct cli_option own[] = {
		{ "by", "KEYS", "one row per phase (the default), frame, rank, or several of them",
		  .commas = &options.by },
		{ "frame", "RE", "only frames whose id, such as 0/1, begins with a match",
		  .pattern = &options.frame },
		{ 0 },
	};
	const struct cli_tool tool = {
		.name = "compilestats",
		.purpose = "Show where torch.compile and XLA spend their time, from a profiler's "
			   "trace or a TORCH_TRACE log.",
		.groups = CLI_QUESTION,
		.options = own,
		.column = mltrace_compiles_column,
		.examples = "compilestats trace.json.gz\n"
			    "compilestats --by frame --frame 0/ logs/\n",
	};
	struct mltrace_table *table;
	struct cli cli;

	cli_start(&cli, &tool, argc, argv);

	int result = mltrace_compiles(cli.handle, &options, &table);

	return cli_finish(&cli, cli_print(&cli, result, table));
}
