/* Perfetto's track descriptors for the processes, threads and lanes of one trace. */
#ifndef WRITE_PERFETTO_TRACKS_H
#define WRITE_PERFETTO_TRACKS_H

#include "base/map.h"
#include "write/export.h"

/* Set in the uuid of a track that only counters or async spans use. */
#define PERFETTO_LOOSE_TRACK ((uint64_t)1 << 63)

/* Set the first field, and zero the rest. */
struct perfetto_tracks {
	const struct export *export;
	struct map described; /* by uuid: 1, or 2 for a thread of the system */
	struct map tids;
	struct buffer name;
};

void perfetto_tracks_release(struct perfetto_tracks *tracks);

static inline uint64_t perfetto_process_uuid(const struct process *process)
{
	return process->index + (uint64_t)1;
}

static inline uint64_t perfetto_lane_uuid(uint32_t track, uint32_t lane)
{
	return (uint64_t)TRACKS_LIMIT + 1 + (uint64_t)track * LANES_LIMIT + lane;
}

/* Each writes the descriptor and those of its parents, unless that is done. */
int perfetto_describe_process(struct perfetto_tracks *tracks, const struct process *process);
int perfetto_describe_lane(struct perfetto_tracks *tracks, const struct track *track,
			   uint32_t lane);

/* For the descriptor of a track of async events, which then read back as such. */
void perfetto_put_loose_mark(struct buffer *out);

#endif
