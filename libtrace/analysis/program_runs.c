#include "analysis/program_runs.h"

struct text program_name(struct text run)
{
	const char *id = text_ends(run, ")") ? memrchr(run.data, '(', run.size) : NULL;

	return id ? text_between(run.data, id) : run;
}

static int see_run(void *context, const struct event *event)
{
	struct program_runs *runs = context;
	struct interval run = { event->start, event->duration, event->track->process->index, 0 };

	if ((event->flags & (EVENT_PROGRAM_RUN | EVENT_UNTIMED)) != EVENT_PROGRAM_RUN)
		return 0;
	if (names_intern(&runs->names, program_name(event->name), &run.value, event->trace->error) <
	    0)
		return -1;
	return cover_add(&runs->runs, run, event->trace->error);
}

int program_runs_load(struct program_runs *runs, struct trace *trace)
{
	struct sink sink = {
		.context = runs, .kinds = KIND_BIT(KIND_DERIVED), .again = true, .event = see_run
	};

	/* Kineto and Paddle begin so, and have no programs. */
	if (trace->has_schema_version)
		return 0;
	return trace_scan(trace, &sink) < 0 ? -1 : cover_seal(&runs->runs, trace->error);
}

void program_runs_release(struct program_runs *runs)
{
	cover_release(&runs->runs);
	names_release(&runs->names);
}

struct text program_runs_find(const struct program_runs *runs, const struct event *op)
{
	uint32_t name = (op->flags & (EVENT_NESTS | EVENT_UNTIMED)) == EVENT_NESTS
				? cover_find(&runs->runs, op->track->process->index, op->start, 0)
				: NOT_COVERED;

	return name == NOT_COVERED ? TEXT("") : names_text(&runs->names, name);
}
