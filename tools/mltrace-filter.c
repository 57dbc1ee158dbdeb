#include "cli/cli.h"

int main(int argc, char **argv)
{
	struct mltrace_filter_options options = { .size = sizeof(options) };
	const struct cli_option own[] = {
		{ "drop", "KINDS", "leave out these kinds of event, such as python",
		  .commas = &options.drop },
		{ "max-size", "SIZE",
		  "drop Python frames, then the shortest events, until the trace is no larger "
		  "than this before compression, such as 200M",
		  .bytes = &options.max_size },
		{ "repair", NULL, "check every byte, and mend what can be mended",
		  .flag = &options.repair },
		{ "scrub", NULL, "leave out unknown header keys, host names and directory names",
		  .flag = &options.scrub },
		{ 0 },
	};
	const struct cli_tool tool = {
		.name = "mltrace-filter",
		.operands = "[TRACE]",
		.purpose =
			"Write a smaller copy of a trace in its own format: the selected events, "
			"the flows between them, and all metadata.",
		.groups = CLI_INPUT | CLI_SELECTION | CLI_OUTPUT,
		.options = own,
		.examples = "mltrace-filter --step 5 trace.json.gz -o step5.json.gz\n"
			    "mltrace-filter --max-size 200M --scrub trace.json -o shared.json.gz\n"
			    "mltrace-filter --repair --allow-partial cut.json -o whole.json\n",
	};
	struct cli cli;

	cli_start(&cli, &tool, argc, argv);
	options.path = cli.output;
	return cli_finish(&cli, mltrace_filter(cli.handle, &options));
}
