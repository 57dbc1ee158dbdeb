#include "cli/countdown.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/interrupt.h"

#define ERASE_LINE "\r\033[K"
#define MIB 1048576.0

static void describe(char *line, size_t size, const struct mltrace_collect_progress *progress)
{
	if (progress->start_in_ms)
		snprintf(line, size, "starting in %.1f s", (double)progress->start_in_ms / 1000);
	else if (progress->expected)
		snprintf(line, size, "receiving: %.0f of %.0f MiB",
			 (double)progress->received / MIB, (double)progress->expected / MIB);
	else if (progress->end_in_ms)
		snprintf(line, size,
			 "capturing: %.1f s left (Ctrl-C ends early, and keeps the data)",
			 (double)progress->end_in_ms / 1000);
	else
		snprintf(line, size, "waiting for the trace%s",
			 interrupt_came() ? " (Ctrl-C again gives it up)" : "");
}

bool countdown_update(void *context, const struct mltrace_collect_progress *progress)
{
	struct countdown *countdown = context;
	char line[sizeof(countdown->line)];

	for (; mltrace_warning(countdown->cli->handle, countdown->warnings_shown);
	     countdown->warnings_shown++) {
		countdown_erase(countdown);
		cli_show_warnings(countdown->cli);
	}
	describe(line, sizeof(line), progress);
	if (strcmp(line, countdown->line) != 0 && isatty(STDERR_FILENO)) {
		fprintf(stderr, ERASE_LINE "%s", line);
		memcpy(countdown->line, line, sizeof(line));
	}
	return interrupt_came();
}

void countdown_erase(struct countdown *countdown)
{
	if (countdown->line[0])
		fputs(ERASE_LINE, stderr);
	countdown->line[0] = '\0';
}
