#include "cli/cli.h"

/* Which table is wanted. It decides the columns that the command line may name. */
static struct {
	bool total;
	size_t gaps;
	bool idle_by_host;
	bool stragglers;
} wanted = { .gaps = SIZE_MAX };

static enum mltrace_steps_view wanted_view(void)
{
	if (wanted.gaps != SIZE_MAX)
		return MLTRACE_STEPS_GAPS;
	if (wanted.idle_by_host)
		return MLTRACE_STEPS_IDLE_BY_HOST;
	return wanted.stragglers ? MLTRACE_STEPS_STRAGGLERS : MLTRACE_STEPS_BREAKDOWN;
}

static const struct mltrace_column *wanted_column(size_t index)
{
	return mltrace_steps_column(wanted_view(), index);
}

static void choose_view(struct cli *cli, struct mltrace_steps_options *options)
{
	bool gaps = wanted.gaps != SIZE_MAX;

	if (wanted.total + !!options->by + gaps + wanted.idle_by_host + wanted.stragglers > 1)
		cli_exit(cli, CLI_EXIT_USAGE,
			 "give only one of --total, --by, --gaps, --idle-by-host and --stragglers");
	if (!wanted.gaps)
		cli_exit(cli, CLI_EXIT_USAGE, "--gaps: give a number above 0");
	if (wanted.total)
		options->by = "rank,device";
	options->view = wanted_view();
	options->gaps = gaps ? wanted.gaps : 0;
	options->columns = cli->columns;
}

int main(int argc, char **argv)
{
	struct mltrace_steps_options options = { .size = sizeof(options) };
	const struct cli_option own[] = {
		{ "total", NULL, "one row for each rank and device, over the whole trace",
		  .flag = &wanted.total },
		{ "by", "KEYS",
		  "one row for each value of these keys; by default, rank,device,step",
		  .commas = &options.by },
		{ "gaps", "N", "list the N longest gaps, with what the host was doing in each",
		  .count = &wanted.gaps },
		{ "idle-by-host", NULL,
		  "add up what the host was doing while devices waited for it",
		  .flag = &wanted.idle_by_host },
		{ "inside", "RE", "for those two, name what ran inside the ops of this name",
		  .pattern = &options.inside },
		{ "stragglers", NULL, "match collectives across ranks, and show who waits for whom",
		  .flag = &wanted.stragglers },
		{ "short-gap", "T", "a gap below this counts as short; by default, 30us",
		  .text = &options.short_gap },
		{ 0 },
	};
	const struct cli_tool tool = {
		.name = "stepstats",
		.purpose = "Show where the time of each step goes on each device: compute, "
			   "communication, copies, and idle time by its cause.",
		.groups = CLI_QUESTION | CLI_STATE,
		.options = own,
		.column = wanted_column,
		.examples = "stepstats trace.json.gz\n"
			    "stepstats --gaps 10 host.xplane.pb\n"
			    "stepstats --stragglers ranks/\n"
			    "stepstats --step-marker '^execute_' vllm.json.gz\n",
	};
	struct mltrace_table *table;
	struct cli cli;

	cli_parse(&cli, &tool, argc, argv);
	choose_view(&cli, &options);
	cli_open(&cli);

	int result = mltrace_steps(cli.handle, &options, &table);

	return cli_finish(&cli, cli_print(&cli, result, table));
}
