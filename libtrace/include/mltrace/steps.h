/* Where does a step's time go? See stepstats(1). */
#ifndef MLTRACE_STEPS_H
#define MLTRACE_STEPS_H

#include <mltrace/table.h>

#ifdef __cplusplus
extern "C" {
#endif

enum mltrace_steps_view {
	MLTRACE_STEPS_BREAKDOWN,    /* busy and idle time, by rank, device and step */
	MLTRACE_STEPS_GAPS,         /* the longest stretches in which a device ran nothing */
	MLTRACE_STEPS_IDLE_BY_HOST, /* what the host did while devices waited for it */
	MLTRACE_STEPS_STRAGGLERS,   /* who waits for whom in collectives */
};

struct mltrace_steps_options {
	size_t size;
	const char *by;          /* for the breakdown; NULL: "rank,device,step" */
	const char *columns;     /* names between commas; those given on request are added */
	const char *step_marker; /* a regular expression; NULL: the producer's steps */
	const char *short_gap;   /* a time with its unit; NULL: "30us" */
	size_t gaps;             /* how many to list; 0: 10 */
	size_t view;             /* an enum mltrace_steps_view */
	/* A regular expression: ops to look inside, for what the host was doing. */
	const char *inside;
};

/* Every column that the table of a view can have; NULL past the last. */
const struct mltrace_column *mltrace_steps_column(enum mltrace_steps_view view, size_t index);

/* Selects kernels, copies and fills, or those of them that the selection names. */
int mltrace_steps(struct mltrace *handle, const struct mltrace_steps_options *options,
		  struct mltrace_table **table);

#ifdef __cplusplus
}
#endif

#endif
