#include "cli/witness.h"

#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define WAKE_AFTER_MS 100

/* The SIGCONT with which witness_ask() wakes it does not count. */
static struct sightings take_pending(void)
{
	struct sightings sightings = { 0 };
	siginfo_t info;
	sigset_t all;

	sigfillset(&all);
	while (sigtimedwait(&all, &info, &(struct timespec){ 0 }) > 0)
		sightings.of[info.si_signo] += info.si_code != SI_USER ||
					       info.si_pid != getppid() || info.si_signo != SIGCONT;
	return sightings;
}

static _Noreturn void testify(int channel, char **argv, const char *const *command)
{
	char question;

	prctl(PR_SET_NAME, "signal-witness", 0, 0, 0);
	for (; *argv && *argv != command[0]; argv++)
		memset(*argv, 0, strlen(*argv));
	while (read(channel, &question, 1) > 0) {
		struct sightings sightings = take_pending();

		send(channel, &sightings, sizeof(sightings), MSG_NOSIGNAL);
	}
	_exit(0);
}

bool witness_start(struct witness *witness, char **argv, const char *const *command)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return false;
	*witness = (struct witness){ fork(), ends[0] };
	if (witness->pid <= 0)
		close(ends[0]);
	if (!witness->pid)
		testify(ends[1], argv, command);
	close(ends[1]);
	return witness->pid > 0;
}

struct sightings witness_ask(const struct witness *witness)
{
	struct pollfd answer = { .fd = witness->channel, .events = POLLIN };
	struct sightings sightings = { 0 };
	siginfo_t stop = { 0 };

	if (send(witness->channel, "?", 1, MSG_NOSIGNAL) < 0)
		return sightings;
	/* It stops with the group, and perhaps only we were told to go on. */
	while (!poll(&answer, 1, WAKE_AFTER_MS))
		if (!waitid(P_PID, (id_t)witness->pid, &stop, WSTOPPED | WNOHANG) && stop.si_pid)
			kill(witness->pid, SIGCONT);
	recv(witness->channel, &sightings, sizeof(sightings), 0);
	return sightings;
}

void witness_end(const struct witness *witness)
{
	close(witness->channel);
	kill(witness->pid, SIGKILL);
	waitpid(witness->pid, NULL, 0);
}
