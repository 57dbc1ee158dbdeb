/* A round of visits to the traces among the inputs of a handle. */
#ifndef READ_ROUND_H
#define READ_ROUND_H

#include "input/walk.h"
#include "read/survey/survey.h"
#include "trace/session.h"

struct inputs {
	ARRAY(struct input) list;
	ARRAY(const char *) paths;
	struct arena arena;
	struct survey survey;
};

/* See session_visit_traces(). */
int round_run(struct mltrace *session, unsigned flags, const struct trace_visit *visit);

#endif
