/* A trace in the Perfetto UI. */
#include "cli/viewer.h"

static struct mltrace_serve_options options = { .size = sizeof(options),
						.port = VIEWER_DEFAULT_PORT };
static bool once;

static const struct cli_option own_options[] = {
	{ "to", "perfetto|chrome", "the format to hand to the UI (default: perfetto)",
	  .choice = &options.format, .last_wins = true },
	{ "port", "N", "the port on 127.0.0.1 (default: 9001; 0: any free one)",
	  .number = &options.port, .last_wins = true },
	{ "ui", "DIR", "serve this build of the UI too, and need no internet", .text = &options.ui,
	  .last_wins = true },
	{ "once", NULL, "exit once the trace has been loaded", .flag = &once },
	{ 0 },
};

static const struct cli_tool tool = {
	.name = "mltrace-serve",
	.operands = "[TRACE]",
	.purpose = "Print a link that opens a trace in the Perfetto UI, and serve the trace on "
		   "loopback until Ctrl-C. Nothing is uploaded.",
	.groups = CLI_INPUT | CLI_SELECTION,
	.options = own_options,
	.examples = "mltrace-serve logs/\n"
		    "mltrace-serve --step 3 trace.json.gz\n"
		    "xplane2json --derived host.xplane.pb | mltrace-serve\n",
};

int main(int argc, char **argv)
{
	struct cli cli;

	cli_start(&cli, &tool, argc, argv);
	return cli_finish(&cli, viewer_serve(&cli, options, once));
}
