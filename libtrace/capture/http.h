/* A web server on loopback for one trace, and perhaps for the files of the UI that shows it. */
#ifndef CAPTURE_HTTP_H
#define CAPTURE_HTTP_H

#include "base/array.h"
#include "base/error.h"

#define HTTP_PUBLIC_UI "https://ui.perfetto.dev"

/* It must not move. All zeros can be released. */
struct http_server {
	/* The caller sets these before the first http_advance(). */
	const char *trace_path; /* in the URL, from its first slash */
	int trace_fd;           /* a regular file; borrowed */

	unsigned port;
	uint64_t downloads;
	uint64_t engine_downloads;    /* since the trace was last asked for */
	uint64_t sent_at_ms;          /* when a file last went out, on the monotonic clock */
	ARRAY(struct client) clients; /* the oldest first */
	char *ui_root;                /* or NULL */
	struct MHD_Daemon *daemon;
};

/* A `port` of 0 lets the system choose. `ui` may be NULL. Release the server even if this fails. */
int http_listen(struct http_server *server, unsigned port, const char *ui, struct error *error);
/* Waits up to `wait_ms` for traffic, and answers it. */
int http_advance(struct http_server *server, int wait_ms, struct error *error);
/* Whether the UI has the trace, and all of its own files that it needs to show it. */
bool http_ui_has_loaded(const struct http_server *server);
void http_release(struct http_server *server);

#endif
