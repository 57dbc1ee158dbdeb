#include <unistd.h>

#include "cli/cli.h"

int main(int argc, char **argv)
{
	struct mltrace_report_options options = { .size = sizeof(options) };
	struct mltrace_report_write_options where = { .size = sizeof(where) };
	const struct cli_option own[] = {
		{ "title", "TEXT", "the page's heading; by default, the first input's name",
		  .text = &options.title, .last_wins = true },
		{ 0 },
	};
	const struct cli_tool tool = {
		.name = "mltrace-report",
		.purpose =
			"Write one self-contained HTML page about a run: findings in plain words, "
			"then steps, a timeline, kernels, ops, flame graphs, ranks and damage.",
		.groups = CLI_INPUT | CLI_SELECTION | CLI_OUTPUT,
		.options = own,
		.examples = "mltrace-report trace.json.gz -o report.html\n"
			    "mltrace-report --step 5-9 --title 'batch 64' logs/ -o report.html\n",
	};
	struct mltrace_report *report;
	struct cli cli;

	cli_parse(&cli, &tool, argc, argv);
	cli.formats = "html";
	cli_open(&cli);
	where.path = cli.output;
	if (!where.path && isatty(STDOUT_FILENO))
		cli_exit(&cli, CLI_EXIT_USAGE, "a report is a web page; give -o report.html");

	int result = mltrace_report(cli.handle, &options, &report);

	if (result == MLTRACE_OK)
		result = mltrace_report_write(cli.handle, report, &where);
	mltrace_report_free(report);
	return cli_finish(&cli, result);
}
