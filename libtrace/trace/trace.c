#include "trace/trace.h"

#include <stdio.h>

#include "trace/session.h"

/* September 2001. No machine has been up for that long. */
#define UNIX_TIMES_FROM (1000000000 * (wide_picos)PICOS_PER_SECOND)

const struct cause cause_dropped_events = {
	SEVERITY_FLAW,
	"the profiler dropped device events, so totals are low and gaps may not be idle"
};

static const struct cause trailing = {
	SEVERITY_PARTIAL, "something else follows the compressed data, and was not read"
};
static const struct cause cut = {
	SEVERITY_PARTIAL, "the compressed or archived data is cut short, so totals may be too low"
};
static const struct cause corrupt = { SEVERITY_PARTIAL,
				      "the compressed data is corrupt, so totals may be wrong" };

void trace_init(struct trace *trace, struct mltrace *session, const char *path)
{
	*trace = (struct trace){
		.session = session,
		.error = &session->error,
		.bulk = { &session->budget, &session->error },
		.threads = session->input.threads,
		.names = DICTIONARY_EMPTY,
		.path = path,
		.places = 1,
		.file_step = NO_NUMBER,
		.rank = NO_NUMBER,
		.base_ns = NO_NUMBER,
	};
}

void trace_release(struct trace *trace)
{
	array_release(&trace->processes);
	array_release(&trace->tracks);
	array_release(&trace->notes);
	amendments_release(&trace->amendments);
	setting_release(&trace->setting);
	names_release(&trace->process_keys);
	names_release(&trace->track_keys);
	names_release(&trace->texts);
	names_release(&trace->names.names);
	arena_release(&trace->arena);
	for (size_t i = 0; i < trace->thread_memories; i++)
		for (size_t j = 0; j < COUNT_OF(trace->thread_memory->scratch); j++)
			buffer_release(&trace->thread_memory[i].scratch[j]);
	free(trace->thread_memory);
}

int trace_check_strictly(struct trace *trace)
{
	if (trace->note_lost)
		return fail_memory(trace->error);
	for (size_t i = 0; i < trace->notes.count && trace->session->input.strict; i++) {
		struct buffer flaw = { 0 };

		if (trace->notes.items[i].cause->severity == SEVERITY_NOTICE)
			continue;
		note_describe(&trace->notes.items[i], &flaw);
		fail(trace->error, "refused by --strict: %s", buffer_string(&flaw));
		buffer_release(&flaw);
		return -1;
	}
	return 0;
}

int trace_rewind(struct trace *trace, bool again)
{
	int status = 0;

	if (trace_format_is(trace, FORMAT_SEEKS))
		status = stream_unpack(trace->stream, trace->error);
	else if (again)
		status = stream_hold(trace->stream, trace->error);
	return status < 0 ? -1 : stream_rewind(trace->stream, trace->error);
}

int trace_check_ending(struct trace *trace, uint64_t size)
{
	static const struct cause *const causes[] = {
		[STREAM_TRAILING] = &trailing,
		[STREAM_CUT] = &cut,
		[STREAM_BAD_CHECKSUM] = &corrupt,
	};
	enum stream_ending ending = stream_ending(trace->stream);

	if (ending == STREAM_BAD_CHECKSUM && !trace->session->input.salvage)
		return fail(
			trace->error,
			"the compressed data is corrupt or fails its checksum (by byte %llu), as when two jobs write to one file; --allow-partial reads what there is",
			(unsigned long long)size);
	if (ending != STREAM_WHOLE)
		trace_note(trace, causes[ending], size, TEXT(""));
	return 0;
}

int64_t trace_rank(const struct trace *trace, const struct process *process)
{
	if (process && process->rank != NO_NUMBER)
		return process->rank;
	return trace->rank != NO_NUMBER ? trace->rank : trace->origin.spare_rank;
}

void trace_set_spare_rank(struct trace *trace, int64_t rank)
{
	for (size_t i = 0; i < trace->processes.count && trace->origin.numbered_ranks; i++)
		if (trace->processes.items[i]->rank != NO_NUMBER)
			trace->processes.items[i]->rank += rank - trace->origin.spare_rank;
	trace->origin.spare_rank = rank;
}

