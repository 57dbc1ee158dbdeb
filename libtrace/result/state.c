#include "result/state.h"

#include "base/hash.h"

#define CHECKSUM_SIZE 8
/* No real state comes near these, and a million states that do still add up within 63 bits. */
#define COUNT_MAX (1ULL << 43)
#define TIME_MAX ((wide_picos)1 << 100)

enum state_flags {
	STATE_PARTIAL = 1 << 0,
	STATE_RANKS_ARE_PLACES = 1 << 1,
};

void state_put_signed(struct buffer *out, int64_t number)
{
	state_put_number(out, (uint64_t)number << 1 ^ -((uint64_t)number >> 63));
}

void state_put_time(struct buffer *out, wide_picos time)
{
	state_put_signed(out, (int64_t)(time >> 64));
	state_put_number(out, (uint64_t)time);
}

void state_put_text(struct buffer *out, struct text text)
{
	state_put_number(out, text.size);
	buffer_add_text(out, text);
}

uint64_t state_take_number(struct state_reader *reader, uint64_t max)
{
	uint64_t number = 0;

	reader->wire.broken |= !wire_varint(&reader->wire, &number) || number > max;
	return state_goes_on(reader) ? number : 0;
}

uint64_t state_take_count(struct state_reader *reader)
{
	return state_take_number(reader, COUNT_MAX);
}

int64_t state_take_signed(struct state_reader *reader)
{
	uint64_t folded = state_take_number(reader, UINT64_MAX);

	return (int64_t)(folded >> 1 ^ -(folded & 1));
}

wide_picos state_take_time(struct state_reader *reader)
{
	wide_picos time = state_take_signed(reader) * ((wide_picos)1 << 64);

	time += state_take_number(reader, UINT64_MAX);
	reader->wire.broken |= time > TIME_MAX || time < -TIME_MAX;
	return state_goes_on(reader) ? time : 0;
}

picos state_take_duration(struct state_reader *reader)
{
	return (picos)state_take_number(reader, DURATION_MAX);
}

struct text state_take_text(struct state_reader *reader)
{
	uint64_t size = state_take_number(reader, STATE_SIZE_LIMIT);
	struct text text = { reader->wire.at, size };

	reader->wire.broken |= size > (uint64_t)(reader->wire.end - reader->wire.at);
	if (!state_goes_on(reader))
		return TEXT("");
	reader->wire.at += size;
	return text;
}

int64_t state_take_rank(struct state_reader *reader)
{
	int64_t rank = state_take_signed(reader);

	reader->wire.broken |= __builtin_add_overflow(rank, reader->first_place, &rank);
	return rank;
}

int state_refuse(const struct state_reader *reader, const char *how)
{
	if (!state_goes_on(reader))
		return 0;
	return fail_usage(reader->trace->error,
			  "%s: this state was saved %s; give the flags that saved it",
			  reader->trace->path, how);
}

int state_check_step_marker(struct state_reader *reader)
{
	struct text marker = buffer_text(&reader->trace->session->selection.marker.source);

	return text_equal(state_take_text(reader), marker)
		       ? 0
		       : state_refuse(reader, "with another --step-marker");
}

/* Rows that were selected in different ways do not add up to anything. */
static int agree_on_selection(struct provenance *provenance, struct trace *trace, struct text flags)
{
	struct text given = buffer_text(&trace->session->selection.flags);

	/* With no selection given, states keep the one that they were saved with. */
	if (!provenance->has_selection)
		buffer_add_text(&provenance->selection, given.size ? given : flags);
	provenance->has_selection = true;
	if (provenance->selection.failed)
		return fail_memory(trace->error);

	struct text agreed = buffer_text(&provenance->selection);

	if (text_equal(flags, agreed))
		return 0;
	return fail_usage(
		trace->error,
		"%s: its selection is '%.*s' and not '%.*s'; a saved state cannot be selected from again",
		trace->path, TEXT_ARGS(flags), TEXT_ARGS(agreed));
}

