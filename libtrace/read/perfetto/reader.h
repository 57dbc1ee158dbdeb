/*
 * What the parts of the Perfetto reader share. It goes through a file twice: first to learn its
 * tracks, text and clocks, which may come after the events that need them, and then for the events.
 */
#ifndef READ_PERFETTO_READER_H
#define READ_PERFETTO_READER_H

#include "base/sorter.h"
#include "read/perfetto/descriptors.h"
#include "read/perfetto/track_event.h"

struct perfetto_reader {
	struct relay relay;
	struct sequences sequences;
	struct descriptors descriptors;
	struct sorter *unordered; /* the moments of tracks that are not in time order */
	struct sorter *flows;
	ARRAY(struct stack *) spare_stacks;
	bool has_arrows; /* ours, which the file's flows then only restate */
	bool has_unix_times;
};

/* A TrackEvent at its time: the beginning or end of a slice, or an instant. */
struct moment {
	int64_t time;
	uint64_t ordinal; /* of its packet */
	uint32_t generation;
	uint32_t holes; /* see struct packet */
	struct text bytes;
};

/* An event's `offset` is that of its packet, plus a number below this for each of its flows. */
#define OFFSETS_PER_PACKET 256

/* An event's `source`. Its arguments are the item's, and then the annotations of its moments. */
struct perfetto_source {
	struct item item; /* first, for item_each_arg() */
	const struct sequences *sequences;
	const struct moment *begin; /* either may be NULL */
	const struct moment *end;
	bool has_id; /* as flows and async events have */
	uint64_t id;
};

static inline void source_begin(struct perfetto_source *source,
				const struct perfetto_reader *reader, uint64_t offset)
{
	item_begin(&source->item, NULL, offset);
	source->sequences = &reader->sequences;
	source->begin = source->end = NULL;
	source->has_id = false;
}

/* The annotations alone. */
int source_each_annotation(const struct perfetto_source *source, arg_visitor *visit, void *context);

/* For what is no span. `source` has its name, track and start. */
int deliver_point(struct perfetto_reader *reader, const struct perfetto_source *source, char phase,
		  struct text category);
/* An event's category, with its meaning set. It gives 0 if that was lost, 1, or -1. */
int find_category(struct perfetto_reader *reader, const struct track_event *event,
		  struct interned **category);
/* With no end, the slice is unfinished. */
int deliver_slice(struct perfetto_reader *reader, struct descriptor *descriptor,
		  const struct moment *begin, const struct moment *end);
/* `phase` is 'i', or that of an async event. */
int deliver_instant(struct perfetto_reader *reader, struct descriptor *descriptor,
		    const struct moment *moment, char phase);
int deliver_counter(struct perfetto_reader *reader, struct descriptor *descriptor,
		    const struct moment *moment);
int deliver_render_stage(struct perfetto_reader *reader, const struct moment *stage);

/* Pairs the beginnings and ends of a track. Slices may be put off until slices_finish(). */
int slices_add(struct perfetto_reader *reader, struct descriptor *descriptor,
	       const struct moment *moment, bool is_end);
int slices_finish(struct perfetto_reader *reader);
void slices_release(struct perfetto_reader *reader);

/* Flows are chains in time order, so they are all put off. */
int flows_add(struct perfetto_reader *reader, const struct descriptor *descriptor,
	      const struct moment *moment);
int flows_finish(struct perfetto_reader *reader);
int deliver_arrow(struct perfetto_reader *reader, const struct moment *arrow);

/* PACKET_CHROME_EVENTS or PACKET_OWN_HEADER. */
int deliver_header(struct perfetto_reader *reader, const struct packet *packet);

#endif
