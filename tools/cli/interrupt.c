#include "cli/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>

/* timeout(1) and sudo(8) can deliver one request twice. */
#define ECHO_MS 200

static atomic_llong came_at_ms;
static struct sigaction old_interrupt;
static struct sigaction old_terminate;

static void note_signal(int number)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);

	long long now_ms = now.tv_sec * 1000LL + now.tv_nsec / 1000000;

	if (!came_at_ms) {
		came_at_ms = now_ms;
	} else if (now_ms - came_at_ms > ECHO_MS) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

void interrupt_catch(void)
{
	struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };

	came_at_ms = 0;
	sigaction(SIGINT, &action, &old_interrupt);
	sigaction(SIGTERM, &action, &old_terminate);
}

bool interrupt_came(void)
{
	return came_at_ms != 0;
}

void interrupt_release(void)
{
	sigaction(SIGINT, &old_interrupt, NULL);
	sigaction(SIGTERM, &old_terminate, NULL);
}
