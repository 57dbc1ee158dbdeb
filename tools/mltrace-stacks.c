#include "cli/cli.h"

int main(int argc, char **argv)
{
	struct mltrace_stacks_options options = { .size = sizeof(options) };
	struct mltrace_stack_tree_options writing = { .size = sizeof(writing) };
	const struct cli_option own[] = {
		{ "metric", "cpu|device|kernel",
		  "weigh by host time (the default), by all device work, or by kernels alone",
		  .choice = &options.metric },
		{ "frames", "all|ops|python",
		  "show every frame (the default), none of Python's, or only Python's, as "
		  "PyTorch's export_stacks does",
		  .choice = &options.frames },
		{ "to", "folded|pprof|html",
		  "the format; by default, by the suffix of -o, or folded",
		  .choice = &writing.format, .last_wins = true },
		{ "unit", "us|ns", "of folded weights; by default, us", .choice = &writing.unit },
		{ "short", NULL, "demangle kernels' names, and trim their templates and parameters",
		  .flag = &options.short_names },
		{ 0 },
	};
	const struct cli_tool tool = {
		.name = "mltrace-stacks",
		.purpose = "Make a flame graph of a trace, from Python frames through ops and "
			   "launches down to kernels.",
		.groups = CLI_INPUT | CLI_SELECTION | CLI_OUTPUT,
		.options = own,
		.examples = "mltrace-stacks --metric kernel --short -o flame.html trace.json.gz\n"
			    "mltrace-stacks --step 3 trace.json.gz | flamegraph.pl >host.svg\n"
			    "mltrace-stacks --metric device -o device.pb.gz host.xplane.pb\n",
	};
	struct mltrace_stack_tree *tree;
	struct cli cli;

	cli_parse(&cli, &tool, argc, argv);
	cli.formats = writing.format ? writing.format : "folded,pprof,html";
	cli_open(&cli);
	writing.path = cli.output;

	int result = mltrace_stacks(cli.handle, &options, &tree);

	if (result == MLTRACE_OK)
		result = mltrace_stack_tree_write(cli.handle, tree, &writing);
	mltrace_stack_tree_free(tree);
	return cli_finish(&cli, result);
}
