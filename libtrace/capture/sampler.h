/* py-spy, attached to one process. It can be stopped and started again, for a file each time. */
#ifndef CAPTURE_SAMPLER_H
#define CAPTURE_SAMPLER_H

#include <sys/types.h>

#include "base/error.h"

/* Set the first four, and zero the rest. */
struct sampler {
	struct mltrace *session;
	const char *folder; /* for its files */
	unsigned rate;
	pid_t target;

	pid_t pid;          /* py-spy's, or 0 while it does not run */
	int64_t started_ns; /* Unix time */
	unsigned runs;
	unsigned files;
	unsigned failures;
	char advice[600]; /* what went wrong last, and how to fix it */
};

/* That py-spy fails is no error: it counts in `failures`. */
void sampler_start(struct sampler *sampler);
/* Asks it to write its samples and end. */
void sampler_stop(const struct sampler *sampler);
/* Without waiting: if it has ended, this saves its samples with the time of its start. */
int sampler_collect(struct sampler *sampler);

#endif
