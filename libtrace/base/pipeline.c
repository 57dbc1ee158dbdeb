#include "base/pipeline.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/platform.h"

enum {
	SLOTS_PER_THREAD = 3,
	SLOTS_MAX = SLOTS_PER_THREAD * PIPELINE_THREADS_MAX,
	/* Below this many jobs, starting threads costs more than they save. */
	JOBS_BEFORE_THREADS = 2,
	/* Stacks count against `ulimit -d`, and the usual 8 MiB for each would use it up. */
	STACK_SIZE = 2 << 20,
};

/* What a job waits for. */
enum need {
	NEEDS_NOTHING,
	NEEDS_SETTLE,
	NEEDS_WORK,
	NEEDS_COMMIT,
};

struct slot {
	enum need need;
	bool has_failed;
	/* Claims and parses run ahead of the rest, so their errors wait here for their turn. */
	struct error early_error;
	alignas(max_align_t) char job[];
};

struct pipeline_run {
	const struct pipeline *pipeline;
	struct error *error;
	size_t slot_limit;

	pthread_mutex_t claim_lock;
	size_t claimed;
	bool claims_ended;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	/* A stack, so that the slot taken next is the one most likely to be in cache. */
	struct slot *idle[SLOTS_MAX];
	size_t idle_count;
	size_t slot_count;
	struct slot *parsed[SLOTS_MAX]; /* by job number, modulo the size */
	size_t settled;
	size_t committed;
	unsigned threads_begun;
	bool is_exhausted;
	bool is_failing; /* so no later job is settled */
	bool has_failed;
};

/* A function of its own, so that a profile shows how much of a job more threads would share. */
static __attribute__((noinline)) bool fails_side_by_side(const struct pipeline *pipeline,
							 pipeline_stage *stage, void *job,
							 struct turn *turn)
{
	return stage(pipeline->context, job, turn) < 0;
}

/* From here on, a function is called with the lock held, and may let it go meanwhile. */
static void run_stage(struct pipeline_run *run, pipeline_stage *stage, struct slot *slot,
		      unsigned thread)
{
	struct turn turn = { thread, run->error, run };

	slot->need = NEEDS_NOTHING;
	if (stage && !slot->has_failed && !run->has_failed) {
		pthread_mutex_unlock(&run->lock);
		slot->has_failed =
			stage == run->pipeline->work
				? fails_side_by_side(run->pipeline, stage, slot->job, &turn)
				: stage(run->pipeline->context, slot->job, &turn) < 0;
		pthread_mutex_lock(&run->lock);
	}
	pthread_cond_broadcast(&run->changed);
}

static struct slot *waiting(const struct pipeline_run *run, size_t number, enum need need)
{
	struct slot *slot = run->parsed[number % SLOTS_MAX];

	return slot && slot->need == need ? slot : NULL;
}

/* Each of these is false if it found nothing to do. */
static bool try_commit(struct pipeline_run *run, unsigned thread)
{
	struct slot *slot = waiting(run, run->committed, NEEDS_COMMIT);

	if (!slot)
		return false;
	if (slot->early_error.code && !run->has_failed)
		error_copy(run->error, &slot->early_error);
	run_stage(run, run->pipeline->commit, slot, thread);
	run->has_failed |= slot->has_failed;
	run->parsed[run->committed++ % SLOTS_MAX] = NULL;
	run->idle[run->idle_count++] = slot;
	return true;
}

static bool try_settle(struct pipeline_run *run, unsigned thread)
{
	struct slot *slot = waiting(run, run->settled, NEEDS_SETTLE);

	if (!slot)
		return false;

	run_stage(run, run->is_failing ? NULL : run->pipeline->settle, slot, thread);
	run->is_failing |= slot->has_failed;
	run->settled++;
	slot->need = NEEDS_WORK;
	slot->has_failed = run->is_failing;
	return true;
}

static bool try_work(struct pipeline_run *run, unsigned thread)
{
	for (size_t number = run->committed; number < run->settled; number++) {
		struct slot *slot = waiting(run, number, NEEDS_WORK);

		if (slot) {
			run_stage(run, run->pipeline->work, slot, thread);
			slot->need = NEEDS_COMMIT;
			return true;
		}
	}
	return false;
}

static struct slot *take_slot(struct pipeline_run *run)
{
	if (run->idle_count)
		return run->idle[--run->idle_count];

	struct slot *slot = run->slot_count < run->slot_limit
				    ? calloc(1, sizeof(*slot) + run->pipeline->job_size)
				    : NULL;

