#include "read/nsight/report.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/shell.h"
#include "base/spool.h"
#include "read/facts/decoding.h"
#include "read/format.h"
#include "read/sqlite/schemas.h"

#define TABLES                                                                                     \
	"StringIds,CUPTI_.*,NVTX_EVENTS,TARGET_INFO_(GPU|CUDA_DEVICE|SESSION_START_TIME),ThreadNames,PROCESSES,META_DATA_EXPORT,EXPORT_META_DATA,ANALYSIS_DETAILS"

enum {
	COPY_SIZE = 64 << 10,
	OPEN_FOLDERS_MAX = 8,
};

/* A private folder in $TMPDIR, and the files in it. */
struct workshop {
	char folder[PATH_MAX];
	char report[PATH_MAX + 16];
	char database[PATH_MAX + 16];
	char log[PATH_MAX + 16];
};

bool nsys_is_installed(void)
{
	const char *folders = getenv("PATH"); /* NOLINT(concurrency-mt-unsafe): nothing sets it */
	char path[PATH_MAX];
	struct text folder;

	for (struct text rest = text_of(folders ? folders : ""); text_split(&rest, ':', &folder);) {
		snprintf(path, sizeof(path), "%.*s/nsys", (int)folder.size, folder.data);
		if (!access(path, X_OK))
			return true;
	}
	return false;
}

static int refuse(const struct trace *trace)
{
	struct buffer path = { 0 };

	shell_add_word(&path, trace->path);
	fail(trace->error,
	     "an Nsight Systems report, and there is no nsys on PATH: where there is one, run nsys export --type sqlite %s and name the .sqlite file",
	     buffer_string(&path));
	buffer_release(&path);
	return -1;
}

/* It may come from a pipe or an archive, and nsys may write beside it. */
static int copy_report(const struct stream *stream, const char *path, struct error *error)
{
	FILE *copy = fopen(path, "wbe");
	char bytes[COPY_SIZE];
	int status = copy ? 0 : fail_system(error, "%s", path);

	for (uint64_t at = 0; at < stream_size(stream) && !status; at += sizeof(bytes)) {
		uint64_t left = stream_size(stream) - at;
		size_t size = left < sizeof(bytes) ? (size_t)left : sizeof(bytes);

		status = stream_read_at(stream, at, bytes, size, error);
		if (!status && fwrite(bytes, 1, size, copy) < size)
			status = fail_system(error, "%s", path);
	}
	if (copy && fclose(copy) && !status)
		status = fail_system(error, "%s", path);
	return status;
}

/* 1 if it made the database, 0 if not, or -1. */
static int run_nsys(const struct workshop *workshop, bool picks_tables, struct error *error)
{
	const char *command[] = { "nsys",
				  "export",
				  "--type=sqlite",
				  "--quiet=true",
				  "--force-overwrite=true",
				  "--output",
				  workshop->database,
				  picks_tables ? "--tables=" TABLES : workshop->report,
				  picks_tables ? workshop->report : NULL,
				  NULL };
	posix_spawn_file_actions_t actions;
	pid_t child;
	int ending = 0;

	if (posix_spawn_file_actions_init(&actions))
		return fail_memory(error);

	bool is_set_up = !posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null",
							   O_RDONLY, 0) &&
			 !posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, workshop->log,
							   O_WRONLY | O_CREAT | O_TRUNC, 0600) &&
			 !posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	int cause = is_set_up ? posix_spawnp(&child, command[0], &actions, NULL,
					     (char *const *)command, environ)
			      : ENOMEM;

	posix_spawn_file_actions_destroy(&actions);
	errno = cause;
	if (cause)
		return fail_system(error, "cannot run nsys");
	while (waitpid(child, &ending, 0) < 0)
		if (errno != EINTR)
			return fail_system(error, "cannot wait for nsys");
	return !ending && !access(workshop->database, R_OK);
}

static int quote_log(const struct workshop *workshop, struct error *error)
{
	FILE *log = fopen(workshop->log, "re");
	char said[300] = "";

	if (log) {
		said[fread(said, 1, sizeof(said) - 1, log)] = '\0';
		fclose(log);
	}
	for (char *at = said; (at = strchr(at, '\n'));)
		*at = ' ';
	return fail(error,
		    "nsys cannot export it, as when a report is cut short or newer than nsys%s%s",
		    said[0] ? ": " : "", said);
}

static int export_in(const struct workshop *workshop, struct trace *trace)
{
	int is_made = copy_report(trace->stream, workshop->report, trace->error) < 0
			      ? -1
			      : run_nsys(workshop, true, trace->error);

	/* Old releases can only export everything. */
	if (!is_made)
		is_made = run_nsys(workshop, false, trace->error);
	if (is_made <= 0)
		return is_made ? -1 : quote_log(workshop, trace->error);

	int fd = open(workshop->database, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return fail_system(trace->error, "%s", workshop->database);
	*trace->exported = stream_open(fd, trace->error);
	return *trace->exported ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	remove(path);
	return 0;
}

static int export_report(struct trace *trace)
{
	struct workshop workshop;

	if (!nsys_is_installed())
		return refuse(trace);
	snprintf(workshop.folder, sizeof(workshop.folder), "%s/mltrace-XXXXXX", spool_directory());
	if (!mkdtemp(workshop.folder))
		return fail_system(trace->error, "%s", spool_directory());
	snprintf(workshop.report, sizeof(workshop.report), "%s/in.nsys-rep", workshop.folder);
	snprintf(workshop.database, sizeof(workshop.database), "%s/out.sqlite", workshop.folder);
	snprintf(workshop.log, sizeof(workshop.log), "%s/log", workshop.folder);

	int status = export_in(&workshop, trace);

	/* NOLINTNEXTLINE(concurrency-mt-unsafe): only with FTW_CHDIR */
	nftw(workshop.folder, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS);
	return status;
}

static int report_scan(struct trace *trace, struct stream *stream, const struct sink *sink)
{
	if (trace_check_ending(trace, stream_size(stream)) < 0 ||
	    (!*trace->exported && export_report(trace) < 0))
		return -1;
	return schemas_scan(trace, *trace->exported, sink);
}

static int report_bid(struct text head)
{
	return text_starts(head, "NVIDIA Tegra Profiler Report") ? 100 : 0;
}

const struct format format_nsight_report = {
	.name = "nsys-rep",
	.traits = FORMAT_SEEKS | FORMAT_HAS_ROWS | FORMAT_STARTS_SLOWLY,
	.bid = report_bid,
	.scan = report_scan,
	.read_facts = facts_from_args,
	.each_arg = item_each_arg,
};
