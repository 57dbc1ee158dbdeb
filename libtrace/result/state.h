/*
 * Saved states: a question's unrounded results, to be merged with more later. mltrace-formats(7)
 * gives the layout. A released layout is read for ever, so a change to one takes a new
 * STATE_VERSION.
 */
#ifndef RESULT_STATE_H
#define RESULT_STATE_H

#include "base/wire_write.h"
#include "trace/session.h"

#define STATE_MAGIC "\x89MLTSTATE\r\n"
#define STATE_VERSION 2
#define STATE_SIZE_LIMIT ((size_t)2 << 30)

/* A failure sticks, and gives zeros from then on, so a run of reads needs one check. */
struct state_reader {
	struct wire wire;
	struct trace *trace;
	int64_t first_place; /* see state_take_rank() */
	uint64_t version;
};

/* One rank of a trace that went into a state. */
struct state_source {
	int64_t rank; /* as recorded, or NO_NUMBER */
	uint64_t file_hash;
};

/* Version 1 has only the tool. */
struct state_sources {
	ARRAY(struct state_source) list;
	int64_t world_size;
	uint64_t tool_hash;
};

int state_read_sources(struct trace *trace, struct state_sources *sources);

/* A question whose results merge. */
struct mergeable {
	const char *tool;
	void *context;
	trace_visitor *add_trace;
	/* Adds the rest of a state to the results. It stops once state_goes_on() is false. */
	int (*add_state)(void *context, struct state_reader *reader);
	/* Appends the results, in an order that does not vary. */
	void (*save)(void *context, struct buffer *out);
};

/* Adds every input, trace or state. If the session keeps states, it then makes one. */
int state_gather(struct mltrace *session, const struct mergeable *question);

static inline void state_put_number(struct buffer *out, uint64_t number)
{
	wire_add_varint(out, number);
}

void state_put_signed(struct buffer *out, int64_t number);
void state_put_time(struct buffer *out, wide_picos time);
void state_put_text(struct buffer *out, struct text text);

static inline bool state_goes_on(const struct state_reader *reader)
{
	return !reader->wire.broken;
}

/* Fails because the state "was saved `how`", unless it is broken, which is reported instead. */
int state_refuse(const struct state_reader *reader, const char *how);

/* A file can hold anything, so each of these refuses what could make later sums overflow. */
uint64_t state_take_number(struct state_reader *reader, uint64_t max);
uint64_t state_take_count(struct state_reader *reader);
int64_t state_take_signed(struct state_reader *reader);
wide_picos state_take_time(struct state_reader *reader);
picos state_take_duration(struct state_reader *reader);
/* It lasts until `add_state` returns. */
struct text state_take_text(struct state_reader *reader);
/* A rank that was only a trace's place among the inputs moves to that trace's place now. */
int64_t state_take_rank(struct state_reader *reader);

#endif
