/*
 * One target's trace on its way to a file or pipe, which gets all of it or nothing. A capture
 * cannot be taken again, so it never replaces a file that holds anything.
 */
#ifndef CAPTURE_ARRIVAL_H
#define CAPTURE_ARRIVAL_H

#include <limits.h>

#include "base/spool.h"
#include "write/output.h"

enum arrival_place {
	ARRIVAL_NAMED,  /* by the user */
	ARRIVAL_IN_RUN, /* whose directory other captures may share */
	ARRIVAL_REMOTE, /* only the server can write there */
};

/* All zeros can be released. Errors go to the session. */
struct arrival {
	struct mltrace *session;
	char path[PATH_MAX];
	enum arrival_place place;
	char hidden_path[PATH_MAX]; /* of a file, from its last byte until it has a free name */
	struct output output;
	/* A pipe cannot take bytes back, so its trace waits here until it is known to be whole. */
	bool is_pipe;
	struct spool spool;
};

/* Tries `path` now, so that a bad or taken one does not waste a capture. */
int arrival_init(struct arrival *arrival, struct mltrace *session, const char *path,
		 enum arrival_place place);
/* Discards what was not committed. */
void arrival_release(struct arrival *arrival);

/* Starts the trace, or starts it again. */
int arrival_begin(struct arrival *arrival);
int arrival_write(struct arrival *arrival, struct text bytes);
/* Begins, and writes the content of an open file, which messages call `name`. */
int arrival_copy(struct arrival *arrival, int fd, const char *name);
/* If `path` has been taken meanwhile, it is changed, with a warning. */
int arrival_commit(struct arrival *arrival);
/* After a pipe has failed to take the trace: commits it to a file instead. */
int arrival_divert(struct arrival *arrival, const char *path);

#endif
