/* The fields of a TrackEvent, and its annotations as arguments. */
#ifndef READ_PERFETTO_TRACK_EVENT_H
#define READ_PERFETTO_TRACK_EVENT_H

#include "read/perfetto/sequences.h"

/* Beside enum track_event_type: a legacy event that has its length. */
#define TYPE_WHOLE_SLICE 5

struct track_event {
	struct text bytes;
	uint32_t generation;
	unsigned type;
	bool has_track;
	bool has_flows;
	uint64_t track;
	uint64_t duration_us; /* for TYPE_WHOLE_SLICE */
	uint64_t name_iid;    /* or 0 */
	struct text name;
	size_t categories; /* how many there are; the next two tell a lone one */
	uint64_t category_iid;
	struct text category;
};

/*
 * False if it is not valid. With `skims`, it stops at the annotations, which are most of an event,
 * if it has a type, a track and a category by then.
 */
bool track_event_decode(struct track_event *event, struct text bytes, uint32_t generation,
			bool skims);

/* Its categories, joined with commas. It gives 0 if one was lost, 1, or -1. */
int track_event_category(struct sequences *sequences, const struct track_event *event,
			 struct interned **category);

typedef int flow_visitor(void *context, uint64_t id, bool is_last);
int track_event_each_flow(struct text bytes, flow_visitor *visit, void *context);

/* Like event_each_arg(). */
int track_event_each_arg(const struct sequences *sequences, struct text bytes, uint32_t generation,
			 arg_visitor *visit, void *context);

#endif
