#include "cli/progress.h"

#include <fcntl.h>
#include <mltrace.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define CLEAR_TO_END "\033[K"

enum {
	DELAY_MS = 500,
	INTERVAL_MS = 100,
	BAR_WIDTH = 20,
};

unsigned terminal_columns(int fd)
{
	struct winsize size;

	return ioctl(fd, TIOCGWINSZ, &size) < 0 ? 0 : size.ws_col;
}

bool path_is_terminal(const char *path)
{
	struct stat file;

	/* Opening a named pipe would end its reader's wait. */
	if (stat(path, &file) < 0 || !S_ISCHR(file.st_mode))
		return false;

	int fd = open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return false;

	bool is_terminal = isatty(fd);

	close(fd);
	return is_terminal;
}

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool progress_start(struct progress *progress, const char *tool)
{
	*progress = (struct progress){ .tool = tool, .next_ms = now_ms() + DELAY_MS };
	return isatty(STDERR_FILENO);
}

static bool is_in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	return foreground > 0 && foreground != getpgrp();
}

void progress_update(void *context, const char *path, uint64_t done, uint64_t total)
{
	static const char full[BAR_WIDTH + 1] = "====================";
	struct progress *progress = context;
	int64_t now = now_ms();

	if (now < progress->next_ms || is_in_background())
		return;

	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	double share = done < total ? (double)done / (double)total : 1;
	unsigned columns = terminal_columns(STDERR_FILENO);
	char line[160];

	if (total)
		snprintf(line, sizeof(line), "%s: [%-*.*s] %3d%% %s", progress->tool, BAR_WIDTH,
			 (int)(share * BAR_WIDTH), full, (int)(share * 100), name);
	else
		snprintf(line, sizeof(line), "%s: %.0f MB of %s", progress->tool,
			 (double)done / 1e6, name);
	mltrace_defuse(line);
	/* A line that wraps could not be drawn over. */
	fprintf(stderr, "\r%.*s" CLEAR_TO_END, columns ? (int)columns - 1 : 79, line);
	progress->is_shown = true;
	progress->next_ms = now + INTERVAL_MS;
}

void progress_clear(struct progress *progress)
{
	if (progress->is_shown)
		fputs("\r" CLEAR_TO_END, stderr);
	progress->is_shown = false;
}
