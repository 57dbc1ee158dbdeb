/* The events of a plane: parsed and classified on several threads, and delivered in order. */
#ifndef READ_XPLANE_EVENTS_H
#define READ_XPLANE_EVENTS_H

#include "read/xplane/line.h"

/* In a plane that `is_cut`, events whose metadata is lost are left out. */
int events_deliver(const struct stretches *stretches, const struct plane *plane, bool is_cut,
		   const struct stream *stream, struct trace *trace, const struct sink *sink);

#endif
