#include "cli/cli.h"

int main(int argc, char **argv)
{
	struct mltrace_merge_options options = { .size = sizeof(options) };
	const struct cli_option own[] = {
		{ "offset", "RANK=T",
		  "add a time to one rank's clock, such as 1=-250us; may be repeated",
		  .commas = &options.offset },
		{ "no-lanes", NULL, "leave slices that partly overlap on one track",
		  .flag = &options.no_lanes },
		{ 0 },
	};
	const struct cli_tool tool = {
		.name = "mltrace-merge",
		.purpose = "Put the traces of many ranks or hosts on one clock, as one Chrome JSON "
			   "trace that every tool still reads per rank.",
		.groups = CLI_INPUT | CLI_SELECTION | CLI_OUTPUT,
		.options = own,
		.examples = "mltrace-merge -o job.json.gz rank*.json.gz\n"
			    "mltrace-merge --step 5 --offset 1=-250us ranks/ | kstats --by rank\n",
	};
	struct cli cli;

	cli_start(&cli, &tool, argc, argv);
	options.path = cli.output;
	return cli_finish(&cli, mltrace_merge(cli.handle, &options));
}
