/*
 * Runs a program with TORCH_TRACE set, and has py-spy sample each process that writes a log.
 * py-spy is attached rather than put in front: it would lose the program's exit status, mix its
 * messages with the program's output, and kill the program when sampling stops.
 */
#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <mltrace/compiles.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/options.h"
#include "capture/program.h"
#include "capture/sampler.h"
#include "read/torch_trace/entry.h"
#include "trace/session.h"

#define SETTING "TORCH_TRACE="

enum {
	DEFAULT_RATE = 100,
	RATE_MAX = 10000,
	TICKS_PER_SECOND = 50,
	TICKS_PER_LOOK = 5, /* at what the program has loaded */
	FAILURES_MAX = 2,
	PATIENCE_TICKS = 120 * TICKS_PER_SECOND, /* for py-spy to write its file */
	NAME_ROOM = 64,                          /* for the names inside the folder */
};

struct watched {
	struct sampler sampler;
	uint64_t active_tick; /* when its log last grew */
	bool has_log;
	bool is_stopping;
	bool is_wanted; /* to be started, if it does not run */
};

struct log {
	off_t size;
	size_t owner; /* 1 + an index into `watched`, or 0 */
};

struct recorder {
	struct mltrace *session;
	struct mltrace_compile_record_options options;
	char setting[sizeof(SETTING) + PATH_MAX];
	char samples[PATH_MAX];
	DIR *logs;
	pid_t program;
	uint64_t tick;
	ARRAY(struct watched) watched;
	struct names log_names;
	ARRAY(struct log) logs_seen; /* by name */
};

static int make_folder(struct recorder *recorder)
{
	const char *given = recorder->options.folder;
	struct error *error = &recorder->session->error;
	char *logs = recorder->setting + strlen(SETTING);
	char folder[PATH_MAX];

	snprintf(folder, sizeof(folder), "%s", given);
	/* It must be new, and its path absolute: the program may change its directory. */
	if (file_make_directories(dirname(folder)) < 0 || mkdir(given, 0777) < 0 ||
	    !realpath(given, folder))
		return fail_system(error, "cannot make %s", given);
	if (strlen(folder) > PATH_MAX - NAME_ROOM)
		return fail(error, "the folder's path is too long: %s", folder);
	snprintf(recorder->setting, sizeof(recorder->setting), SETTING "%.*s/logs",
		 PATH_MAX - NAME_ROOM, folder);
	snprintf(recorder->samples, sizeof(recorder->samples), "%.*s/samples", PATH_MAX - NAME_ROOM,
		 folder);
	if (mkdir(logs, 0777) < 0 || mkdir(recorder->samples, 0777) < 0 ||
	    !(recorder->logs = opendir(logs)))
		return fail_system(error, "cannot write in %s", given);
	return 0;
}

/* 1 + its index, or 0 if memory is short. */
static size_t watch(struct recorder *recorder, pid_t pid)
{
	struct watched watched = { .sampler = { .session = recorder->session,
						.folder = recorder->samples,
						.rate = recorder->options.rate,
						.target = pid } };

	for (size_t i = 0; i < recorder->watched.count; i++)
		if (recorder->watched.items[i].sampler.target == pid)
			return i + 1;
	return array_push(&recorder->watched, watched) ? recorder->watched.count : 0;
}

