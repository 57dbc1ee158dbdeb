#include "cli/cli.h"

int main(int argc, char **argv)
{
	struct mltrace_convert_options options = { .size = sizeof(options), .format = "chrome" };
	bool lanes = false; /* the default */
	const struct cli_option own[] = {
		{ "no-lanes", NULL, "keep every tid and time as jax.profiler writes it",
		  .flag = &options.no_lanes },
		{ "lanes", NULL,
		  "move slices that partly overlap to extra tracks, as Perfetto needs; the default",
		  .flag = &lanes },
		{ "derived", NULL,
		  "add lines of steps, XLA modules, ops and name scopes to each GPU",
		  .flag = &options.derived },
		{ 0 },
	};
	const struct cli_tool tool = {
		.name = "xplane2json",
		.operands = "[XPLANE]",
		.purpose =
			"Write an XPlane profile as Chrome JSON: every event of jax.profiler's own JSON, "
			"those that it drops, and flows from launches to their kernels.",
		.groups = CLI_INPUT | CLI_SELECTION | CLI_OUTPUT,
		.options = own,
		.examples = "xplane2json -o trace.json.gz host.xplane.pb\n"
			    "xplane2json --step 3 logdir > step3.json\n",
	};
	struct cli cli;

	cli_start(&cli, &tool, argc, argv);
	options.path = cli.output;
	options.keep_times = options.no_lanes;
	return cli_finish(&cli, mltrace_convert(cli.handle, &options));
}
