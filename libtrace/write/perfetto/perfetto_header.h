/* A trace's header and the stats of its processes, as JSON in packets that only we read. */
#ifndef WRITE_PERFETTO_PERFETTO_HEADER_H
#define WRITE_PERFETTO_PERFETTO_HEADER_H

#include "write/chrome/chrome_header.h"
#include "write/perfetto/perfetto_tracks.h"

/* Set `tracks`, and zero the rest. */
struct perfetto_header {
	struct perfetto_tracks *tracks;
	struct chrome_header members;
	const struct process *process; /* of the record at hand */
	struct buffer stat;
};

/* Like a sink's `header`. */
int perfetto_header_add(struct perfetto_header *header, const struct process *process,
			const struct arg *arg);
/* For any event of metadata. */
int perfetto_header_add_record(struct perfetto_header *header, const struct event *event);
/* After the pass. */
int perfetto_header_write(struct perfetto_header *header);
void perfetto_header_release(struct perfetto_header *header);

#endif
