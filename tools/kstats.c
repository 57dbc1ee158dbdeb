#include "cli/cli.h"

int main(int argc, char **argv)
{
	struct mltrace_kernels_options options = { .size = sizeof(options) };
	const struct cli_option own[] = {
		{ "by", "KEYS", "one row for each combination of these; by default, name",
		  .commas = &options.by },
		{ "short", NULL, "trim templates and parameters from names before grouping",
		  .flag = &options.short_names },
		{ 0 },
	};
	const struct cli_tool tool = {
		.name = "kstats",
		.purpose = "Show which kernels take the time, largest total first. "
			   "With --kind, it does the same for copies, ops or any other events.",
		.groups = CLI_QUESTION | CLI_STATE,
		.options = own,
		.column = mltrace_kernels_column,
		.examples = "kstats --top 10 trace.json.gz\n"
			    "kstats --by rank,class logs/\n"
			    "kstats --kind memcpy --columns +bytes,gb_per_s host.xplane.pb\n",
	};
	struct mltrace_table *table = NULL;
	struct cli cli;

	cli_start(&cli, &tool, argc, argv);
	options.columns = cli.columns;

	int result = mltrace_kernels(cli.handle, &options, &table);

	return cli_finish(&cli, cli_print(&cli, result, table));
}
