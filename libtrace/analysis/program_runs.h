/* The XLA program that a TPU op ran in. The op does not name it, but lies inside its run. */
#ifndef ANALYSIS_PROGRAM_RUNS_H
#define ANALYSIS_PROGRAM_RUNS_H

#include "trace/cover.h"
#include "trace/trace.h"

/* All zeros is empty. */
struct program_runs {
	struct cover runs; /* by process, each with its name */
	struct names names;
};

/* One pass, which leaves the trace ready for another. Release the runs even if this fails. */
int program_runs_load(struct program_runs *runs, struct trace *trace);
void program_runs_release(struct program_runs *runs);

/* Empty if the event is no such op. */
struct text program_runs_find(const struct program_runs *runs, const struct event *op);

/* "jit_f" of a run that is named "jit_f(123)". */
struct text program_name(struct text run);

#endif
