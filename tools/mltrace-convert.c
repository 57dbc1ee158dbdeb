#include "cli/cli.h"

int main(int argc, char **argv)
{
	struct mltrace_convert_options options = { .size = sizeof(options) };
	bool critical_path = false;
	const struct cli_option own[] = {
		{ "to", "chrome|perfetto|xplane|csv|jsonl",
		  "the format to write (default: by the suffix of -o, else chrome)",
		  .choice = &options.format, .last_wins = true },
		{ "critical-path", NULL,
		  "chrome, perfetto: add each step's critical path as a track",
		  .flag = &critical_path },
		{ "no-lanes", NULL, "chrome: leave slices that partly overlap on one track",
		  .flag = &options.no_lanes },
		{ "keep-times", NULL, "chrome: do not move the clock's zero near the first event",
		  .flag = &options.keep_times },
		{ "raw", NULL, "csv: do not guard cells against being read as formulas",
		  .flag = &options.raw },
		{ 0 },
	};
	const struct cli_tool tool = {
		.name = "mltrace-convert",
		.operands = "[TRACE]",
		.purpose = "Write a trace, or a selection of its events, in another format.",
		.groups = CLI_INPUT | CLI_SELECTION | CLI_OUTPUT,
		.options = own,
		.examples = "mltrace-convert -o trace.pftrace trace.json.gz\n"
			    "mltrace-convert --to csv --kind kernel host.xplane.pb > kernels.csv\n",
	};
	struct cli cli;

	cli_start(&cli, &tool, argc, argv);
	options.path = cli.output;
	options.critical_path = critical_path;
	return cli_finish(&cli, mltrace_convert(cli.handle, &options));
}
