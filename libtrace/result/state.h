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

/* Adds the rest of a state to a question's results. It stops once state_goes_on() is false. */
typedef int state_adder(void *context, struct state_reader *reader);

/* What a state says besides its results, gathered from the inputs. Set `tool`, and zero the rest.
 */
struct provenance {
	const char *tool;
	uint64_t traces;
	bool has_ranks; /* some trace recorded one */
	bool has_selection;
	struct buffer selection; /* the one that every input was, or is, read with */
	struct state_sources sources;
};

int provenance_add_trace(struct provenance *provenance, struct trace *trace);
/* For an input that is a state. */
int provenance_add_state(struct provenance *provenance, struct trace *trace, state_adder *add,
			 void *context);
void provenance_release(struct provenance *provenance);

/* The two ends of session->state. Between them goes what a state_adder will read. */
void state_begin(const struct provenance *provenance, struct mltrace *session);
int state_end(struct mltrace *session);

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

/* Refuses the state unless the next text is the session's step marker. */
int state_check_step_marker(struct state_reader *reader);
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
