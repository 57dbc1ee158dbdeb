/*
 * What all tools share: options, --help, messages and the exit status. A tool describes itself,
 * calls cli_start(), asks the library, and returns cli_finish(). kstats.c is the model.
 */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <mltrace.h>

enum cli_exit {
	CLI_EXIT_DONE = 0,
	CLI_EXIT_FAILED = 1,
	CLI_EXIT_USAGE = 2,
	CLI_EXIT_PARTIAL = 3,
	CLI_EXIT_THRESHOLD = 4,
};

/* Every value of an option that may be repeated. */
struct cli_list {
	const char **items;
	size_t count;
};

/*
 * Set one target; its type says how the value is read. A target keeps its content if the option is
 * not given, and a bad value is a usage error. So is a second value for a target that holds one.
 *
 *	{ "short", NULL, "trim templates from names", .flag = &options.short_names },
 *	{ "to", "folded|pprof|html", "the format to write", .choice = &options.format },
 */
struct cli_option {
	const char *name;  /* without dashes */
	const char *value; /* what --help calls the value, such as "N" or "FILE"; NULL for a flag */
	const char *help;  /* NULL hides the option */
	char letter;       /* of its short form, if any */

	bool *flag;
	const char **text;
	const char **choice;  /* one of the words in `value` */
	const char **commas;  /* a list; repeating the option adds to it */
	const char **pattern; /* a regular expression; repeating the option adds an alternative */
	struct cli_list *list;
	unsigned *number;
	size_t *count;
	uint64_t *bytes; /* above 0: "200M", "1.5GiB" */
	double *real;    /* finite and not negative; a "%" may follow */

	bool last_wins; /* a second value replaces the first: only where no figure depends on it */
};

enum cli_groups {
	CLI_INPUT = 1 << 0,     /* --threads --strict --allow-partial; the operands are traces */
	CLI_SELECTION = 1 << 1, /* --name --exclude --kind --step --start --end ... */
	CLI_TABLE = 1 << 2,     /* --format --sort --top --columns --no-header --raw --width -o */
	CLI_OUTPUT = 1 << 3,    /* -o alone */
	CLI_PAIR = 1 << 4,      /* with CLI_INPUT: two operands, for `handle` and `second` */
	CLI_STATE = 1 << 5,     /* with CLI_TABLE: --save-state */
	CLI_QUESTION = CLI_INPUT | CLI_SELECTION | CLI_TABLE,
};

/* Another name for a column, in --columns and --sort. */
struct cli_alias {
	const char *name;
	const char *column;
};

struct cli_tool {
	const char *name;
	const char *operands; /* for the usage line; NULL: "[TRACE...]" */
	const char *purpose;  /* a sentence or two, which --help wraps */
	unsigned groups;
	const struct cli_option *options; /* its own, ended by { 0 }; may be NULL */
	/* Every column that its table can have; NULL if it prints none. */
	const struct mltrace_column *(*column)(size_t index);
	const struct cli_alias *aliases; /* ended by { 0 }; may be NULL */
	const char *examples; /* lines for --help, each ended by a newline; may be NULL */
};

struct cli {
	const struct cli_tool *tool;
	struct mltrace *handle;
	struct mltrace *second; /* for CLI_PAIR */

	/* `paths` holds the operands, with a NULL after them. Those after "--" come last. */
	struct mltrace_input_options input;
	size_t paths_before_dashes;
	struct mltrace_selection selection;
	struct mltrace_print_options print;
	const char *output; /* -o, or NULL */
	/* What may go there, if that is to be checked before the work. Tables set it themselves. */
	const char *formats;
	const char *save_state; /* or NULL */
	const char *sort;       /* or NULL */
	const char *columns;    /* for the question's options: those of --columns and --sort */
	bool allow_partial;
	bool threshold_crossed; /* the tool sets this to exit with 4 */

	struct cli_state *state;
};

/* Reads the command line and makes `handle`. It exits on --help, --version and usage errors. */
void cli_parse(struct cli *cli, const struct cli_tool *tool, int argc, char **argv);
/* Exits if the outputs clash with each other, with an input or with their names. */
void cli_check_outputs(struct cli *cli);
/* Gives the handle its inputs and selection, and checks the outputs. It exits if that fails. */
void cli_open(struct cli *cli);
/* cli_parse(), then cli_open(). */
void cli_start(struct cli *cli, const struct cli_tool *tool, int argc, char **argv);

/*
 * Takes a question's result and table. If that succeeded, it sorts and prints the table, and it
 * frees the table in any case. Returns the result for cli_finish().
 */
int cli_print(struct cli *cli, int result, struct mltrace_table *table);

/* Prints the warnings, frees everything, and returns the exit status. It exits on an error. */
int cli_finish(struct cli *cli, int result);

/* One line on standard error, after the tool's name. Control characters become '?'. */
void cli_say(struct cli *cli, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* The same, and it exits with `status`. CLI_EXIT_USAGE adds a pointer to --help. */
_Noreturn void cli_exit(struct cli *cli, enum cli_exit status, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* Prints the warnings that are new, for a tool that goes on running. */
void cli_show_warnings(struct cli *cli);

#endif
