#include <string.h>

#include "cli/cli.h"

/* A paragraph for each trace cannot be sorted or cut short, so those options get a row each. */
static void prefer_rows(struct cli *cli)
{
	const char *format = cli->print.format;
	bool is_for_people = format ? !strcmp(format, "table") : !cli->output;

	if (is_for_people && !cli->print.columns && (cli->sort || cli->print.top))
		cli->print.columns = "file,format,rank,devices,span_ns,steps,events,status";
}

int main(int argc, char **argv)
{
	struct mltrace_info_options options = { .size = sizeof(options) };
	const struct cli_tool tool = {
		.name = "mltrace-info",
		.purpose =
			"Check every byte of each trace, and say what it is, what it holds and whether it is whole.",
		.groups = CLI_INPUT | CLI_TABLE,
		.column = mltrace_info_column,
		.examples = "mltrace-info trace.json.gz\n"
			    "mltrace-info --columns file,rank,steps,status logs/\n"
			    "mltrace-info --strict run.tar.gz >/dev/null && echo whole\n",
	};
	struct mltrace_table *table;
	struct cli cli;

	cli_start(&cli, &tool, argc, argv);
	options.columns = cli.columns;
	prefer_rows(&cli);

	int result = mltrace_info(cli.handle, &options, &table);

	return cli_finish(&cli, cli_print(&cli, result, table));
}