bool unix_time_of(int64_t base_ns, wide_picos time, wide_picos *unix_time)
{
	*unix_time = base_ns == NO_NUMBER ? time : time + (wide_picos)base_ns * PICOS_PER_NS;
	return *unix_time >= UNIX_TIMES_FROM;
}

void trace_note(struct trace *trace, const struct cause *cause, uint64_t offset, struct text detail)
{
	size_t at = 0;

	if (trace->format && trace_format_is(trace, FORMAT_HAS_ROWS))
		offset = NO_OFFSET;
	while (at < trace->notes.count && trace->notes.items[at].cause != cause)
		at++;
	if (!array_extend(&trace->notes, at + 1)) {
		trace->note_lost = true;
		return;
	}

	struct note *note = &trace->notes.items[at];

	if (!note->cause || offset < note->first_offset) {
		note->cause = cause;
		note->first_offset = offset;
		snprintf(note->detail, sizeof(note->detail), "%.*s", TEXT_ARGS(detail));
	}
	if (++note->count_in_pass > note->count)
		note->count = note->count_in_pass;
}

void note_describe(const struct note *note, struct buffer *out)
{
	unsigned long long count = note->count;
	unsigned long long offset = note->first_offset;

	buffer_add_string(out, note->cause->message);
	if (note->detail[0])
		buffer_printf(out, ": %s", note->detail);
	if (count > 1 && offset != NO_OFFSET)
		buffer_printf(out, " (%llu times, first at byte %llu)", count, offset);
	else if (count > 1)
		buffer_printf(out, " (%llu times)", count);
	else if (offset != NO_OFFSET)
		buffer_printf(out, " (at byte %llu)", offset);
}

int trace_keep(struct trace *trace, struct text text, struct text *kept)
{
	uint32_t id;

	if (names_intern(&trace->texts, text, &id, trace->error) < 0)
		return -1;
	*kept = names_text(&trace->texts, id);
	return 0;
}

/* Numbers an id within its owner, and makes its word last. 1 if it is new, 0 or -1. */
static int intern_id(struct trace *trace, struct names *keys, uint32_t owner, struct track_id *id,
		     uint32_t *index)
{
	if (id->number != NO_NUMBER)
		id->word = (struct text){ 0 };
	else if (trace_keep(trace, id->word, &id->word) < 0)
		return -1;

	/* An interned word is known by its address. */
	uint64_t key[] = { owner, (uint64_t)id->number, (uintptr_t)id->word.data };
	int is_new = names_intern(keys, (struct text){ (const char *)key, sizeof(key) }, index,
				  trace->error);

	if (is_new > 0 && *index >= TRACKS_LIMIT)
		return fail(trace->error, "more than %d processes or threads, which is the limit",
			    TRACKS_LIMIT);
	return is_new;
}

struct process *trace_process(struct trace *trace, struct track_id pid)
{
	uint32_t index;
	int is_new = intern_id(trace, &trace->process_keys, 0, &pid, &index);

	if (is_new <= 0)
		return is_new ? NULL : trace->processes.items[index];

	struct process *process = arena_alloc(&trace->arena, sizeof(*process));

	if (!process || !array_push(&trace->processes, process)) {
		fail_memory(trace->error);
		return NULL;
	}
	*process = (struct process){ .index = index,
				     .pid = pid,
				     .sort_index = NO_NUMBER,
				     .device = NO_NUMBER,
				     .stream = NO_NUMBER,
				     .rank = NO_NUMBER };
	return process;
}

struct track *trace_track(struct trace *trace, struct process *process, struct track_id tid)
{
	uint32_t index;
	int is_new = intern_id(trace, &trace->track_keys, process->index, &tid, &index);

	if (is_new <= 0)
		return is_new ? NULL : trace->tracks.items[index];

	struct track *track = arena_alloc(&trace->arena, sizeof(*track));

	if (!track || !array_push(&trace->tracks, track)) {
		fail_memory(trace->error);
		return NULL;
	}
	*track = (struct track){ .index = index,
				 .process = process,
				 .tid = tid,
				 .sort_index = NO_NUMBER,
				 .stream = NO_NUMBER };
	return track;
}
