/* The line on a terminal that says how far a capture has come. */
#ifndef CLI_COUNTDOWN_H
#define CLI_COUNTDOWN_H

#include "cli/cli.h"

struct countdown {
	struct cli *cli;
	size_t warnings_shown;
	char line[80]; /* as it is on the screen */
};

/* For mltrace_collect_options, with a countdown as its context. It passes on Ctrl-C. */
bool countdown_update(void *context, const struct mltrace_collect_progress *progress);
void countdown_erase(struct countdown *countdown);

#endif
