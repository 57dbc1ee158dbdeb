/*
 * A signal does not say whether it was sent to one process or to many. So an idle child, which
 * nobody has a reason to signal by itself, tells which signals have reached it too.
 */
#ifndef CLI_WITNESS_H
#define CLI_WITNESS_H

#include <signal.h>
#include <stdbool.h>

struct witness {
	pid_t pid;
	int channel;
};

struct sightings {
	unsigned of[NSIG];
};

/*
 * All signals must be blocked. It shows only `command`, the end of `argv`, as its command line, so
 * that pkill(1) finds it when it finds the command. False, with errno, on failure.
 */
bool witness_start(struct witness *witness, char **argv, const char *const *command);
/* What has reached it since it was last asked; nothing if it has been killed. */
struct sightings witness_ask(const struct witness *witness);
void witness_end(const struct witness *witness);

#endif
