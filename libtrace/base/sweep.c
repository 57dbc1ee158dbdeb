#include "base/sweep.h"

#include <stdalign.h>

#include "base/pipeline.h"

struct run {
	const struct sweep *sweep;
	size_t next;
};

struct job {
	const struct sweep *sweep;
	uint32_t from;
	uint32_t to;
	alignas(max_align_t) char part[];
};

static int claim(void *context, void *memory, struct error *error)
{
	struct run *run = context;
	const struct sweep *sweep = run->sweep;
	struct job *job = memory;
	size_t first = run->next;

	(void)error;
	if (first >= sweep->count)
		return 0;
	run->next += sweep->cuts ? 1 : sweep->step;
	if (run->next > sweep->count)
		run->next = sweep->count;
	job->sweep = sweep;
	job->from = sweep->cuts ? sweep->cuts[first] : (uint32_t)first;
	job->to = sweep->cuts ? sweep->cuts[run->next] : (uint32_t)run->next;
	return 1;
}

static int work(void *context, void *memory, struct turn *turn)
{
	struct job *job = memory;

	(void)context;
	(void)turn;
	return job->sweep->work(job->sweep->context, job->part, job->from, job->to);
}

static int commit(void *context, void *memory, struct turn *turn)
{
	struct job *job = memory;

	(void)context;
	(void)turn;
	return job->sweep->commit(job->sweep->context, job->part);
}

static void release(void *memory)
{
	struct job *job = memory;

	if (job->sweep && job->sweep->release)
		job->sweep->release(job->part);
}

int sweep_run(const struct sweep *sweep, unsigned threads, struct error *error)
{
	struct run run = { sweep, 0 };
	struct pipeline pipeline = { .context = &run,
				     .job_size = sizeof(struct job) + sweep->part_size,
				     .starts_at_once = true,
				     .claim = claim,
				     .work = work,
				     .commit = sweep->commit ? commit : NULL,
				     .release = release };
	bool is_short = sweep->count <= 2 * (sweep->cuts ? 1 : sweep->step);

	return pipeline_run(&pipeline, is_short ? 1 : threads, error);
}
