/* A trace from a running JAX or TensorFlow job. See mltrace-collect(1). */
#ifndef MLTRACE_COLLECT_H
#define MLTRACE_COLLECT_H

#include <mltrace/table.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Only the library makes these, and it may add fields at the end. */
struct mltrace_collect_progress {
	uint64_t start_in_ms; /* 0 once the capture has begun */
	uint64_t end_in_ms;   /* 0 once it is over */
	uint64_t received;    /* bytes, from all targets */
	uint64_t expected;    /* by the replies that have begun */
};

struct mltrace_collect_options {
	size_t size;
	const char *const *targets; /* each "host:port" or "[IPv6]:port" */
	size_t target_count;
	const char *const *host_names; /* NULL, or one per target, to name its file */
	uint64_t duration_ms;
	uint64_t delay_ms;
	uint64_t
		timeout_ms; /* of silence after the capture; 0: its duration, or a minute if more */
	unsigned attempts;  /* while every trace is empty; 0: three */
	/* Each "key=value": host_tracer_level, device_tracer_level, python_tracer_level, ... */
	const char *const *settings;
	size_t setting_count;

	/* Traces go to `log_dir`/plugins/profile/`run`/, unless there is a `path`. */
	const char *log_dir; /* NULL: a new directory in $TMPDIR */
	const char *run;     /* NULL: the local time */
	const char *path;    /* for the trace of a single target; "-": standard output */

	/* Called ten times a second or more. True ends the capture early and keeps its data. */
	bool (*progress)(void *context, const struct mltrace_collect_progress *progress);
	void *progress_context;
};

/*
 * Captures from all targets at once. The table has a row for each that gave a trace, in order,
 * with the columns "target" and "path". The others are warnings, and make the handle partial.
 */
int mltrace_collect(struct mltrace *handle, const struct mltrace_collect_options *options,
		    struct mltrace_table **table);

#ifdef __cplusplus
}
#endif

#endif