	run->slot_count += slot != NULL;
	if (!run->slot_count)
		run->has_failed = fail_memory(run->error);
	return slot;
}

static bool try_claim(struct pipeline_run *run, unsigned thread)
{
	const struct pipeline *pipeline = run->pipeline;
	struct slot *slot =
		run->is_exhausted || run->is_failing || run->has_failed ? NULL : take_slot(run);

	if (!slot)
		return false;

	struct turn turn = { thread, &slot->early_error, run };

	pthread_mutex_unlock(&run->lock);
	pthread_mutex_lock(&run->claim_lock);

	int claim =
		run->claims_ended ? 0 : pipeline->claim(pipeline->context, slot->job, turn.error);
	size_t number = run->claimed++;

	run->claims_ended = claim <= 0;
	pthread_mutex_unlock(&run->claim_lock);
	slot->has_failed =
		claim < 0 || (claim && pipeline->parse &&
			      fails_side_by_side(pipeline, pipeline->parse, slot->job, &turn));
	pthread_mutex_lock(&run->lock);
	run->is_exhausted |= claim <= 0;
	slot->need = NEEDS_SETTLE;
	if (claim)
		run->parsed[number % SLOTS_MAX] = slot;
	else
		run->idle[run->idle_count++] = slot;
	pthread_cond_broadcast(&run->changed);
	return true;
}

/* A thread never waits for its job's turn: whoever finds the turn come takes it. */
static bool try_any(struct pipeline_run *run, unsigned thread)
{
	return try_settle(run, thread) || try_commit(run, thread) || try_work(run, thread);
}

static void run_jobs(struct pipeline_run *run, unsigned thread, size_t most)
{
	for (;;) {
		if (try_any(run, thread))
			continue;
		if (!most)
			return;
		if (try_claim(run, thread))
			most--;
		else if (run->idle_count == run->slot_count)
			return;
		else
			pthread_cond_wait(&run->changed, &run->lock);
	}
}

static void *help(void *context)
{
	struct pipeline_run *run = context;

	pthread_mutex_lock(&run->lock);
	run_jobs(run, ++run->threads_begun, SIZE_MAX);
	pthread_mutex_unlock(&run->lock);
	return NULL;
}

static void run_on_threads(struct pipeline_run *run, unsigned threads)
{
	pthread_t helpers[PIPELINE_THREADS_MAX];
	pthread_attr_t attributes;
	unsigned started = 0;

	pthread_mutex_lock(&run->lock);
	run_jobs(run, 0, run->pipeline->starts_at_once ? 0 : JOBS_BEFORE_THREADS);
	/* A thread that cannot start only costs speed. */
	if (!run->is_exhausted && !run->has_failed && !pthread_attr_init(&attributes)) {
		pthread_attr_setstacksize(&attributes, STACK_SIZE);
		while (started + 1 < threads &&
		       !pthread_create(&helpers[started], &attributes, help, run))
			started++;
		pthread_attr_destroy(&attributes);
	}
	run_jobs(run, 0, SIZE_MAX);
	pthread_mutex_unlock(&run->lock);
	while (started)
		pthread_join(helpers[--started], NULL);
}

int pipeline_run(const struct pipeline *pipeline, unsigned threads, struct error *error)
{
	threads = threads < 1 ? 1 : threads < PIPELINE_THREADS_MAX ? threads : PIPELINE_THREADS_MAX;

	struct pipeline_run run = {
		.pipeline = pipeline,
		.error = error,
		.slot_limit =
			pipeline->has_large_jobs ? threads + 1 : (size_t)threads * SLOTS_PER_THREAD,
		.claim_lock = BRIEF_MUTEX_INITIALIZER,
		.lock = BRIEF_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};

	run_on_threads(&run, threads);
	while (run.idle_count) {
		struct slot *slot = run.idle[--run.idle_count];

		if (pipeline->release)
			pipeline->release(slot->job);
		free(slot);
	}
	pthread_cond_destroy(&run.changed);
	return -run.has_failed;
}

int pipeline_drain(struct turn *turn)
{
	struct pipeline_run *run = turn->run;

	pthread_mutex_lock(&run->lock);
	while (run->committed < run->settled)
		if (!try_commit(run, turn->thread) && !try_work(run, turn->thread))
			pthread_cond_wait(&run->changed, &run->lock);

	bool has_failed = run->has_failed;

	pthread_mutex_unlock(&run->lock);
	return -has_failed;
}
