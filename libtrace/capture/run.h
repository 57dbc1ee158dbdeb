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
	bool is_temporary; /* we made the log directory up */
	char name[NAME_MAX];
	/*
	 * A server remembers a request to end a capture that was already over, and applies it to
	 * the next of the same id. So ids are not used twice, even where names are.
	 */
	char id[NAME_MAX + 32];
};

/* Makes the root, and checks that we can write there. */
int run_init(struct run *run, const struct mltrace_collect_options *options, struct error *error);
/* Removes a temporary log directory that got no trace. */
void run_release(struct run *run);

/* DIRECTORY/HOST.xplane.pb under `root`, with the host's name spelt as servers spell it. */
int run_file(char path[PATH_MAX], const char *root, const char *directory, const char *host,
	     struct error *error);

/* Fails unless `name` can be one part of a path. `what` it is goes into the message. */
int run_check_name(const char *name, const char *what, struct error *error);

#endif
