#include "cli/cli.h"

int main(int argc, char **argv)
{
	struct mltrace_kernels_options options = { .size = sizeof(options) };
	const struct cli_option own[] = {
		{ "by", "KEYS", "one row for each value of these keys; by default, name",
		  .commas = &options.by },
		{ "layer-depth", "N", "cut the key layer to its first N parts",
		  .count = &options.layer_depth },
		{ "short", NULL, "demangle names, and trim their templates and parameters",
		  .flag = &options.short_names },
		{ 0 },
	};
	const struct cli_tool tool = {
		.name = "kstats",
		.purpose = "Show which kernels take the time in XPlane, Chrome and Paddle traces.",
		.groups = CLI_QUESTION | CLI_STATE,
		.options = own,
		.column = mltrace_kernels_column,
		.examples = "kstats --short --top 10 trace.json.gz\n"
			    "kstats --by class,rank --format csv logs/\n"
			    "kstats --kind memcpy --columns +bytes,gb_per_s host.xplane.pb\n",
	};
	struct mltrace_table *table;
	struct cli cli;

	cli_start(&cli, &tool, argc, argv);
	options.columns = cli.columns;

	int result = mltrace_kernels(cli.handle, &options, &table);

	return cli_finish(&cli, cli_print(&cli, result, table));
}
