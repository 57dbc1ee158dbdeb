#include "capture/run.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/platform.h"
#include "base/random.h"
#include "base/spool.h"

#define NAME_SIZE_MAX 200
#define DIRECTORY_MAX (PATH_MAX + NAME_MAX)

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

static int file_character(char c)
{
	return c == ':' ? '_' : c;
}

bool run_same_file(const char *host, const char *other_host)
{
	for (; file_character(*host) == file_character(*other_host); host++, other_host++)
		if (!*host)
			return true;
	return false;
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

int run_make_private_directory(char path[PATH_MAX], struct error *error)
{
	snprintf(path, PATH_MAX, "%s/mltrace-XXXXXX", spool_directory());
	if (!mkdtemp(path))
		return fail_system(error, "cannot create a directory in %s", spool_directory());
	return 0;
}

static int use_new_log_dir(struct run *run, struct error *error)
{
	char log_dir[PATH_MAX];

	if (run_make_private_directory(log_dir, error) < 0 || use_log_dir(run, log_dir, error) < 0)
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

static const char *directory_path(const struct run *run, char path[DIRECTORY_MAX])
{
	snprintf(path, DIRECTORY_MAX, "%s/%s", run->root, run->name);
	return path;
}

/* Making it is what claims the name. A second run within one second gets "_2". */
static int make_directory(struct run *run, bool may_exist, struct error *error)
{
	size_t size = strlen(run->name);
	char path[DIRECTORY_MAX];

	for (unsigned number = 2; mkdir(directory_path(run, path), ALL_PERMISSIONS) < 0; number++) {
		if (errno != EEXIST)
			return fail_system(error, "cannot create %s", path);
		if (may_exist)
			return 0;
		snprintf(run->name + size, sizeof(run->name) - size, "_%u", number);
	}
	run->made_directory = true;
	return 0;
}

static void name_by_time(struct run *run)
{
	time_t now = time(NULL);
	struct tm parts = { 0 };

	localtime_r(&now, &parts);
	strftime(run->name, sizeof(run->name), "%Y_%m_%d_%H_%M_%S", &parts);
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
		name_by_time(run);
	if (!options->path && !run->is_remote &&
	    make_directory(run, options->run != NULL, error) < 0)
		return -1;
	random_fill(&salt, sizeof(salt));
	snprintf(run->id, sizeof(run->id), "%s_%08x", run->name, salt);
	return 0;
}

void run_release(struct run *run)
{
	char path[DIRECTORY_MAX];

	/* Each call fails unless the directory is empty. */
	if (run->made_directory)
		rmdir(directory_path(run, path));
	if (run->is_temporary && !rmdir(run->root) && !rmdir(dirname(run->root)))
		rmdir(dirname(run->root));
}
