/* What the well-known arguments of an event say, whichever producer spelt them. */
#ifndef TRACE_DETAILS_H
#define TRACE_DETAILS_H

#include "trace/trace.h"

enum detail {
	DETAIL_CORRELATION, /* shared by a launch and its device work, within one rank */
	DETAIL_DEVICE,
	DETAIL_STREAM,
	DETAIL_STEP,     /* on a step: its number */
	DETAIL_GROUP,    /* old TensorFlow's index of the step */
	DETAIL_PRODUCER, /* XLA's flows: an event with this id and type ... */
	DETAIL_PRODUCER_TYPE,
	DETAIL_CONSUMER, /* ... causes those with this id and type */
	DETAIL_CONSUMER_TYPE,
	DETAIL_CLOCK_START, /* a TPU op on the device's own clock, in ps */
	DETAIL_CLOCK_DURATION,
	DETAIL_FINE_START, /* Paddle's JSON: in ps from its first event, where ts has whole us */
	DETAIL_FINE_END,
	DETAIL_REGISTERS,
	DETAIL_SHARED_MEMORY,
	DETAIL_OCCUPANCY, /* in millionths of a percent */
	DETAIL_BYTES,
	DETAIL_CALLER,     /* of a Python frame: the id of the frame that called it */
	DETAIL_PROGRAM,    /* tells XLA programs of one name apart */
	DETAIL_SEQUENCE,   /* shared by a PyTorch op and the task that runs its backward function */
	DETAIL_RUN,        /* shared by the call that runs an XLA program and by its work */
	DETAIL_RUN_DEVICE, /* which such a call is for, since each TPU numbers its own runs */
	DETAIL_ARROW_TAIL, /* the id of a flow from an op to its work, as an XPlane keeps it */
	DETAIL_ARROW_HEAD,
	DETAIL_NUMBERS,
	DETAIL_GRID = DETAIL_NUMBERS,
	DETAIL_BLOCK,
	DETAIL_MODULE, /* the XLA program */
	DETAIL_HLO_OP,
	DETAIL_SCOPE,    /* the framework's path to the op: "jit(f)/layer/dot_general" */
	DETAIL_CATEGORY, /* XLA's word for what an op does: "all-reduce", "loop fusion" */
};

#define DETAIL_BIT(detail) (1U << (detail))

/* All zeros to begin with. One serves for many events. */
struct details {
	unsigned found; /* DETAIL_BIT()s; the other fields hold nothing without theirs */
	int64_t number[DETAIL_NUMBERS];
	uint64_t grid[3];
	uint64_t block[3];
	struct buffer module;
	struct buffer hlo_op;
	struct buffer scope;
	struct buffer category;
	bool grid_counts_threads;
	bool scope_is_certain;

	/* Which of the known keys the last `wanted` calls for, and their lengths, as bits. */
	unsigned wanted;
	uint64_t keys;
	uint64_t key_sizes;
};

/*
 * Looks for the `wanted` DETAIL_BIT()s. Device and stream fall back on the track for work that
 * lies on a device, and a step's number on its name.
 */
int details_read(struct details *details, const struct event *event, unsigned wanted);
/* For a caller that visits the arguments anyway: begin, then show each. Nothing falls back. */
void details_begin(struct details *details, unsigned wanted);
void details_see(struct details *details, const struct event *event, const struct arg *arg);
void details_release(struct details *details);

static inline bool details_have(const struct details *details, enum detail detail)
{
	return details->found & DETAIL_BIT(detail);
}

/* NO_NUMBER if it was not found. */
static inline int64_t details_number(const struct details *details, enum detail detail)
{
	return details_have(details, detail) ? details->number[detail] : NO_NUMBER;
}

#endif
