/*
 * Jobs that are claimed in order, worked on by several threads, and committed in order. Whatever
 * depends on order belongs in `commit`, and then no result depends on the number of threads.
 */
#ifndef BASE_PIPELINE_H
#define BASE_PIPELINE_H

#include "base/error.h"

#define PIPELINE_THREADS_MAX 64

struct pipeline {
	void *context;
	/* A job's memory starts as zeros and is used again, so its buffers can be too. */
	size_t job_size;
	/* One at a time. 1: `job` is set up. 0: there are no more. -1: failure. */
	int (*claim)(void *context, void *job, struct error *error);
	/* Many at a time, beside `claim` and `commit`. 0 or -1. */
	int (*work)(void *context, void *job, struct error *error);
	/* One at a time, in the order of the claims. 0, 1 to stop early, or -1. */
	int (*commit)(void *context, void *job, struct error *error);
	/* Frees what a job holds, at the end. May be NULL. */
	void (*release)(void *job);
};

/* The caller is one of the threads. Of several failures, the earliest job's is reported. */
int pipeline_run(const struct pipeline *pipeline, unsigned threads, struct error *error);

#endif