static int load_bytes(struct buffer *bytes, struct trace *trace)
{
	enum {
		STEP = 64 << 10
	};

	if (trace_rewind(trace, false) < 0)
		return -1;
	for (ssize_t got = STEP; got == STEP; bytes->size += (size_t)got) {
		if (bytes->size > STATE_SIZE_LIMIT)
			return fail(trace->error,
				    "the saved state is over 2 GiB, which is the limit");

		char *room = buffer_room(bytes, STEP);

		got = room ? stream_read(trace->stream, room, STEP, trace->error)
			   : fail_memory(trace->error);
		if (got < 0)
			return -1;
	}
	return trace_check_ending(trace, bytes->size) < 0 ? -1 : trace_check_strictly(trace);
}

static int read_bytes(struct buffer *bytes, struct trace *trace, struct state_reader *reader)
{
	uint64_t checksum;

	if (load_bytes(bytes, trace) < 0)
		return -1;
	*reader = (struct state_reader){
		wire_over(text_from(buffer_text(bytes), strlen(STATE_MAGIC))), trace, 0, 0
	};
	reader->version = state_take_number(reader, UINT64_MAX);
	if (reader->version > STATE_VERSION)
		return fail(trace->error, "this state was saved by a newer mltrace");
	if (reader->wire.end - reader->wire.at >= CHECKSUM_SIZE) {
		struct wire tail = { reader->wire.end - CHECKSUM_SIZE, reader->wire.end, false };

		reader->wire.end = tail.at;
		if (wire_fixed(&tail, CHECKSUM_SIZE, &checksum) &&
		    checksum == hash_text(text_between(bytes->data, reader->wire.end), 0))
			return 0;
	}
	return fail(trace->error, "the saved state is cut short or damaged; save it again");
}

static void raise_world_size(struct state_sources *sources, int64_t world_size)
{
	sources->world_size = world_size > sources->world_size ? world_size : sources->world_size;
}

static int take_sources(struct state_reader *reader, struct state_sources *sources)
{
	if (reader->version < 2)
		return 0;
	raise_world_size(sources, state_take_signed(reader));
	for (uint64_t left = state_take_count(reader); left && state_goes_on(reader); left--) {
		struct state_source source;

		source.rank = state_take_signed(reader);
		source.file_hash = state_take_number(reader, UINT64_MAX);
		if (!array_push(&sources->list, source))
			return fail_memory(reader->trace->error);
	}
	return 0;
}

static void put_sources(struct buffer *out, const struct state_sources *sources)
{
	state_put_signed(out, sources->world_size);
	state_put_number(out, sources->list.count);
	for (size_t i = 0; i < sources->list.count; i++) {
		state_put_signed(out, sources->list.items[i].rank);
		state_put_number(out, sources->list.items[i].file_hash);
	}
}

int state_read_sources(struct trace *trace, struct state_sources *sources)
{
	struct buffer bytes = { 0 };
	struct state_reader reader;
	int status = read_bytes(&bytes, trace, &reader);

	if (!status) {
		sources->tool_hash = hash_text(state_take_text(&reader), 0);
		status = take_sources(&reader, sources);
	}
	buffer_release(&bytes);
	return status;
}

static int check_tool(const struct provenance *provenance, struct state_reader *reader)
{
	struct trace *trace = reader->trace;
	struct text tool = state_take_text(reader);

	if (!state_goes_on(reader) || text_is(tool, provenance->tool))
		return 0;
	/* One folder may hold the states of several tools. */
	trace->not_a_trace = trace->origin.is_listed;
	return fail(trace->error, "this state was saved by %.*s, and only that reads it",
		    TEXT_ARGS(tool));
}

