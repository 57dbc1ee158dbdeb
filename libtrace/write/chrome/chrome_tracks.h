/* The pids and tids of one trace in Chrome JSON, lanes included, and the records that name them. */
#ifndef WRITE_CHROME_TRACKS_H
#define WRITE_CHROME_TRACKS_H

#include "base/map.h"
#include "trace/trace.h"

/* Set the first three fields, and zero the rest. */
struct chrome_tracks {
	struct trace *trace;
	struct buffer *out;
	/* If not NULL, what to write in place of each of the trace's processes, by index. */
	const struct process *shown;

	ARRAY(bool) named_processes;
	ARRAY(struct text) addresses; /* by track */
	struct map lanes;             /* by track and lane: a number in `texts`, plus 1 */
	struct map tids;              /* of the trace's own threads, once a lane needs another */
	int64_t last_lane_tid;
	struct names texts;
	struct buffer scratch;
};

void chrome_tracks_release(struct chrome_tracks *tracks);

/*
 * Gives the members "pid":1,"tid":2. The first time, it writes the records that name the process
 * and thread, each followed by a comma. A lane other than 0 needs an earlier pass to be over.
 */
int chrome_tracks_address(struct chrome_tracks *tracks, const struct track *track, uint32_t lane,
			  struct text *address);

/* Begins a metadata record of a process, up to the value of its "args". */
void chrome_tracks_begin_record(struct chrome_tracks *tracks, const struct process *process,
				const char *name);
/* Writes the records that name a process, unless that is done. */
int chrome_tracks_name_process(struct chrome_tracks *tracks, const struct process *process);

/* Whether an event is one of the records that these functions write. */
bool chrome_tracks_covers(const struct event *event);

#endif
