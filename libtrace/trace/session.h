/* What is behind the public handle. It is how questions reach traces without seeing a reader. */
#ifndef TRACE_SESSION_H
#define TRACE_SESSION_H

#include <sys/stat.h>

#include "base/bulk.h"
#include "trace/selection.h"
#include "trace/trace.h"

typedef int trace_visitor(void *context, struct trace *trace);

/* A visit in two halves, of which the first may run for several traces at once. */
struct trace_visit {
	void *context;
	size_t size; /* of the memory that the halves share, which starts as zeros */
	/* It may not warn, or use the trace's rank: that can depend on the traces before it. */
	int (*read)(void *context, struct trace *trace, void *memory);
	int (*visit)(void *context, struct trace *trace, void *memory);
	void (*release)(void *memory);
};

enum visit_flags {
	/* More than one trace is a usage error that points to mltrace-merge, before any visit. */
	VISIT_ONE = 1 << 0,
	/* Another round of visits will follow, so pipes must be spooled. */
	VISIT_AGAIN = 1 << 1,
	/* An earlier round has given the warnings. */
	VISIT_QUIET = 1 << 2,
};

struct mltrace {
	struct error error;
	struct mltrace_input_options input; /* with its own copy of the paths; threads is not 0 */
	struct selection selection;
	struct budget budget;
	struct names warnings;
	bool partial;
	size_t traces_visited;
	size_t legacy_traces;            /* of those: the ones of PyTorch's legacy profiler */
	atomic_flag is_showing_progress; /* of one of the traces that are being read */
	struct names listed_files;       /* the traces found in directories, by device and inode */
	struct buffer state;             /* see state.h */

	/* Set by mltrace_open(). */
	struct inputs *inputs;
	int (*visit_traces)(struct mltrace *session, unsigned flags,
			    const struct trace_visit *visit);
};

/*
 * Opens each trace in turn, visits it, turns its notes into warnings and closes it. A failure to
 * read gets the trace's path put before its message. Finding no trace at all is a failure.
 */
int session_each_trace(struct mltrace *session, unsigned flags, trace_visitor *visit,
		       void *context);

/* The same, but compressed files are read side by side. */
int session_visit_traces(struct mltrace *session, unsigned flags, const struct trace_visit *visit);
/* Adds a line to the warnings, unless it is there already. */
int session_warn(struct mltrace *session, const char *format, ...) PRINTF_LIKE(2);
/* How to record what is missing: `advice`, unless no switch of the traces' profiler would help. */
const char *session_advice(const struct mltrace *session, const char *advice);

/* Warns of each note on a trace, and marks the session partial if one says so. */
int session_take_notes(struct mltrace *session, const struct trace *trace);

/* Whether a file is one of the inputs, or a trace that has been found among them. */
bool session_reads_file(const struct mltrace *session, const struct stat *file);

/* For readers. */
int session_note_listed_file(struct mltrace *session, const char *path);
void session_progress(const struct trace *trace, uint64_t done, uint64_t total);

/* What a public function returns for an inner function's status. */
static inline int session_result(const struct mltrace *session, int status)
{
	return status < 0 ? session->error.code : MLTRACE_OK;
}

#endif
