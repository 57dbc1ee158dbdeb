#include "cli/cli.h"

int main(int argc, char **argv)
{
	struct mltrace_roofline_options options = { .size = sizeof(options) };
	bool total = false;
	const struct cli_option own[] = {
		{ "by", "KEYS",
		  "one row for each value of these keys; by default, name,shape,dtype",
		  .commas = &options.by },
		{ "total", NULL, "add everything up in one row, with the MFU", .flag = &total },
		{ "layer-depth", "N", "cut the key layer to its first N parts",
		  .count = &options.layer_depth },
		{ "short", NULL, "trim templates and arguments from the key kernel",
		  .flag = &options.short_names },
		{ "peak-tflops", "X", "the device's peak for matrix work, in 10^12 FLOPs a second",
		  .real = &options.peak_tflops },
		{ "peak-gb-per-s", "X", "the peak of its memory, in 10^9 bytes a second",
		  .real = &options.peak_gb_per_s },
		{ 0 },
	};
	const struct cli_tool tool = {
		.name = "roofstats",
		.purpose =
			"Show how far each op is from the hardware's limit: its FLOPs, bytes and rates, which peak bounds it, and the most that tuning it could save.",
		.groups = CLI_QUESTION | CLI_STATE,
		.options = own,
		.column = mltrace_roofline_column,
		.examples =
			"roofstats --top 10 trace.json.gz\n"
			"roofstats --by name,shape,kernel --short host.xplane.pb\n"
			"roofstats --total --peak-tflops 165 --peak-gb-per-s 1008 trace.json.gz\n",
	};
	struct mltrace_table *table;
	struct cli cli;

	cli_parse(&cli, &tool, argc, argv);
	if (total && options.by)
		cli_exit(&cli, CLI_EXIT_USAGE, "give only one of --total and --by");
	options.by = total ? "" : options.by;
	options.columns = cli.columns;
	cli_open(&cli);

	int result = mltrace_roofline(cli.handle, &options, &table);

	return cli_finish(&cli, cli_print(&cli, result, table));
}
