/* Which phase each process is in at any moment, for placing a sampler's stacks. */
#ifndef ANALYSIS_PHASE_TIMELINE_H
#define ANALYSIS_PHASE_TIMELINE_H

#include "analysis/compiles/phases.h"
#include "trace/cover.h"

/* Phases that one Python function spans, so that samples show when they begin. */
enum landmark {
	LANDMARK_NONE,
	LANDMARK_FRAME,
	LANDMARK_BACKEND,
};

struct timeline_phase {
	uint32_t frame; /* these two are in `names` */
	uint32_t name;
	/* Of its compile, which is the outermost phase around it. */
	wide_picos compile_start;
	wide_picos compile_end;
	wide_picos deadline;
};

struct timeline_mark {
	uint32_t pid;
	enum landmark landmark; /* LANDMARK_NONE: any phase's start or end */
	wide_picos time;        /* a landmark's end */
	wide_picos start;
};

/* Set `frames` and `limit`, and zero the rest. Its times are Unix times. */
struct timeline {
	struct pattern *frames;
	picos limit; /* how much of each compile it holds */

	struct names names;
	ARRAY(struct timeline_phase) phases;
	struct cover cover;
	ARRAY(struct timeline_mark) marks;
	struct error *error;
	struct bulk bulk;
	const struct names *clue_names; /* of the log at hand */
};

/* Adds the selected phases of a log. */
int phase_timeline_add(struct timeline *timeline, struct trace *trace);
/* After the last addition, and before the first question. */
int timeline_seal(struct timeline *timeline, struct error *error);
void timeline_release(struct timeline *timeline);

/* The innermost phase at `time`, or NULL. It lowers `until` to where that may next change. */
const struct timeline_phase *timeline_at(const struct timeline *timeline, uint32_t pid,
					 wide_picos time, wide_picos *until);

enum landmark landmark_of_function(struct text name);

/*
 * A function cannot be seen before its phase begins. Given when it seemed to be running, this is
 * how much later that must at least have been.
 */
wide_picos timeline_lag(const struct timeline *timeline, uint32_t pid, enum landmark landmark,
			wide_picos start, picos duration);

#endif
