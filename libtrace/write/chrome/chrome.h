/*
 * Chrome JSON from the events of any format. An XPlane's are spelt as jax.profiler spells them.
 *
 *	chrome_open(&writer, &output, error);
 *	for each trace:
 *		chrome_begin_trace(&writer, trace, &layout);
 *		chrome_add_header(), and chrome_add_event() or parts, in a pass that reads arguments
 *		chrome_end_trace(&writer);
 *	chrome_finish(&writer, trace->base_ns);
 *	chrome_release(&writer);
 *
 * A track is named before its first event, so a Chrome trace needs an earlier pass to be over.
 */
#ifndef WRITE_CHROME_H
#define WRITE_CHROME_H

#include "spans/launches.h"
#include "write/chrome/chrome_header.h"
#include "write/chrome/chrome_tracks.h"
#include "write/chrome/record_writer.h"
#include "write/output.h"

/* All zeros writes a trace as it is. */
struct chrome_layout {
	wide_picos shift; /* added to every time */
	bool adds_flows;  /* from each launch to its device work */
	/* If not NULL, the trace is one of several, and these replace its processes, by index. */
	const struct process *merged;
	/* Beside the device work of other traces, no reader could tell that stand-ins are kernels.
	 */
	bool settles_stand_ins;
};

struct chrome_writer {
	struct output *output;
	struct error *error;
	bool has_events; /* the array is open */
	struct chrome_header header;
	struct renumbering ids;

	/* For the trace at hand. */
	struct chrome_layout layout;
	struct chrome_tracks tracks;
	struct launches launches;
	struct record_writer records;
	const struct process *described; /* whose stats are being written */
};

/* Records that one thread writes while others do too. All zeros to begin with. */
struct chrome_part {
	struct buffer out;
	struct record_writer records;
	struct renumbering ids;
	size_t seat_hint;
	ARRAY(struct launch_note) notes;
};

void chrome_open(struct chrome_writer *writer, struct output *output, struct error *error);
void chrome_release(struct chrome_writer *writer);

int chrome_begin_trace(struct chrome_writer *writer, struct trace *trace,
		       const struct chrome_layout *layout);

/* Takes what a sink's `header` is given. `context` is the writer. */
int chrome_add_header(void *context, const struct process *process, const struct arg *arg);

int chrome_add_event(struct chrome_writer *writer, const struct event *event, uint32_t lane);

/* On any thread, before the first record of a part. */
void chrome_part_begin(struct chrome_part *part, const struct chrome_writer *writer);
/* In order. It empties the part. */
int chrome_part_commit(struct chrome_writer *writer, struct chrome_part *part);
void chrome_part_release(void *memory);

/* Adds the flows, and the names of tracks that had no events. */
int chrome_end_trace(struct chrome_writer *writer);
/* `base_ns` is the Unix time of the output's zero, or NO_NUMBER. */
int chrome_finish(struct chrome_writer *writer, int64_t base_ns);

#endif
