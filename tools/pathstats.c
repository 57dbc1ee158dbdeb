#include "cli/cli.h"

/* Which table is wanted. It decides the columns that the command line may name. */
static struct {
	const char *by;
	bool gains;
	bool syncs;
} wanted;

static enum mltrace_path_view wanted_view(void)
{
	if (wanted.gains)
		return MLTRACE_PATH_GAINS;
	if (wanted.syncs)
		return MLTRACE_PATH_SYNCS;
	return wanted.by ? MLTRACE_PATH_PIECES : MLTRACE_PATH_STEPS;
}

static const struct mltrace_column *wanted_column(size_t index)
{
	return mltrace_path_column(wanted_view(), index);
}

int main(int argc, char **argv)
{
	struct mltrace_path_options options = { .size = sizeof(options) };
	struct cli_list changes = { 0 };
	const struct cli_option own[] = {
		{ "by", "KEYS", "add up the time on the path by these keys, such as part,name",
		  .commas = &wanted.by },
		{ "gains", NULL,
		  "rank a standard list of changes by the step time that each would save",
		  .flag = &wanted.gains },
		{ "what-if", "CHANGE",
		  "replay the steps with a factor on durations: host=0, compute=0.5, comm=0, copy=0, input=0, name:RE=0.5; or with roof:RE, sync:RE or rank:N",
		  .list = &changes },
		{ "syncs", NULL,
		  "list the calls that block the host, with the idle time after them",
		  .flag = &wanted.syncs },
		{ "layer-depth", "N", "cut the key layer to its first N parts",
		  .count = &options.layer_depth },
		{ "short", NULL, "trim templates and arguments from kernels' names",
		  .flag = &options.short_names },
		{ "peak-tflops", "X", "as in roofstats, for an op at its roofline",
		  .real = &options.peak_tflops },
		{ "peak-gb-per-s", "X", "likewise", .real = &options.peak_gb_per_s },
		{ 0 },
	};
	const struct cli_tool tool = {
		.name = "pathstats",
		.purpose =
			"Show what bounds each step, by its critical path, and what a change would gain. Given all ranks, it replays them together.",
		.groups = CLI_QUESTION | CLI_STATE,
		.options = own,
		.column = wanted_column,
		.examples = "pathstats trace.json.gz\n"
			    "pathstats --gains ranks/\n"
			    "pathstats --by part,name --short --top 10 host.xplane.pb\n"
			    "pathstats --what-if comm=0 --what-if 'name:gemm=0.5' trace.json.gz\n",
	};
	struct mltrace_table *table;
	struct cli cli;

	cli_parse(&cli, &tool, argc, argv);
	if (wanted.gains && wanted.syncs)
		cli_exit(&cli, CLI_EXIT_USAGE, "give only one of --gains and --syncs");
	options.view = wanted_view();
	options.by = wanted.by;
	options.what_if = changes.items;
	options.what_if_count = changes.count;
	cli_open(&cli);

	int result = mltrace_path(cli.handle, &options, &table);

	return cli_finish(&cli, cli_print(&cli, result, table));
}
