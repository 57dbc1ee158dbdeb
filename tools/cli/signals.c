#include "cli/signals.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/witness.h"

enum {
	/* timeout(1) signals us and then the group, and systemd each process in turn. */
	ECHO_MS = 100,
	TICK_MS = 20,
	HELD_MAX = 256,
	NS_PER_MS = 1000000,
};

/* A signal of ours, while it may yet turn out to have reached the program too. */
struct held {
	siginfo_t info;
	int64_t due_ms;
};

static struct {
	struct cli *cli;
	sigset_t inherited_mask;
	sigset_t inherited_ignored;
	struct witness witness;
	pthread_t thread;
	bool has_thread;
	atomic_bool is_over;
	pid_t program;

	/* The thread's. */
	struct held held[HELD_MAX]; /* the oldest first */
	size_t held_count;
	struct sightings unmatched; /* the witness's, which we have yet to get ourselves */
	int64_t seen_at_ms[NSIG];
	int stop_signal; /* that the program has had and not obeyed so far, or 0 */
} relay;

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * (int64_t)1000 + now.tv_nsec / NS_PER_MS;
}

static bool asks_to_stop(int number)
{
	return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static void remove_held(size_t index)
{
	relay.held_count--;
	memmove(&relay.held[index], &relay.held[index + 1],
		(relay.held_count - index) * sizeof(struct held));
}

/* Drops the newest of one signal, and says how many there were. */
static unsigned drop_held(int number, unsigned most)
{
	unsigned dropped = 0;

	for (size_t i = relay.held_count; i-- && dropped < most;) {
		if (relay.held[i].info.si_signo == number) {
			remove_held(i);
			dropped++;
		}
	}
	return dropped;
}

static void pass_on_oldest(void)
{
	const siginfo_t *info = &relay.held[0].info;

	if (info->si_code == SI_QUEUE)
		sigqueue(relay.program, info->si_signo, info->si_value);
	else
		kill(relay.program, info->si_signo);
	remove_held(0);
}

/* The kernel tells us of our children, and of our own failed writes as if we had sent those. */
static bool is_our_business(const siginfo_t *info)
{
	return info->si_code > 0 ? info->si_signo == SIGCHLD
				 : info->si_code != SI_TIMER && info->si_pid == getpid();
}

static void hold(const siginfo_t *info)
{
	/* As in the kernel, stopping and continuing cancel each other. */
	if (asks_to_stop(info->si_signo)) {
		drop_held(SIGCONT, HELD_MAX);
		relay.stop_signal = info->si_signo;
	} else if (info->si_signo == SIGCONT) {
		for (int number = SIGTSTP; number <= SIGTTOU; number++)
			drop_held(number, HELD_MAX);
		relay.stop_signal = 0;
	}
	relay.held[relay.held_count++] = (struct held){ *info, now_ms() + ECHO_MS };
}

/* What does not fit stays pending in the kernel. */
static void take_signals(int64_t wait_ms)
{
	struct timespec wait = { .tv_nsec = wait_ms > 0 ? wait_ms * NS_PER_MS : 0 };
	siginfo_t info;
	sigset_t all;

	sigfillset(&all);
	if (relay.held_count == HELD_MAX)
		nanosleep(&wait, NULL);
	for (; relay.held_count < HELD_MAX && sigtimedwait(&all, &info, &wait) > 0;
	     wait.tv_nsec = 0)
		if (!is_our_business(&info))
			hold(&info);
}

/* A program that has left our group misses what reaches all. Alone, it would have had our place. */
static void reach_other_group(int number)
{
	if (getpgid(relay.program) != getpgrp())
		kill(getpgrp() == getpid() && getpgid(relay.program) == relay.program
			     ? -relay.program
			     : relay.program,
		     number);
}

static void drop_what_reached_all(void)
{
	struct sightings seen = witness_ask(&relay.witness);
	int64_t now = now_ms();

	take_signals(0);
	for (int number = 1; number < NSIG; number++) {
		unsigned *unmatched = &relay.unmatched.of[number];

		for (unsigned i = 0; i < seen.of[number]; i++)
			reach_other_group(number);
		if (now - relay.seen_at_ms[number] > ECHO_MS)
			*unmatched = 0;
		if (seen.of[number])
			relay.seen_at_ms[number] = now;
		*unmatched += seen.of[number];
		/* Real-time signals queue. Others merge if they come close together. */
		if (number >= SIGRTMIN)
			*unmatched -= drop_held(number, *unmatched);
		else if (*unmatched && drop_held(number, HELD_MAX))
			*unmatched = 0;
	}
}

static bool program_is_stopped(void)
{
	siginfo_t info = { 0 };

	return !waitid(P_PID, (id_t)relay.program, &info, WSTOPPED | WNOHANG | WNOWAIT) &&
	       info.si_pid;
}

/* A shell takes the terminal back only once we have stopped too. */
static void stop_with_program(void)
{
	int number = relay.stop_signal;
	sigset_t one;

	if (!number || !program_is_stopped())
		return;
	relay.stop_signal = 0;
	sigemptyset(&one);
	sigaddset(&one, number);
	signal(number, SIG_DFL);
	/* While it is pending a SIGCONT cancels it, so none is missed after the second look. */
	raise(number);
	if (!program_is_stopped())
		return;
	pthread_sigmask(SIG_UNBLOCK, &one, NULL);
	pthread_sigmask(SIG_BLOCK, &one, NULL);
}

static void *run(void *unused)
{
	while (!relay.is_over) {
		int64_t due_in_ms = relay.held_count ? relay.held[0].due_ms - now_ms() : TICK_MS;

		take_signals(due_in_ms < TICK_MS ? due_in_ms : TICK_MS);

		int64_t asked_at_ms = now_ms();

		drop_what_reached_all();
		while (relay.held_count && relay.held[0].due_ms <= asked_at_ms)
			pass_on_oldest();
		stop_with_program();
	}
	return unused;
}

void signals_remember(void)
{
	struct sigaction action;

	pthread_sigmask(SIG_BLOCK, NULL, &relay.inherited_mask);
	sigemptyset(&relay.inherited_ignored);
	for (int number = 1; number < NSIG; number++)
		if (!sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN)
			sigaddset(&relay.inherited_ignored, number);
}

void signals_catch(struct cli *cli, char **argv, const char *const *command)
{
	sigset_t all;

	/* A blocked signal is kept even if we ignore it, and the program may have a handler. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	signal(SIGCHLD, SIG_DFL);
	relay.cli = cli;
	if (!witness_start(&relay.witness, argv, command))
		cli_exit(cli, CLI_EXIT_FAILED, "cannot start a process: %s", strerror(errno));
}

void signals_prepare_child(void *unused)
{
	(void)unused;
	/* What reached the group before the program was in it must be passed on after all. */
	witness_ask(&relay.witness);
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&relay.inherited_ignored, number) == 1)
			signal(number, SIG_IGN);
	pthread_sigmask(SIG_SETMASK, &relay.inherited_mask, NULL);
}

void signals_follow(void *unused, int pid)
{
	(void)unused;
	if (!pid) {
		relay.is_over = true;
		if (relay.has_thread)
			pthread_join(relay.thread, NULL);
		return;
	}
	relay.program = pid;

	int cause = pthread_create(&relay.thread, NULL, run, NULL);

	relay.has_thread = !cause;
	if (cause)
		cli_exit(relay.cli, CLI_EXIT_FAILED, "cannot start a thread: %s", strerror(cause));
}

void signals_release(void)
{
	sigset_t all;

	witness_end(&relay.witness);
	sigfillset(&all);
	while (sigtimedwait(&all, NULL, &(struct timespec){ 0 }) > 0)
		;
	pthread_sigmask(SIG_SETMASK, &relay.inherited_mask, NULL);
}
