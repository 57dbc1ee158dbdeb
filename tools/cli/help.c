#include <stdio.h>
#include <string.h>

#include "cli/state.h"

enum {
	PAGE_WIDTH = 80,
	TEXT_INDENT = 25,
};

/* The cursor is at `indent`, and later lines start there too. */
static void wrap(const char *text, int indent)
{
	size_t room = (size_t)(PAGE_WIDTH - indent);

	while (strlen(text) > room) {
		const char *space = memrchr(text, ' ', room + 1);

		if (!space)
			break;
		printf("%.*s\n%*s", (int)(space - text), text, indent, "");
		text = space + 1;
	}
	puts(text);
}

/* Follows a term of `used` characters with its meaning. */
static void explain(int used, const char *meaning)
{
	if (used + 2 > TEXT_INDENT) {
		putchar('\n');
		used = 0;
	}
	printf("%*s", TEXT_INDENT - used, "");
	wrap(meaning ? meaning : "", TEXT_INDENT);
}

static void show_option(const struct cli_option *option)
{
	int used = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

	used += printf("--%s", option->name);
	if (option->value)
		used += printf(" %s", option->value);
	explain(used, option->help);
}

static void show_columns(const struct cli_tool *tool, const char *heading, unsigned flags)
{
	const struct mltrace_column *column;

	for (size_t i = 0; tool->column && (column = tool->column(i)); i++) {
		unsigned role = column->flags & MLTRACE_COLUMN_KEY
					? MLTRACE_COLUMN_KEY
					: column->flags & MLTRACE_COLUMN_ON_REQUEST;

		if (role != flags)
			continue;
		if (heading)
			printf("\n%s:\n", heading);
		heading = NULL;
		explain(printf("  %s", column->name), column->help);
	}
}

static void show_examples(const char *lines)
{
	printf("\nExamples:\n");
	while (*lines) {
		size_t size = strcspn(lines, "\n");

		printf("  %.*s\n", (int)size, lines);
		lines += size + (lines[size] == '\n');
	}
}

void cli_show_help(const struct cli *cli)
{
	const struct cli_tool *tool = cli->tool;
	const struct cli_state *state = cli->state;

	printf("Usage: %s [OPTION...] %s\n\n", tool->name,
	       tool->operands ? tool->operands : "[TRACE...]");
	wrap(tool->purpose, 0);
	if ((tool->groups & CLI_INPUT) && !(tool->groups & CLI_PAIR))
		wrap("A trace is a file, a directory or an archive; - or none is standard input.",
		     0);
	for (size_t i = 0; i < state->option_count; i++) {
		if (state->headings[i])
			printf("\n%s:\n", state->headings[i]);
		if (state->options[i].help)
			show_option(&state->options[i]);
	}
	show_columns(tool, "Keys", MLTRACE_COLUMN_KEY);
	show_columns(tool, "Columns", 0);
	show_columns(tool, "Columns on request", MLTRACE_COLUMN_ON_REQUEST);
	if (tool->examples)
		show_examples(tool->examples);
	printf("\nSee %s(1) and mltrace(7).\n", tool->name);
}

void cli_list_options(const struct cli *cli)
{
	for (size_t i = 0; i < cli->state->option_count; i++) {
		const struct cli_option *option = &cli->state->options[i];
		const char *value = option->value ? option->value : "";

		if (option->help && option->letter)
			printf("-%c\t%s\t%s\n", option->letter, value, option->help);
		if (option->help)
			printf("--%s\t%s\t%s\n", option->name, value, option->help);
	}
}
