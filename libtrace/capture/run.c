#include "capture/run.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/random.h"
#include "base/spool.h"

#define NAME_SIZE_MAX 200

int run_check_name(const char *name, const char *what, struct error *error)
{
	if (!*name || *name == '.' || strchr(name, '/') || strlen(name) > NAME_SIZE_MAX)
		return fail_usage(error, "the %s '%.300s' cannot be a file's name", what, name);
	return 0;
}

int run_file(char path[PATH_MAX], const char *root, const char *directory, const char *host,
	     struct error *error)
{
	if (snprintf(path, PATH_MAX, "%s/%s/%s.xplane.pb", root, directory, host) >= PATH_MAX)
		return fail(error, "a path is too long: %.200s", path);
	for (char *colon = strrchr(path, '/'); (colon = strchr(colon, ':'));)
		*colon = '_';
	return 0;
}

static int use_log_dir(struct run *run, const char *log_dir, struct error *error)
{
	const char *slash = text_ends(text_of(log_dir), "/") ? "" : "/";

	if (!*log_dir)
		return fail_usage(error, "the log directory's name is empty");
	if (snprintf(run->root, PATH_MAX, "%s%splugins/profile", log_dir, slash) >= PATH_MAX)
		return fail(error, "a path is too long: %.200s", log_dir);
	run->is_remote = strstr(log_dir, "://") != NULL;
	if (run->is_remote)
		return 0;
	if (file_make_directories(run->root) < 0)
		return fail_system(error, "cannot create %s", run->root);
	return access(run->root, W_OK | X_OK) < 0
		       ? fail_system(error, "cannot write to %s", run->root)
		       : 0;
}

static int use_new_log_dir(struct run *run, struct error *error)
{
	char log_dir[PATH_MAX];

	snprintf(log_dir, sizeof(log_dir), "%s/mltrace-XXXXXX", spool_directory());
	if (!mkdtemp(log_dir))
		return fail_system(error, "cannot create a directory in %s", spool_directory());
	if (use_log_dir(run, log_dir, error) < 0)
		return -1;
	run->is_temporary = true;
	return 0;
}

static int set_root(struct run *run, const struct mltrace_collect_options *options,
		    struct error *error)
{
	if (options->path)
		snprintf(run->root, sizeof(run->root), "%s", spool_directory());
	else if ((options->log_dir ? use_log_dir(run, options->log_dir, error)
				   : use_new_log_dir(run, error)) < 0)
		return -1;
	if (run->is_remote || !realpath(run->root, run->absolute_root))
		memcpy(run->absolute_root, run->root, sizeof(run->root));
	return 0;
}

static bool name_is_taken(const struct run *run)
{
	char path[sizeof(run->root) + sizeof(run->name)];

	snprintf(path, sizeof(path), "%s/%s", run->root, run->name);
	return !access(path, F_OK);
}

/* The local time. A second run within one second gets "_2". */
static void invent_name(struct run *run)
{
	time_t now = time(NULL);
	struct tm parts = { 0 };

	localtime_r(&now, &parts);

	size_t size = strftime(run->name, sizeof(run->name), "%Y_%m_%d_%H_%M_%S", &parts);

	for (unsigned number = 2; name_is_taken(run); number++)
		snprintf(run->name + size, sizeof(run->name) - size, "_%u", number);
}

int run_init(struct run *run, const struct mltrace_collect_options *options, struct error *error)
{
	uint32_t salt;

	if ((options->run && run_check_name(options->run, "run", error) < 0) ||
	    set_root(run, options, error) < 0)
		return -1;
	if (options->run)
		snprintf(run->name, sizeof(run->name), "%s", options->run);
	else
		invent_name(run);
	random_fill(&salt, sizeof(salt));
	if (run->is_remote)
		snprintf(run->id, sizeof(run->id), "%s", run->name);
	else
		snprintf(run->id, sizeof(run->id), "%s_%08x", run->name, salt);
	return 0;
}

void run_release(struct run *run)
{
	if (run->is_temporary && !rmdir(run->root) && !rmdir(dirname(run->root)))
		rmdir(dirname(run->root));
}
