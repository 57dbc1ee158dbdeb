/* A trace in the Perfetto UI, from a web server on loopback. See mltrace-serve(1). */
#ifndef MLTRACE_SERVE_H
#define MLTRACE_SERVE_H

#include <mltrace/handle.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Only the library makes these, and it may add fields at the end. */
struct mltrace_serve_status {
	unsigned port;
	const char *link;
	/* For a browser elsewhere: the port to forward from its machine, and the link to use then.
	 */
	unsigned forwarded_port;
	const char *forwarded_link;
	uint64_t downloads; /* of the whole trace, so far */
	bool loaded;        /* the UI has the trace, and has stopped asking for files of its own */
};

struct mltrace_serve_options {
	size_t size;
	const char
		*format;  /* to convert the handle's trace to: "perfetto" (the default), "chrome" */
	const char *file; /* serve this as it is instead */
	const char *ui;   /* a directory with a build of the UI; NULL: ui.perfetto.dev */
	unsigned port;    /* 0: 9001, the only one that ui.perfetto.dev reads from */
	bool any_port;    /* let the system choose */

	/* Required. Called once the trace is ready, then ten times a second or more. True ends. */
	bool (*watch)(void *context, const struct mltrace_serve_status *status);
	void *watch_context;
};

/* Serves until `watch` has had enough. */
int mltrace_serve(struct mltrace *handle, const struct mltrace_serve_options *options);

#ifdef __cplusplus
}
#endif

#endif
