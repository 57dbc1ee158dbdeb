/* A tool's life once its command line is read: inputs, messages and the exit status. */
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/state.h"

struct allocation {
	struct allocation *previous;
	alignas(max_align_t) char bytes[];
};

void *cli_allocate(struct cli *cli, size_t size)
{
	struct allocation *allocation = calloc(1, sizeof(*allocation) + size);

	if (!allocation)
		cli_exit(cli, CLI_EXIT_FAILED, "out of memory");
	allocation->previous = cli->state->allocations;
	cli->state->allocations = allocation;
	return allocation->bytes;
}

const char *cli_join(struct cli *cli, const char *list, const char *separator, const char *item)
{
	if (!list)
		return item;

	size_t size = strlen(list) + strlen(separator) + strlen(item) + 1;
	char *joined = cli_allocate(cli, size);

	snprintf(joined, size, "%s%s%s", list, separator, item);
	return joined;
}

static void release(struct cli *cli)
{
	mltrace_free(cli->handle);
	if (cli->second)
		mltrace_free(cli->second);
	cli->handle = cli->second = NULL;
	while (cli->state->allocations) {
		struct allocation *last = cli->state->allocations;

		cli->state->allocations = last->previous;
		free(last);
	}
}

__attribute__((format(printf, 2, 0))) static void say(struct cli *cli, const char *format,
						      va_list arguments)
{
	char line[4096];

	vsnprintf(line, sizeof(line), format, arguments);
	mltrace_defuse(line);
	progress_clear(&cli->state->progress);
	fprintf(stderr, "%s: %s\n", cli->tool->name, line);
}

void cli_say(struct cli *cli, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(cli, format, arguments);
	va_end(arguments);
}

void cli_show_warnings(struct cli *cli)
{
	const struct mltrace *handles[] = { cli->handle, cli->second };

	progress_clear(&cli->state->progress);
	for (size_t i = 0; i < COUNT_OF(handles); i++) {
		size_t *shown = &cli->state->warnings_shown[i];

		for (; handles[i] && mltrace_warning(handles[i], *shown); ++*shown)
			cli_say(cli, "%s", mltrace_warning(handles[i], *shown));
	}
}

void cli_exit(struct cli *cli, enum cli_exit status, const char *format, ...)
{
	va_list arguments;

	cli_show_warnings(cli);
	va_start(arguments, format);
	say(cli, format, arguments);
	va_end(arguments);
	if (status == CLI_EXIT_USAGE)
		fprintf(stderr, "Try '%s --help'.\n", cli->tool->name);
	release(cli);
	exit(status);
}

static _Noreturn void exit_with_error(struct cli *cli, const struct mltrace *handle, int result)
{
	cli_exit(cli, result == MLTRACE_INVALID ? CLI_EXIT_USAGE : CLI_EXIT_FAILED, "%s",
		 mltrace_error(handle));
}

/* A state on standard output takes the table's place. */
static bool writes_result(const struct cli *cli)
{
	return cli->output || !cli->save_state || strcmp(cli->save_state, "-") != 0;
}

static int check_outputs(const struct cli *cli, struct mltrace *handle)
{
	struct mltrace_output outputs[2];
	size_t count = 0;

	if (cli->formats && writes_result(cli))
		outputs[count++] = (struct mltrace_output){ cli->output, cli->formats };
	if (cli->save_state)
		outputs[count++] = (struct mltrace_output){ cli->save_state, "state" };
	return mltrace_check_outputs(handle, outputs, count);
}

void cli_check_outputs(struct cli *cli)
{
	struct mltrace *handles[] = { cli->handle, cli->second };

	for (size_t i = 0; i < COUNT_OF(handles) && handles[i]; i++) {
		int result = check_outputs(cli, handles[i]);

		if (result < 0)
			exit_with_error(cli, handles[i], result);
	}
}

static void open_handle(struct cli *cli, struct mltrace *handle, size_t first, size_t count)
{
	struct mltrace_input_options input = cli->input;
	int result = mltrace_select(handle, &cli->selection);

	input.keep_state = cli->save_state;
	input.paths += first;
	input.path_count = count;
	if (result == MLTRACE_OK)
		result = mltrace_open(handle, &input);
	if (result < 0)
		exit_with_error(cli, handle, result);
}

void cli_open(struct cli *cli)
{
	size_t count = cli->input.path_count;

	if (!cli->second) {
		if (!count && isatty(STDIN_FILENO))
			cli_exit(cli, CLI_EXIT_USAGE, "name a trace, or pipe one in");
		open_handle(cli, cli->handle, 0, count);
		cli_check_outputs(cli);
		return;
	}
	if (count != 2)
		cli_exit(cli, CLI_EXIT_USAGE, "name two traces, not %zu", count);
	if (!strcmp(cli->input.paths[0], "-") && !strcmp(cli->input.paths[1], "-"))
		cli_exit(cli, CLI_EXIT_USAGE, "only one trace can come from standard input");
	open_handle(cli, cli->handle, 0, 1);
	open_handle(cli, cli->second, 1, 1);
	cli_check_outputs(cli);
}

void cli_start(struct cli *cli, const struct cli_tool *tool, int argc, char **argv)
{
	cli_parse(cli, tool, argc, argv);
	cli_open(cli);
}

int cli_print(struct cli *cli, int result, struct mltrace_table *table)
{
	progress_clear(&cli->state->progress);
	/* By now the traces inside directories are known too. */
	if (result == MLTRACE_OK && cli->second) {
		int refusal = check_outputs(cli, cli->second);

		if (refusal < 0) {
			mltrace_table_free(table);
			exit_with_error(cli, cli->second, refusal);
		}
	}
	if (result == MLTRACE_OK)
		result = check_outputs(cli, cli->handle);
	if (result == MLTRACE_OK)
		result = mltrace_table_sort(cli->handle, table, cli->sort);
	if (result == MLTRACE_OK && cli->save_state)
		result = mltrace_save_state(cli->handle, cli->save_state);
	/* The table has its own reader, who may still be there. */
	if ((result == MLTRACE_OK || result == MLTRACE_CLOSED) && writes_result(cli))
		result = mltrace_table_print(cli->handle, table, &cli->print);
	mltrace_table_free(table);
	return result;
}

int cli_finish(struct cli *cli, int result)
{
	bool is_partial =
		mltrace_is_partial(cli->handle) || (cli->second && mltrace_is_partial(cli->second));

	if (result < 0 && result != MLTRACE_CLOSED)
		exit_with_error(cli, cli->handle, result);
	cli_show_warnings(cli);
	release(cli);
	/* A verdict on part of the input is not one to act on. */
	if (is_partial && !cli->allow_partial)
		return CLI_EXIT_PARTIAL;
	return cli->threshold_crossed ? CLI_EXIT_THRESHOLD : CLI_EXIT_DONE;
}
