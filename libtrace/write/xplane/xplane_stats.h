/* The stats of an event that goes into an XPlane: its own, and those that XLA's tools look for. */
#ifndef WRITE_XPLANE_STATS_H
#define WRITE_XPLANE_STATS_H

#include "trace/facts.h"

/* All zeros to begin with. One serves for many events. */
struct xplane_stats {
	struct facts facts;
	struct buffer tokens;
};

void xplane_stats_release(struct xplane_stats *stats);

/* Like event_each_arg(), but numbers come typed. */
int xplane_stats_each(struct xplane_stats *stats, const struct event *event, arg_visitor *visit,
		      void *context);

#endif
