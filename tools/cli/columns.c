/* The names in --columns and --sort, checked before any trace is read. */
#include <string.h>

#include "cli/state.h"

enum {
	NAMES_MAX = 100
};

static bool has_name(const struct mltrace_column *column, const char *name)
{
	return !strcmp(column->name, name);
}

/* People type what the table shows them: "total" for total_ns. */
static bool has_heading(const struct mltrace_column *column, const char *name)
{
	size_t size = strlen(name);

	if (column->title && !strcmp(column->title, name))
		return true;
	return !strncmp(column->name, name, size) &&
	       (!strcmp(column->name + size, "_ns") || !strcmp(column->name + size, "_bytes"));
}

static const char *full_name(struct cli *cli, const char *option, const char *name)
{
	const struct mltrace_column *column;
	const char *known = NULL;

	for (const struct cli_alias *alias = cli->tool->aliases; alias && alias->name; alias++)
		if (!strcmp(alias->name, name))
			return alias->column;
	for (size_t i = 0; (column = cli->tool->column(i)); i++)
		if (has_name(column, name))
			return column->name;
	for (size_t i = 0; (column = cli->tool->column(i)); i++) {
		if (has_heading(column, name))
			return column->name;
		known = cli_join(cli, known, ", ", column->name);
	}
	cli_exit(cli, CLI_EXIT_USAGE, "%s '%s': choose from %s", option, name, known ? known : "");
}

static const char *resolve(struct cli *cli, const char *option, const char *list, bool is_order)
{
	char *rest = cli_allocate(cli, strlen(list) + 1);
	const char *resolved = NULL;

	memcpy(rest, list, strlen(list) + 1);
	for (size_t count = 0; rest; count++) {
		char *direction = strsep(&rest, ",");
		const char *given = strsep(&direction, is_order ? ":" : "");
		const char *name = full_name(cli, option, given + (!is_order && *given == '+'));

		if (count == NAMES_MAX)
			cli_exit(cli, CLI_EXIT_USAGE, "%s: more than %d names", option, NAMES_MAX);
		if (direction && strcmp(direction, "asc") != 0 && strcmp(direction, "desc") != 0)
			cli_exit(cli, CLI_EXIT_USAGE, "%s '%s:%s': the direction is asc or desc",
				 option, given, direction);
		cli->columns = cli_join(cli, cli->columns, ",", name);
		resolved = cli_join(cli, resolved, ",", name);
		if (direction)
			resolved = cli_join(cli, resolved, ":", direction);
	}
	return resolved;
}

void cli_resolve_columns(struct cli *cli)
{
	const char *given = cli->print.columns;

	if (!cli->tool->column)
		return;
	if (given)
		cli->print.columns = resolve(cli, "--columns", given, false);
	if (given && *given == '+')
		cli->print.columns = NULL;
	if (cli->sort)
		cli->sort = resolve(cli, "--sort", cli->sort, true);
}
