#include <string.h>

#include "cli/cli.h"

/* Which table is wanted. It decides the columns that the command line may name. */
static struct {
	bool at_peak;
	bool timeline;
	bool growth;
} wanted;

static enum mltrace_memory_view wanted_view(void)
{
	if (wanted.at_peak)
		return MLTRACE_MEMORY_AT_PEAK;
	if (wanted.timeline)
		return MLTRACE_MEMORY_TIMELINE;
	return wanted.growth ? MLTRACE_MEMORY_GROWTH : MLTRACE_MEMORY_POOLS;
}

static const struct mltrace_column *wanted_column(size_t index)
{
	return mltrace_memory_column(wanted_view(), index);
}

int main(int argc, char **argv)
{
	struct mltrace_memory_options options = { .size = sizeof(options) };
	const struct cli_option own[] = {
		{ "at-peak", NULL, "list what is live at each pool's peak, by owner",
		  .flag = &wanted.at_peak },
		{ "growth", NULL, "list what stays from step to step, by owner",
		  .flag = &wanted.growth },
		{ "by", "KEYS", "what an owner is, such as layer; by default, op",
		  .commas = &options.by },
		{ "layer-depth", "N", "cut the key layer to its first N parts",
		  .count = &options.layer_depth },
		{ "timeline", NULL, "list each pool's level over time", .flag = &wanted.timeline },
		{ "points", "N",
		  "thin a timeline to the highest level in each of N intervals; by default, 1000",
		  .count = &options.points },
		{ 0 },
	};
	const struct cli_tool tool = {
		.name = "memstats",
		.purpose =
			"Show how high memory goes in each pool, who holds it at the peak, and what grows from step to step.",
		.groups = CLI_QUESTION | CLI_STATE,
		.options = own,
		.column = wanted_column,
		.examples = "memstats trace.json.gz\n"
			    "memstats --at-peak --by layer --layer-depth 2 trace.json.gz\n"
			    "memstats --timeline --format csv host.xplane.pb\n",
	};
	struct mltrace_table *table;
	struct cli cli;

	cli_parse(&cli, &tool, argc, argv);
	if (wanted.at_peak + wanted.timeline + wanted.growth > 1)
		cli_exit(&cli, CLI_EXIT_USAGE,
			 "give only one of --at-peak, --timeline and --growth");
	/* Only owners have keys besides the file. */
	wanted.at_peak |=
		options.by && strcmp(options.by, "file") != 0 && !wanted.timeline && !wanted.growth;
	options.view = wanted_view();
	cli_open(&cli);

	int result = mltrace_memory(cli.handle, &options, &table);

	return cli_finish(&cli, cli_print(&cli, result, table));
}
