/* Perfetto's tree of tracks, and the processes and tracks of ours that it stands for. */
#ifndef READ_PERFETTO_DESCRIPTORS_H
#define READ_PERFETTO_DESCRIPTORS_H

#include "read/perfetto/clocks.h"
#include "read/relay/relay.h"

/* It never moves. */
struct descriptor {
	uint64_t uuid;
	uint32_t index;
	uint64_t parent;    /* or 0 */
	uint64_t merge_key; /* which its fellow lanes share; or 0 */
	struct text name;
	int64_t pid;     /* of a process or a thread; else NO_NUMBER */
	int64_t tid;     /* of a thread; else NO_NUMBER */
	struct text own; /* DESCRIPTOR_OWN */
	bool is_counter;
	bool is_loose; /* ours, for async events */

	/* Of its slices, from the first pass. */
	unsigned kinds;
	bool is_unordered;
	bool has_slices;
	struct reading last_time;

	/* For the second pass. */
	struct stack *stack; /* of its open slices, or NULL */
	struct track *track;
	struct process *process;
};

/* Set `relay`, and zero the rest. */
struct descriptors {
	struct relay *relay;
	struct map by_uuid; /* indexes plus 1, as in the next */
	struct map by_pid;
	ARRAY(struct descriptor *) list;
	struct descriptor *last;
	struct names lane_keys;
	ARRAY(struct track *) merged_lanes;
	struct names texts;
	struct arena arena;
};

/* In all of these, NULL is a failure. One that was never described is added. */
struct descriptor *descriptors_find(struct descriptors *descriptors, uint64_t uuid);
/* Adds to what is known of the track. */
int descriptors_read(struct descriptors *descriptors, struct text message);

/* Once all are read. */
struct track *descriptor_track(struct descriptors *descriptors, struct descriptor *descriptor);
struct process *descriptor_process(struct descriptors *descriptors, struct descriptor *descriptor);
/* The process or the top of the tree above it, or itself. This cannot fail. */
struct descriptor *descriptor_root(const struct descriptors *descriptors,
				   struct descriptor *descriptor);

void descriptors_release(struct descriptors *descriptors);

#endif
