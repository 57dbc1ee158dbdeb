/* What the files of this directory share, and tools do not see. */
#ifndef CLI_STATE_H
#define CLI_STATE_H

#include "cli/cli.h"
#include "cli/progress.h"

#define COUNT_OF(table) (sizeof(table) / sizeof((table)[0]))

enum {
	CLI_OPTIONS_MAX = 64,
};

struct cli_state {
	struct cli_option options[CLI_OPTIONS_MAX];
	const char *headings[CLI_OPTIONS_MAX]; /* set where a section of --help begins */
	const char *given[CLI_OPTIONS_MAX];    /* the latest value of each */
	size_t option_count;
	size_t argument_count;

	bool wants_help;
	bool wants_version;
	bool wants_option_list;
	size_t warnings_shown[2]; /* of `handle` and `second` */
	struct progress progress;
	struct allocation *allocations;
};

/* Zeroed memory that lasts until the tool finishes. It exits if there is none. */
void *cli_allocate(struct cli *cli, size_t size);
/* `list`, the separator and `item`; or `item` alone, if `list` is NULL. */
const char *cli_join(struct cli *cli, const char *list, const char *separator, const char *item);

/* Fills the state's list with the tool's own options and those of its groups. */
void cli_gather_options(struct cli *cli);
void cli_set_option(struct cli *cli, size_t index, const char *value);
/* Checks the names in --columns and --sort, spells them in full, and sets `columns`. */
void cli_resolve_columns(struct cli *cli);

void cli_show_help(const struct cli *cli);
/* For shell completion: a line for each option, with its value and help after tabs. */
void cli_list_options(const struct cli *cli);

#endif
