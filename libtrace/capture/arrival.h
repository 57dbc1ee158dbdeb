/* One target's trace on its way to a file or pipe, which gets all of it or nothing. */
#ifndef CAPTURE_ARRIVAL_H
#define CAPTURE_ARRIVAL_H

#include <limits.h>

#include "base/spool.h"
#include "write/output.h"

/* All zeros can be released. Errors go to the session. */
struct arrival {
	struct mltrace *session;
	char path[PATH_MAX];
	bool makes_directory; /* the one that holds `path`, once there is something to put in it */
	struct output output;
	/* A pipe cannot take bytes back, so its trace waits here until it is known to be whole. */
	bool is_pipe;
	struct spool spool;
};

/* Opens `path` now unless it `makes_directory`, so that a bad one does not waste a capture. */
int arrival_init(struct arrival *arrival, struct mltrace *session, const char *path,
		 bool makes_directory);
/* Discards what was not committed. */
void arrival_release(struct arrival *arrival);

/* Starts the trace, or starts it again. */
int arrival_begin(struct arrival *arrival);
int arrival_write(struct arrival *arrival, struct text bytes);
/* Begins, and writes the content of an open file, which messages call `name`. */
int arrival_copy(struct arrival *arrival, int fd, const char *name);
int arrival_commit(struct arrival *arrival);
/* After a pipe has failed to take the trace: commits it to a file instead. */
int arrival_divert(struct arrival *arrival, const char *path);

#endif
