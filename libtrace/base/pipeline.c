#include "base/pipeline.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdlib.h>

enum {
	SLOTS_PER_THREAD = 3,
	SLOTS_MAX = SLOTS_PER_THREAD * PIPELINE_THREADS_MAX,
	/* Below this many jobs, starting threads costs more than they save. */
	JOBS_BEFORE_THREADS = 3,
};

struct slot {
	int status;
	bool is_finished;
	struct error error;
	alignas(max_align_t) char job[];
};

/* The lock guards all of it. Each function below is entered and left with the lock held. */
struct run {
	const struct pipeline *pipeline;
	struct error *error;
	size_t slot_limit;
	pthread_mutex_t lock;
	pthread_cond_t changed;

	/* A stack, so that the slot taken next is the one most likely to be in cache. */
	struct slot *idle[SLOTS_MAX];
	size_t idle_count;
	size_t slot_count;

	struct slot *jobs[SLOTS_MAX]; /* by number, modulo the size */
	size_t claimed;
	size_t started;
	size_t committed;
	bool claiming;
	bool committing;
	bool exhausted;
	bool stopped;
	int status;
};

static void stop(struct run *run, int status)
{
	run->stopped = true;
	run->status = status < 0 ? -1 : 0;
}

/* NULL if all are in use. */
static struct slot *take_slot(struct run *run)
{
	if (run->idle_count)
		return run->idle[--run->idle_count];
	if (run->slot_count == run->slot_limit)
		return NULL;

	struct slot *slot = calloc(1, sizeof(*slot) + run->pipeline->job_size);

	run->slot_count += slot != NULL;
	if (!run->slot_count)
		stop(run, fail_memory(run->error));
	return slot;
}

/* False if this thread cannot claim now. */
static bool claim_job(struct run *run)
{
	const struct pipeline *pipeline = run->pipeline;
	struct slot *slot = run->claiming || run->exhausted ? NULL : take_slot(run);

	if (!slot)
		return run->stopped;
	run->claiming = true;
	if (pipeline->claims_are_slow)
		pthread_mutex_unlock(&run->lock);
	slot->status = pipeline->claim(pipeline->context, slot->job, &slot->error);
	if (pipeline->claims_are_slow)
		pthread_mutex_lock(&run->lock);
	run->claiming = false;
	run->exhausted = slot->status <= 0;
	slot->is_finished = false;
	if (slot->status)
		run->jobs[run->claimed++ % SLOTS_MAX] = slot;
	else
		run->idle[run->idle_count++] = slot;
	if (run->exhausted)
		pthread_cond_broadcast(&run->changed);
	else if (pipeline->claims_are_slow)
		pthread_cond_signal(&run->changed);
	return true;
}

/* A thread never waits for its turn: whoever has it commits for the others. */
static void commit_finished(struct run *run)
{
	while (!run->committing && !run->stopped && run->committed < run->claimed) {
		struct slot *slot = run->jobs[run->committed % SLOTS_MAX];
		int status = slot->status;

		if (!slot->is_finished)
			return;
		run->committing = true;
		pthread_mutex_unlock(&run->lock);
		if (status < 0)
			*run->error = slot->error;
		else
			status = run->pipeline->commit(run->pipeline->context, slot->job,
						       run->error);
		pthread_mutex_lock(&run->lock);
		run->committing = false;
		run->committed++;
		run->idle[run->idle_count++] = slot;
		if (status)
			stop(run, status);
		pthread_cond_broadcast(&run->changed);
	}
}

static void work_on_job(struct run *run)
{
	struct slot *slot = run->jobs[run->started++ % SLOTS_MAX];
	int status = slot->status;

	pthread_mutex_unlock(&run->lock);
	if (status > 0)
		status = run->pipeline->work(run->pipeline->context, slot->job, &slot->error);
	pthread_mutex_lock(&run->lock);
	slot->status = status;
	slot->is_finished = true;
	commit_finished(run);
}

/* Until there is nothing left for this thread, or `limit` jobs have been claimed. */
static void run_jobs(struct run *run, size_t limit)
{
	while (!run->stopped && run->claimed < limit) {
		bool has_work = run->started < run->claimed;

		/* Slow claims set the pace, so whoever makes them leaves the work to others. */
		if ((!has_work || run->pipeline->claims_are_slow) && claim_job(run))
			continue;
		if (has_work)
			work_on_job(run);
		else if (run->exhausted)
			return;
		else
			pthread_cond_wait(&run->changed, &run->lock);
	}
}

static void *help(void *context)
{
	struct run *run = context;

	pthread_mutex_lock(&run->lock);
	run_jobs(run, SIZE_MAX);
	pthread_mutex_unlock(&run->lock);
	return NULL;
}

static void run_on_threads(struct run *run, unsigned threads)
{
	pthread_t helpers[PIPELINE_THREADS_MAX];
	unsigned started = 0;

	pthread_mutex_lock(&run->lock);
	run_jobs(run, JOBS_BEFORE_THREADS);
	if (run->exhausted || run->stopped)
		threads = 1;
	pthread_mutex_unlock(&run->lock);
	/* A thread that cannot start only costs speed. */
	while (started + 1 < threads && !pthread_create(&helpers[started], NULL, help, run))
		started++;
	help(run);
	while (started)
		pthread_join(helpers[--started], NULL);
}

int pipeline_run(const struct pipeline *pipeline, unsigned threads, struct error *error)
{
	threads = threads < 1 ? 1 : threads < PIPELINE_THREADS_MAX ? threads : PIPELINE_THREADS_MAX;

	struct run run = {
		.pipeline = pipeline,
		.error = error,
		.slot_limit = (size_t)threads * SLOTS_PER_THREAD,
		.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.changed = PTHREAD_COND_INITIALIZER,
	};

	run_on_threads(&run, threads);
	while (run.committed < run.claimed)
		run.idle[run.idle_count++] = run.jobs[run.committed++ % SLOTS_MAX];
	while (run.idle_count) {
		struct slot *slot = run.idle[--run.idle_count];

		if (pipeline->release)
			pipeline->release(slot->job);
		free(slot);
	}
	pthread_cond_destroy(&run.changed);
	return run.status;
}