/* The process that a log's first line names; 0 while that line is not there. */
static pid_t writer_of(const struct recorder *recorder, const char *name)
{
	char head[1024];
	int fd = openat(dirfd(recorder->logs), name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : file_read(fd, head, sizeof(head));
	struct text envelope;
	int64_t pid;

	if (fd >= 0)
		close(fd);
	return size > 0 && entry_head((struct text){ head, (size_t)size }, &pid, &envelope) &&
			       pid <= INT_MAX
		       ? (pid_t)pid
		       : 0;
}

static int look_at_log(struct recorder *recorder, const char *name)
{
	struct error *error = &recorder->session->error;
	struct stat file;
	uint32_t id;

	if (fstatat(dirfd(recorder->logs), name, &file, 0) < 0 || !S_ISREG(file.st_mode))
		return 0;
	if (names_intern(&recorder->log_names, text_of(name), &id, error) < 0)
		return -1;
	if (!array_extend(&recorder->logs_seen, (size_t)id + 1))
		return fail_memory(error);

	struct log *log = &recorder->logs_seen.items[id];

	if (file.st_size == log->size)
		return 0;
	log->size = file.st_size;

	pid_t writer = log->owner ? 0 : writer_of(recorder, name);

	if (writer && !(log->owner = watch(recorder, writer)))
		return fail_memory(error);
	if (log->owner) {
		struct watched *watched = &recorder->watched.items[log->owner - 1];

		watched->has_log = watched->is_wanted = true;
		watched->active_tick = recorder->tick;
	}
	return 0;
}

static int look_at_logs(struct recorder *recorder)
{
	rewinddir(recorder->logs);
	for (const struct dirent *entry; (entry = readdir(recorder->logs));)
		if (look_at_log(recorder, entry->d_name) < 0)
			return -1;
	return 0;
}

/*
 * py-spy takes a moment to attach, so it does not wait for the program's own first compile. It
 * cannot begin at once either, since it gives up on a Python that is still starting.
 */
static int look_at_program(struct recorder *recorder)
{
	if (recorder->watched.count || recorder->tick % TICKS_PER_LOOK ||
	    !program_has_loaded(recorder->program, "libtorch_python"))
		return 0;
	if (!watch(recorder, recorder->program))
		return fail_memory(&recorder->session->error);
	recorder->watched.items[0].is_wanted = true;
	recorder->watched.items[0].active_tick = recorder->tick;
	return 0;
}

/* Once a log has been still for the longest time that is kept of a compile, samples are useless. */
static int tend(struct recorder *recorder, struct watched *watched)
{
	struct sampler *sampler = &watched->sampler;
	uint64_t limit = (uint64_t)recorder->options.max_seconds * TICKS_PER_SECOND;

	if (sampler_collect(sampler) < 0)
		return -1;
	if (!sampler->pid) {
		/* A log from another pid namespace names some stranger. */
		if (watched->is_wanted && sampler->failures < FAILURES_MAX &&
		    program_descends(sampler->target, recorder->program))
			sampler_start(sampler);
		watched->is_wanted = watched->is_stopping = false;
	} else if (!watched->is_stopping && limit &&
		   recorder->tick - watched->active_tick > limit) {
		sampler_stop(sampler);
		watched->is_stopping = true;
		watched->is_wanted = false;
	}
	return 0;
}

static int look_around(struct recorder *recorder)
{
	if (look_at_logs(recorder) < 0 || look_at_program(recorder) < 0)
		return -1;
	for (size_t i = 0; i < recorder->watched.count; i++)
		if (tend(recorder, &recorder->watched.items[i]) < 0)
			return -1;
	return 0;
}

static void wait_a_tick(struct recorder *recorder)
{
	nanosleep(&(struct timespec){ 0, 1000000000 / TICKS_PER_SECOND }, NULL);
	recorder->tick++;
}

/* Whatever goes wrong here, the program runs to its end. */
static int follow_program(struct recorder *recorder, int *exit_status)
{
	const struct mltrace_compile_record_options *options = &recorder->options;
	int status = 0;
	siginfo_t ended = { 0 };
	int ending;

	if (options->follow)
		options->follow(options->signal_context, recorder->program);
	while (!waitid(P_PID, (id_t)recorder->program, &ended, WEXITED | WNOHANG | WNOWAIT) &&
	       !ended.si_pid) {
		int number = options->signal ? options->signal(options->signal_context) : 0;

		if (number)
			kill(recorder->program, number);
		if (!status)
			status = look_around(recorder);
		wait_a_tick(recorder);
	}
	if (options->follow)
		options->follow(options->signal_context, 0);
	if (waitpid(recorder->program, &ending, 0) < 0)
		return fail_system(&recorder->session->error, "cannot wait for the program");
	*exit_status = WIFSIGNALED(ending) ? 128 + WTERMSIG(ending) : WEXITSTATUS(ending);
	return status < 0 ? -1 : look_at_logs(recorder);
}

static int finish_sampler(struct recorder *recorder, struct watched *watched)
{
	struct sampler *sampler = &watched->sampler;
	int status = 0;

	for (unsigned waited = 0; !(status = sampler_collect(sampler)) && sampler->pid; waited++) {
		if (waited == PATIENCE_TICKS)
			kill(sampler->pid, SIGKILL);
		wait_a_tick(recorder);
	}
	if (status < 0 || !watched->has_log || sampler->files)
		return status;
	return session_warn(recorder->session, "no Python stacks for a process that compiled: %s",
			    sampler->failures
				    ? sampler->advice
				    : "it ended too soon, or is not one that the program started");
}

static int record(struct recorder *recorder, struct mltrace_compile_recording *result)
{
	int status = follow_program(recorder, &result->exit_status);

	for (size_t i = 0; i < recorder->watched.count; i++)
		sampler_stop(&recorder->watched.items[i].sampler);
	for (size_t i = 0; i < recorder->watched.count; i++) {
		struct watched *watched = &recorder->watched.items[i];

		if (finish_sampler(recorder, watched) < 0)
			status = -1;
		result->has_logs |= watched->has_log;
		result->has_samples |= watched->has_log && watched->sampler.files;
	}
	return status;
}

static int check_options(struct mltrace_compile_record_options *options, struct error *error)
{
	if (!options->command || !options->command[0] || !options->folder)
		return fail_usage(error, "name a command to record, and a folder");
	if (options->rate > RATE_MAX)
		return fail_usage(error, "--rate %u: the most is %d", options->rate, RATE_MAX);
	if (!options->rate)
		options->rate = DEFAULT_RATE;
	return 0;
}

int mltrace_compile_record(struct mltrace *handle,
			   const struct mltrace_compile_record_options *options,
			   struct mltrace_compile_recording *result)
{
	struct recorder recorder = { .session = handle };
	struct error *error = &handle->error;

	*result = (struct mltrace_compile_recording){ .exit_status = -1 };
	if (options_copy(&recorder.options, sizeof(recorder.options), options, error) < 0 ||
	    check_options(&recorder.options, error) < 0 || make_folder(&recorder) < 0)
		return error->code;
	recorder.program = program_start(&recorder.options, recorder.setting, error);

	int status = recorder.program < 0 ? -1 : record(&recorder, result);

	/* Each goes only if it is empty. */
	closedir(recorder.logs);
	rmdir(recorder.setting + strlen(SETTING));
	rmdir(recorder.samples);
	rmdir(recorder.options.folder);
	array_release(&recorder.watched);
	names_release(&recorder.log_names);
	array_release(&recorder.logs_seen);
	return session_result(handle, status);
}
