#include "capture/sampler.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "trace/session.h"
#include "write/output.h"

#define RAW ".part"
#define MESSAGES ".txt"

/* The caller has left room for these names in PATH_MAX. */
static const char *path_of(const struct sampler *sampler, const char *suffix, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/%d-%u%s", sampler->folder, (int)sampler->target, sampler->runs,
		 suffix);
	return path;
}

/*
 * An errno. It outlives a Ctrl-C, in a process group of its own, and a scheduler's signals to all
 * processes, which it blocks. So it sees the program end, and only our SIGINT stops it before.
 */
static int spawn(pid_t *pid, const char *const *command, const char *messages)
{
	static const int for_the_program[] = { SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2 };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t blocked;
	int cause = posix_spawn_file_actions_init(&actions);

	sigemptyset(&blocked);
	for (size_t i = 0; i < COUNT_OF(for_the_program); i++)
		sigaddset(&blocked, for_the_program[i]);
	if (cause)
		return cause;
	cause = posix_spawnattr_init(&attributes);
	if (!cause) {
		if (posix_spawnattr_setflags(&attributes,
					     POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK) ||
		    posix_spawnattr_setsigmask(&attributes, &blocked) ||
		    posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0) ||
		    posix_spawn_file_actions_addopen(&actions, 1, messages, O_WRONLY | O_CREAT,
						     0666) ||
		    posix_spawn_file_actions_adddup2(&actions, 1, 2))
			cause = ENOMEM;
		else
			cause = posix_spawnp(pid, command[0], &actions, &attributes,
					     (char *const *)command, environ);
		posix_spawnattr_destroy(&attributes);
	}
	posix_spawn_file_actions_destroy(&actions);
	return cause;
}

void sampler_start(struct sampler *sampler)
{
	char raw[PATH_MAX];
	char messages[PATH_MAX];
	char target[16];
	char rate[16];
	struct timespec now;

	sampler->runs++;
	snprintf(target, sizeof(target), "%d", (int)sampler->target);
	snprintf(rate, sizeof(rate), "%u", sampler->rate);

	/* Only this format has times. Without --idle, a stack would stretch over a wait. */
	const char *const command[] = {
		"py-spy",
		"record",
		"--pid",
		target,
		"--rate",
		rate,
		"--format",
		"chrometrace",
		"--function",
		"--idle",
		"--nonblocking",
		"--output",
		path_of(sampler, RAW, raw),
		NULL,
	};

	clock_gettime(CLOCK_REALTIME, &now);
	sampler->started_ns = now.tv_sec * (int64_t)1000000000 + now.tv_nsec;

	int cause = spawn(&sampler->pid, command, path_of(sampler, MESSAGES, messages));

	if (!cause)
		return;
	unlink(messages);
	sampler->pid = 0;
	sampler->failures++;
	snprintf(sampler->advice, sizeof(sampler->advice),
		 "cannot run py-spy: %s; 'pip install py-spy' puts it on the PATH",
		 strerror(cause));
}

void sampler_stop(const struct sampler *sampler)
{
	if (sampler->pid)
		kill(sampler->pid, SIGINT);
}

static void explain_failure(struct sampler *sampler)
{
	char path[PATH_MAX];
	char bytes[4096];
	int fd = open(path_of(sampler, MESSAGES, path), O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : file_read(fd, bytes, sizeof(bytes));
	struct text said = { bytes, size > 0 ? (size_t)size : 0 };
	struct text line = TEXT("it was ended before it had written anything");

	if (fd >= 0)
		close(fd);
	sampler->failures++;
	if (text_find(said, "ermission") || text_find(said, "not permitted")) {
		snprintf(
			sampler->advice, sizeof(sampler->advice),
			"py-spy may not attach to the program; run 'sudo sysctl kernel.yama.ptrace_scope=0', or start the container with --cap-add SYS_PTRACE");
		return;
	}
	for (struct text next; text_split(&said, '\n', &next) && !text_starts(line, "Error");)
		if (next.size && !text_starts(next, "py-spy>"))
			line = next;
	snprintf(
		sampler->advice, sizeof(sampler->advice),
		"py-spy failed: %.*s; 'pip install --upgrade py-spy' gets one that knows the newest Pythons",
		TEXT_ARGS(line));
}

static int copy_events(struct output *output, int fd, struct error *error)
{
	char bytes[1 << 16];
	ssize_t size;

	while ((size = file_read(fd, bytes, sizeof(bytes))) > 0)
		if (output_write(output, (struct text){ bytes, (size_t)size }) < 0)
			return -1;
	return size < 0 ? fail_system(error, "cannot read py-spy's samples") : 0;
}

/* py-spy writes a bare array, which has no place for the time that its clock began. */
static int save_samples(struct sampler *sampler, int fd)
{
	char path[PATH_MAX];
	struct output output;
	int status = output_open(&output, sampler->session, path_of(sampler, ".json.gz", path), 0);

	if (!status) {
		buffer_printf(&output.buffer, "{\"baseTimeNanoseconds\":%lld,\"traceEvents\":",
			      (long long)sampler->started_ns);
		status = copy_events(&output, fd, &sampler->session->error);
		buffer_add_string(&output.buffer, "}\n");
	}
	status = output_close(&output, status);
	sampler->files += !status;
	return status;
}

int sampler_collect(struct sampler *sampler)
{
	char path[PATH_MAX];
	int ending = 0;
	int status = 0;

	if (!sampler->pid || !waitpid(sampler->pid, &ending, WNOHANG))
		return 0;
	sampler->pid = 0;

	int fd = open(path_of(sampler, RAW, path), O_RDONLY | O_CLOEXEC);

	if (fd < 0 || ending)
		explain_failure(sampler);
	else
		status = save_samples(sampler, fd);
	if (fd >= 0)
		close(fd);
	unlink(path);
	unlink(path_of(sampler, MESSAGES, path));
	return status;
}
