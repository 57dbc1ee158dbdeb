#include "capture/program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"

enum {
	GENERATIONS_MAX = 64,
};

/* NULL if memory is short. */
static const char **environment_with(const char *setting)
{
	size_t name_size = strcspn(setting, "=") + 1;
	size_t count = 0;

	while (environ && environ[count])
		count++;

	const char **list = (const char **)calloc(count + 2, sizeof(*list));
	size_t kept = 0;

	if (!list)
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (strncmp(environ[i], setting, name_size) != 0)
			list[kept++] = environ[i];
	list[kept] = setting;
	return list;
}

/* If the command cannot be run, errno goes to `report`. */
static _Noreturn void become(const struct mltrace_compile_record_options *options,
			     const char **environment, int report)
{
	const char *const *command = options->command;

	/* We cannot pass on a SIGKILL that was meant for the program, but the kernel can. */
	prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
	/* Where Yama lets a process trace only its descendants, a sibling needs this consent. */
	prctl(PR_SET_PTRACER, (unsigned long)getppid(), 0, 0, 0);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	if (options->prepare_child)
		options->prepare_child(options->signal_context);
	execvpe(command[0], (char *const *)command, (char *const *)environment);

	int cause = errno;

	_exit(write(report, &cause, sizeof(cause)) < 0 ? 126 : 127);
}

pid_t program_start(const struct mltrace_compile_record_options *options, const char *setting,
		    struct error *error)
{
	const char *const *command = options->command;
	const char **environment = environment_with(setting);
	int report[2];

	if (!environment || pipe2(report, O_CLOEXEC) < 0) {
		free((void *)environment);
		return fail_system(error, "cannot run %s", command[0]);
	}

	pid_t pid = fork();
	int cause = errno;

	if (!pid)
		become(options, environment, report[1]);
	free((void *)environment);
	close(report[1]);
	if (pid > 0 && file_read(report[0], &cause, sizeof(cause)) > 0) {
		waitpid(pid, NULL, 0);
		pid = -1;
	}
	close(report[0]);
	errno = cause;
	return pid > 0 ? pid : fail_system(error, "cannot run %s", command[0]);
}

/* Copies the first line of /proc/PID/FILE that has `part` in it. */
static bool find_line(pid_t pid, const char *file, const char *part, char *line, int size)
{
	bool is_found = false;

	snprintf(line, (size_t)size, "/proc/%d/%s", (int)pid, file);

	FILE *stream = fopen(line, "re");

	if (!stream)
		return false;
	while (!is_found && fgets(line, size, stream))
		is_found = strstr(line, part);
	fclose(stream);
	return is_found;
}

bool program_descends(pid_t pid, pid_t ancestor)
{
	static const char key[] = "PPid:\t";
	char line[256];
	uint64_t parent;

	for (int i = 0; i < GENERATIONS_MAX && pid != ancestor; i++) {
		if (!find_line(pid, "status", key, line, sizeof(line)) ||
		    !text_leading_u64(text_from(text_of(line), strlen(key)), &parent))
			return false;
		pid = (pid_t)parent;
	}
	return pid == ancestor;
}

bool program_has_loaded(pid_t pid, const char *library)
{
	char line[4352];

	return find_line(pid, "maps", library, line, sizeof(line));
}
