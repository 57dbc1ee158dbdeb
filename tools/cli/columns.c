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

static bool names_argument(const char *name)
{
	return !strncmp(name, "arg:", strlen("arg:"));
}

static const char *full_name(struct cli *cli, const char *option, const char *name)
{
	const struct mltrace_column *column;
	const char *known = NULL;

	/* Only the library knows which of these --by has made. */
	if (names_argument(name))
		return name;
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

/* Cuts it off a name; NULL if there is none. */
static char *take_direction(char *name)
{
	char *colon = strrchr(name, ':');

	if (!colon ||
	    (names_argument(name) && strcmp(colon, ":asc") != 0 && strcmp(colon, ":desc") != 0))
		return NULL;
	*colon = '\0';
	return colon + 1;
}

static const char *resolve(struct cli *cli, const char *option, const char *list, bool is_order)
{
	char *rest = cli_allocate(cli, strlen(list) + 1);
	const char *resolved = NULL;

	memcpy(rest, list, strlen(list) + 1);
	for (size_t count = 0; rest; count++) {
		char *given = strsep(&rest, ",");
		char *direction = is_order ? take_direction(given) : NULL;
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
