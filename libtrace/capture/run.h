/* The names of one capture: its directory here, and its identity on the servers. */
#ifndef CAPTURE_RUN_H
#define CAPTURE_RUN_H

#include <limits.h>
#include <mltrace/collect.h>

#include "base/error.h"

struct run {
	/* Where runs are kept: LOG_DIR/plugins/profile, or $TMPDIR if there is no log directory. */
	char root[PATH_MAX];
	char absolute_root[PATH_MAX];
	bool is_remote; /* the root is a URL, such as gs://bucket, which only servers can write to
			 */
	bool is_temporary;   /* we made the log directory up */
	bool made_directory; /* the run's own */
	char name[NAME_MAX];
	/*
	 * A server remembers a request to end a capture that was already over, and applies it to
	 * the next of the same id. So ids are not used twice, even where names are. The id also
	 * names the directory under a remote root, where we cannot see which names are taken.
	 */
	char id[NAME_MAX + 32];
};

/* Makes the root and the run's directory. A run that is given no name gets a new one. */
int run_init(struct run *run, const struct mltrace_collect_options *options, struct error *error);
/* Removes the directories that were made for a trace and got none. */
void run_release(struct run *run);

/* DIRECTORY/HOST.xplane.pb under `root`, with the host's name spelt as servers spell it. */
int run_file(char path[PATH_MAX], const char *root, const char *directory, const char *host,
	     struct error *error);

/* A new one in $TMPDIR, which other users cannot enter. */
int run_make_private_directory(char path[PATH_MAX], struct error *error);

/* Whether run_file() gives two hosts the same path. */
bool run_same_file(const char *host, const char *other_host);

/* Fails unless `name` can be one part of a path. `what` it is goes into the message. */
int run_check_name(const char *name, const char *what, struct error *error);

#endif
