/* The selected events, one by one. */
#ifndef MLTRACE_EVENTS_H
#define MLTRACE_EVENTS_H

#include <mltrace/handle.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A number that is not known. */
#define MLTRACE_UNKNOWN INT64_MIN

/*
 * It lasts for one call. Texts are never NULL; they hold the trace's own bytes, up to any NUL. Only
 * the library makes these, and it may add fields at the end.
 */
struct mltrace_event {
	const char *name;
	const char *kind; /* as `kind` of the selection spells it */
	const char *category;
	const char *file;
	const char *process; /* its name, else its id; and so for the thread */
	const char *thread;
	int64_t duration_ps;
	int64_t count; /* above 1 for an aggregate, whose duration is their sum */
	int64_t rank;
	/* Each of these may be MLTRACE_UNKNOWN. */
	int64_t start_ps; /* from the earliest event of its file */
	int64_t unix_ns;
	int64_t device;
	int64_t stream;
	int64_t correlation; /* shared by a launch and its device work */
};

struct mltrace_events_options {
	size_t size;
	/* Called on any one thread at a time, and must not use the handle. False ends the visit. */
	bool (*visit)(void *context, struct mltrace_event *event);
	void *context;
};

/* Visits file after file, in bounded memory. Events are not sorted by time. */
int mltrace_events(struct mltrace *handle, const struct mltrace_events_options *options);

/*
 * One of the event's arguments: a string as it is, and any other value as JSON. NULL if there is
 * none of that key. It lasts until this is called again or the visit returns.
 */
const char *mltrace_event_arg(struct mltrace_event *event, const char *key);

#ifdef __cplusplus
}
#endif

#endif
