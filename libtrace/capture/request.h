/* What we ask of the profiler, from the caller's options. */
#ifndef CAPTURE_REQUEST_H
#define CAPTURE_REQUEST_H

#include <mltrace/collect.h>

#include "base/arena.h"
#include "base/error.h"
#include "proto/profiler_service.pb-c.h"

/* It must not move. */
struct request {
	Profiler__ProfileRequest message; /* the caller sets where the trace goes */
	Profiler__Options options;
	struct arena arena;
};

/* Release the request even if this fails. */
int request_init(struct request *request, const struct mltrace_collect_options *options,
		 struct error *error);
void request_release(struct request *request);

#endif
