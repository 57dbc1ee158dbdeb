/* A progress bar on standard error, for work that takes long enough to wonder about. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
	const char *tool;
	int64_t next_ms; /* when to draw again */
	bool is_shown;
};

/* False if nobody would see it. */
bool progress_start(struct progress *progress, const char *tool);
/* The callback of struct mltrace_input_options. */
void progress_update(void *context, const char *path, uint64_t done, uint64_t total);
void progress_clear(struct progress *progress);

/* 0 if the descriptor is not a terminal. */
unsigned terminal_columns(int fd);
bool path_is_terminal(const char *path);

#endif
