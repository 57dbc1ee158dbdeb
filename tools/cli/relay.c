#include "cli/relay.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

/* A signal to the whole process group reaches the program too, which gets this long to end. */
#define GRACE_CALLS 25
#define SIGNAL_COUNT 4

static const int signals[SIGNAL_COUNT] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
static struct sigaction replaced[SIGNAL_COUNT];
static atomic_int pending;

static void note_signal(int number, siginfo_t *info, void *context)
{
	(void)context;
	/* The terminal sends its keys to the program by itself. */
	if (info->si_code != SI_KERNEL || number == SIGHUP)
		pending = number;
}

void relay_catch(void)
{
	struct sigaction action = { .sa_sigaction = note_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };

	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; i < SIGNAL_COUNT; i++) {
		/* What nohup(1) has us ignore, the program must ignore too. */
		sigaction(signals[i], NULL, &replaced[i]);
		if (replaced[i].sa_handler != SIG_IGN)
			sigaction(signals[i], &action, NULL);
	}
}

int relay_take(void *unused)
{
	static unsigned calls;

	(void)unused;
	if (!pending || ++calls < GRACE_CALLS)
		return 0;
	calls = 0;
	return atomic_exchange(&pending, 0);
}

void relay_release(void)
{
	for (size_t i = 0; i < SIGNAL_COUNT; i++)
		sigaction(signals[i], &replaced[i], NULL);
}
