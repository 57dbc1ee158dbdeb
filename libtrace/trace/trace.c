#include "trace/trace.h"

#include <stdio.h>

#include "trace/session.h"

/* September 2001. No machine has been up for that long. */
#define UNIX_TIMES_FROM (1000000000 * (wide_picos)PICOS_PER_SECOND)

const struct cause cause_dropped_events = {
	SEVERITY_FLAW,
	"the profiler dropped device events, so totals are low and gaps may not be idle"
};

void trace_init(struct trace *trace, struct mltrace *session, const char *path, size_t index)
{
	*trace = (struct trace){
		.session = session,
		.error = &session->error,
		.path = path,
		.index = index,
		.places = 1,
		.origin = { .spare_rank = (int64_t)index },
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
	names_release(&trace->process_keys);
	names_release(&trace->track_keys);
	names_release(&trace->texts);
	arena_release(&trace->arena);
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

static int pass_amended(void *context, const struct event *event)
{
	const struct sink *sink = context;
	struct event amended = *event;

	amendments_apply(&event->trace->amendments, &amended);
	return sink->event(sink->context, &amended);
}

static int pass_header(void *context, const struct process *process, const struct arg *arg)
{
	const struct sink *sink = context;

	return sink->header(sink->context, process, arg);
}

int trace_scan(struct trace *trace, const struct sink *sink)
{
	struct sink given = *sink;
	struct sink pass = *sink;

	pass.checks_all |= trace->session->input.strict && !trace->passes;
	if (trace->amendments.items.count) {
		pass.context = &given;
		pass.event = pass_amended;
		pass.header = sink->header ? pass_header : NULL;
	}
	for (size_t i = 0; i < trace->notes.count; i++)
		trace->notes.items[i].count_in_pass = 0;
	if (trace->scan(trace, &pass) < 0)
		return -1;
	trace->passes++;
	return trace_check_strictly(trace);
}

int64_t trace_rank(const struct trace *trace, const struct process *process)
{
	if (process && process->rank != NO_NUMBER)
		return process->rank;
	return trace->rank != NO_NUMBER ? trace->rank : trace->origin.spare_rank;
}

bool unix_time_of(int64_t base_ns, wide_picos time, wide_picos *unix_time)
{
	*unix_time = base_ns == NO_NUMBER ? time : time + (wide_picos)base_ns * PICOS_PER_NS;
	return *unix_time >= UNIX_TIMES_FROM;
}

void trace_note(struct trace *trace, const struct cause *cause, uint64_t offset, struct text detail)
{
	size_t at = 0;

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