static int read_preamble(struct provenance *provenance, struct state_reader *reader)
{
	struct trace *trace = reader->trace;
	struct mltrace *session = trace->session;
	struct text selection = state_take_text(reader);
	uint64_t flags = state_take_number(reader, STATE_PARTIAL | STATE_RANKS_ARE_PLACES);

	trace->places = state_take_number(reader, UINT32_MAX);
	reader->wire.broken |= !trace->places;
	if (!state_goes_on(reader))
		return 0;
	if ((flags & STATE_PARTIAL) && session->input.strict)
		return fail(trace->error,
			    "refused by --strict: it was saved from partly unreadable input");
	session->partial |= flags & STATE_PARTIAL;
	provenance->has_ranks |= !(flags & STATE_RANKS_ARE_PLACES);
	trace->origin.has_own_ranks = !(flags & STATE_RANKS_ARE_PLACES);
	if (flags & STATE_RANKS_ARE_PLACES)
		reader->first_place = trace->origin.spare_rank;
	for (uint64_t left = state_take_count(reader); left && state_goes_on(reader); left--) {
		struct text warning = state_take_text(reader);

		if (session_warn(session, "%.*s", (int)warning.size, warning.data) < 0)
			return -1;
	}
	/* In version 1 only stepstats has a marker, in its own part. */
	if (reader->version >= 2 && state_check_step_marker(reader) < 0)
		return -1;
	if (reader->version < 2 && session->selection.marker.pattern &&
	    strcmp(provenance->tool, "stepstats") != 0)
		return state_refuse(reader, "with another --step-marker");
	return agree_on_selection(provenance, trace, selection);
}

int provenance_add_state(struct provenance *provenance, struct trace *trace, state_adder *add,
			 void *context)
{
	struct buffer bytes = { 0 };
	struct state_reader reader;
	int status = 0;

	if (read_bytes(&bytes, trace, &reader) < 0 || check_tool(provenance, &reader) < 0 ||
	    take_sources(&reader, &provenance->sources) < 0 ||
	    read_preamble(provenance, &reader) < 0 ||
	    (state_goes_on(&reader) && add(context, &reader) < 0))
		status = -1;
	else if (!state_goes_on(&reader) || reader.wire.at != reader.wire.end)
		status = fail(trace->error,
			      "the saved state holds values that mltrace does not write");
	else
		provenance->traces += trace->places;
	buffer_release(&bytes);
	return status;
}

/* A merge has the processes of each rank one after another. */
int provenance_add_trace(struct provenance *provenance, struct trace *trace)
{
	struct state_sources *sources = &provenance->sources;
	struct state_source source = { trace->rank, trace->origin.file_hash };
	bool has_room = array_push(&sources->list, source);

	provenance->has_ranks |= trace->rank != NO_NUMBER;
	raise_world_size(sources, trace->origin.world_size);
	for (size_t i = 0; i < trace->processes.count && has_room; i++) {
		int64_t rank = trace->processes.items[i]->rank;

		if (rank == NO_NUMBER || rank == source.rank)
			continue;
		provenance->has_ranks = true;
		sources->list.count -= source.rank == NO_NUMBER;
		source.rank = rank;
		has_room = array_push(&sources->list, source);
	}
	provenance->traces++;
	if (!has_room)
		return fail_memory(trace->error);
	return agree_on_selection(provenance, trace, buffer_text(&trace->session->selection.flags));
}

void provenance_release(struct provenance *provenance)
{
	buffer_release(&provenance->selection);
	array_release(&provenance->sources.list);
}

void state_begin(const struct provenance *provenance, struct mltrace *session)
{
	struct buffer *out = &session->state;

	buffer_add_string(out, STATE_MAGIC);
	state_put_number(out, STATE_VERSION);
	state_put_text(out, text_of(provenance->tool));
	put_sources(out, &provenance->sources);
	state_put_text(out, buffer_text(&provenance->selection));
	state_put_number(out, (session->partial ? STATE_PARTIAL : 0) |
				      (provenance->has_ranks ? 0 : STATE_RANKS_ARE_PLACES));
	state_put_number(out, provenance->traces);
	state_put_number(out, names_count(&session->warnings));
	for (uint32_t i = 0; i < names_count(&session->warnings); i++)
		state_put_text(out, names_text(&session->warnings, i));
	state_put_text(out, buffer_text(&session->selection.marker.source));
}

int state_end(struct mltrace *session)
{
	struct buffer *out = &session->state;

	uint64_t checksum = hash_text(buffer_text(out), 0);

	for (int i = 0; i < CHECKSUM_SIZE; i++)
		buffer_add_byte(out, (char)(checksum >> 8 * i));
	if (out->failed)
		return fail_memory(&session->error);
	if (out->size > STATE_SIZE_LIMIT)
		return fail(&session->error, "the state would be over 2 GiB, which is the limit");
	return 0;
}
