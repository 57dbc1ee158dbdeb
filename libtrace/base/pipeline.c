#include "base/pipeline.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdlib.h>

enum {
	SLOTS_PER_THREAD = 3,
	SLOTS_MAX = SLOTS_PER_THREAD * PIPELINE_THREADS_MAX,
	/* Below this many jobs, starting threads costs more than they save. */
	JOBS_BEFORE_THREADS = 2,
};

struct slot {
	int status;
	struct error error;
	alignas(max_align_t) char job[];
};

struct run {
	const struct pipeline *pipeline;
	struct error *error;
	size_t slot_limit;

	pthread_mutex_t claim_lock;
	size_t claimed;
	bool exhausted;

	pthread_mutex_t lock;
	pthread_cond_t slot_freed;
	/* A stack, so that the slot taken next is the one most likely to be in cache. */
	struct slot *idle[SLOTS_MAX];
	size_t idle_count;
	size_t slot_count;
	struct slot *finished[SLOTS_MAX]; /* by job number, modulo the size */
	size_t committed;
	bool committing;
	bool stopped;
	int status;
};

/* NULL once the run has stopped. */
static struct slot *take_slot(struct run *run)
{
	struct slot *slot = NULL;

	pthread_mutex_lock(&run->lock);
	while (!run->stopped && !slot) {
		if (run->idle_count)
			slot = run->idle[--run->idle_count];
		else if (run->slot_count < run->slot_limit &&
			 (slot = calloc(1, sizeof(*slot) + run->pipeline->job_size)))
			run->slot_count++;
		else if (run->slot_count)
			pthread_cond_wait(&run->slot_freed, &run->lock);
		else
			run->stopped = (run->status = fail_memory(run->error));
	}
	pthread_mutex_unlock(&run->lock);
	return slot;
}

/* With the lock held. */
static void return_slot(struct run *run, struct slot *slot)
{
	run->idle[run->idle_count++] = slot;
	pthread_cond_broadcast(&run->slot_freed);
}

/* With the lock held. A thread never waits for its turn: whoever has it commits for the others. */
static void commit_finished(struct run *run)
{
	struct slot *slot;

	while (!run->committing && (slot = run->finished[run->committed % SLOTS_MAX])) {
		if (!run->stopped) {
			int status = slot->status;

			run->committing = true;
			pthread_mutex_unlock(&run->lock);
			if (status < 0)
				*run->error = slot->error;
			else
				status = run->pipeline->commit(run->pipeline->context, slot->job,
							       run->error);
			pthread_mutex_lock(&run->lock);
			run->committing = false;
			run->stopped = status != 0;
			run->status = status < 0 ? -1 : 0;
		}
		run->finished[run->committed++ % SLOTS_MAX] = NULL;
		return_slot(run, slot);
	}
}

/* False if there was none to run. */
static bool run_one_job(struct run *run)
{
	const struct pipeline *pipeline = run->pipeline;
	struct slot *slot = take_slot(run);

	if (!slot)
		return false;

	pthread_mutex_lock(&run->claim_lock);
	int claim =
		run->exhausted ? 0 : pipeline->claim(pipeline->context, slot->job, &slot->error);
	size_t number = run->claimed++;

	run->exhausted = claim <= 0;
	pthread_mutex_unlock(&run->claim_lock);

	slot->status = claim > 0 ? pipeline->work(pipeline->context, slot->job, &slot->error) : -1;

	pthread_mutex_lock(&run->lock);
	if (claim)
		run->finished[number % SLOTS_MAX] = slot;
	else
		return_slot(run, slot);
	commit_finished(run);
	pthread_mutex_unlock(&run->lock);
	return claim > 0;
}

static void *run_jobs(void *run)
{
	while (run_one_job(run))
		;
	return NULL;
}

static void run_on_threads(struct run *run, unsigned threads)
{
	pthread_t helpers[PIPELINE_THREADS_MAX];
	unsigned started = 0;

	for (int i = 0; i < JOBS_BEFORE_THREADS; i++)
		if (!run_one_job(run))
			return;
	/* A thread that cannot start only costs speed. */
	while (started + 1 < threads && !pthread_create(&helpers[started], NULL, run_jobs, run))
		started++;
	run_jobs(run);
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
		.claim_lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
		.slot_freed = PTHREAD_COND_INITIALIZER,
	};

	run_on_threads(&run, threads);
	while (run.idle_count) {
		struct slot *slot = run.idle[--run.idle_count];

		if (pipeline->release)
			pipeline->release(slot->job);
		free(slot);
	}
	pthread_cond_destroy(&run.slot_freed);
	return run.status;
}
