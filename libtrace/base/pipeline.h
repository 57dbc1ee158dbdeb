/*
 * Jobs that pass through up to five stages, on several threads. Whatever depends on order belongs
 * in `settle` or `commit`, and then no result depends on the number of threads.
 */
#ifndef BASE_PIPELINE_H
#define BASE_PIPELINE_H

#include <stddef.h>

#include "base/error.h"

#define PIPELINE_THREADS_MAX 64

/* One call of a stage. */
struct turn {
	unsigned thread; /* from 0, and below the number that was asked for */
	struct error *error;
	struct pipeline_run *run;
};

/* 0 or -1. */
typedef int pipeline_stage(void *context, void *job, struct turn *turn);

/* Any stage but `claim` may be NULL. Different stages run side by side. */
struct pipeline {
	void *context;
	/* A job's memory starts as zeros and is used again, so its buffers can be too. */
	size_t job_size;
	bool starts_at_once; /* else threads start only once there have been a few jobs */
	bool has_large_jobs; /* run no further ahead than the threads need */
	/* One at a time. 1: `job` is set up. 0: there are no more. -1: failure. */
	int (*claim)(void *context, void *job, struct error *error);
	pipeline_stage *parse;  /* many at a time */
	pipeline_stage *settle; /* one at a time, in the order of the claims */
	pipeline_stage *work;   /* many at a time */
	pipeline_stage *commit; /* one at a time, in the order of the claims */
	/* Frees what a job holds, at the end. */
	void (*release)(void *job);
};

/* The caller is one of the threads. A failure ends the run once the jobs before it are committed.
 */
int pipeline_run(const struct pipeline *pipeline, unsigned threads, struct error *error);
/*
 * For `settle`, before it changes what `work` or `commit` may be reading: returns once all earlier
 * jobs are committed, or with -1 if one of them failed.
 */
int pipeline_drain(struct turn *turn);

#endif
