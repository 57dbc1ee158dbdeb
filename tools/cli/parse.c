/* From the command line to a struct cli. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/state.h"

enum {
	OPERAND = 1,                /* what getopt_long() returns for one */
	FIRST_LONG = UCHAR_MAX + 1, /* and for the first of our list; the others follow */
};

struct syntax {
	struct option words[CLI_OPTIONS_MAX + 1];
	char letters[2 * CLI_OPTIONS_MAX + 3];
};

static void prepare_process(void)
{
	/* A write then fails, and the tool can clean up and choose its exit status. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* A closed standard stream must stay unusable, and not become the next file opened. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

static void describe(struct syntax *syntax, const struct cli_state *state)
{
	/* Operands come in order, and a missing value is told from an unknown option. */
	char *letter = stpcpy(syntax->letters, "-:");

	for (size_t i = 0; i < state->option_count; i++) {
		const struct cli_option *option = &state->options[i];

		syntax->words[i] = (struct option){ option->name,
						    option->flag ? no_argument : required_argument,
						    NULL, FIRST_LONG + (int)i };
		if (option->letter)
			*letter++ = option->letter;
		if (option->letter && !option->flag)
			*letter++ = ':';
	}
}

static size_t option_index(const struct cli_state *state, int code)
{
	size_t index = 0;

	if (code >= FIRST_LONG)
		return (size_t)(code - FIRST_LONG);
	while (state->options[index].letter != code)
		index++;
	return index;
}

static _Noreturn void refuse_option(struct cli *cli, int code, const char *argument)
{
	if (code == ':')
		cli_exit(cli, CLI_EXIT_USAGE, "%s needs a value", argument);
	if (optopt >= FIRST_LONG)
		cli_exit(cli, CLI_EXIT_USAGE, "--%s takes no value",
			 cli->state->options[optopt - FIRST_LONG].name);
	if (optopt)
		cli_exit(cli, CLI_EXIT_USAGE, "unknown option '-%c'", optopt);
	cli_exit(cli, CLI_EXIT_USAGE, "unknown option '%s'", argument);
}

static void read_arguments(struct cli *cli, int argc, char **argv)
{
	const char **operands = cli_allocate(cli, ((size_t)argc + 1) * sizeof(*operands));
	struct syntax syntax = { 0 };
	size_t count = 0;

	cli->state->argument_count = (size_t)argc;
	describe(&syntax, cli->state);
	for (int code; (code = getopt_long(argc, argv, syntax.letters, syntax.words, NULL)) >= 0;) {
		if (code == OPERAND)
			operands[count++] = optarg;
		else if (code == '?' || code == ':')
			refuse_option(cli, code, argv[optind - 1]);
		else
			cli_set_option(cli, option_index(cli->state, code), optarg);
	}
	cli->paths_before_dashes = count;
	while (optind < argc)
		operands[count++] = argv[optind++];
	cli->input.paths = operands;
	cli->input.path_count = count;
}

static void answer_if_asked(struct cli *cli)
{
	if (cli->state->wants_help)
		cli_show_help(cli);
	else if (cli->state->wants_version)
		printf("%s (mltrace) %s\n", cli->tool->name, mltrace_version());
	else if (cli->state->wants_option_list)
		cli_list_options(cli);
	else
		return;
	if (fflush(stdout) && errno != EPIPE)
		cli_exit(cli, CLI_EXIT_FAILED, "cannot write standard output: %s", strerror(errno));
	exit(cli_finish(cli, MLTRACE_OK));
}

static unsigned default_width(bool to_stdout)
{
	const char *variable = getenv("COLUMNS");
	unsigned width = terminal_columns(STDOUT_FILENO);
	long given = variable ? strtol(variable, NULL, 10) : 0;

	if (!to_stdout)
		return 0;
	return width || given < 0 || given > INT_MAX ? width : (unsigned)given;
}

static void derive_settings(struct cli *cli)
{
	bool to_stdout = !cli->output || !strcmp(cli->output, "-");
	/* A bar would be drawn into a trace that is being written to the same screen. */
	bool fills_screen = !(cli->tool->groups & CLI_TABLE) &&
			    (to_stdout ? isatty(STDOUT_FILENO) : path_is_terminal(cli->output));

	cli->input.salvage = cli->allow_partial;
	cli->print.path = cli->output;
	if (cli->tool->groups & CLI_TABLE)
		cli->formats =
			cli->print.format ? cli->print.format : "table,csv,tsv,json,jsonl,markdown";
	if (cli->print.width == UINT_MAX)
		cli->print.width = default_width(to_stdout);
	if (progress_start(&cli->state->progress, cli->tool->name) && !fills_screen) {
		cli->input.progress = progress_update;
		cli->input.progress_context = &cli->state->progress;
	}
	cli_resolve_columns(cli);
}

void cli_parse(struct cli *cli, const struct cli_tool *tool, int argc, char **argv)
{
	static struct cli_state state;

	*cli = (struct cli){
		.tool = tool,
		.handle = mltrace_new(),
		.second = tool->groups & CLI_PAIR ? mltrace_new() : NULL,
		.input = { .size = sizeof(cli->input) },
		.selection = { .size = sizeof(cli->selection) },
		.print = { .size = sizeof(cli->print), .width = UINT_MAX },
		.state = &state,
	};
	prepare_process();
	if (!cli->handle || ((tool->groups & CLI_PAIR) && !cli->second))
		cli_exit(cli, CLI_EXIT_FAILED, "out of memory");
	cli_gather_options(cli);
	read_arguments(cli, argc, argv);
	answer_if_asked(cli);
	derive_settings(cli);
}
