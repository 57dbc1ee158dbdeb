/* The pids and tids of one trace in Chrome JSON, lanes included, and the records that name them. */
#ifndef WRITE_CHROME_TRACKS_H
#define WRITE_CHROME_TRACKS_H

#include "base/map.h"
#include "trace/trace.h"

/* Set the first two fields, and zero the rest. */
struct chrome_tracks {
	struct trace *trace;
	/* If not NULL, what to write in place of each of the trace's processes, by index. */
	const struct process *shown;

	struct buffer naming; /* records for the writer to take, each followed by a comma */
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
 * The first time, these add the records that name a process, or a thread and its process. A lane
 * other than 0 needs an earlier pass to be over.
 */
int chrome_tracks_name_process(struct chrome_tracks *tracks, const struct process *process);
int chrome_tracks_name(struct chrome_tracks *tracks, const struct track *track, uint32_t lane);
int chrome_tracks_name_all(struct chrome_tracks *tracks);

/* The members "pid":1,"tid":2 of one that has been named. Any thread may ask. */
struct text chrome_tracks_address(const struct chrome_tracks *tracks, uint32_t track,
				  uint32_t lane);

/* Begins a metadata record of a process, up to the value of its "args". */
void chrome_tracks_begin_record(const struct chrome_tracks *tracks, struct buffer *out,
				const struct process *process, const char *name);

/* Whether an event is one of the records that these functions write. */
bool chrome_tracks_covers(const struct event *event);

#endif
