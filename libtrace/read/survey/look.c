#include "read/survey/look.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/hash.h"
#include "read/foreign.h"
#include "read/nsight/report.h"
#include "read/reader.h"
#include "trace/facts.h"

#define GLANCE_EVENTS 64
#define GLANCE_BYTES ((uint64_t)256 << 10)
#define SPAN_KINDS (KINDS_DEVICE | KINDS_HOST | KIND_BIT(KIND_PYTHON))
/* What a reader numbers from for want of a rank, so that it is not taken for a recorded one. */
#define NO_RANK_FROM ((int64_t)1 << 40)

struct looking {
	struct look *look;
	bool is_glance;
	bool has_stopped;
	uint64_t events;
	sample_visitor *visit;
	void *context;
};

static void keep_if_low(struct look *look, const struct sample *span)
{
	size_t at = look->sample_count;

	while (at && look->samples[at - 1].hash > span->hash)
		at--;
	if (at == SAMPLES_MAX || (at && look->samples[at - 1].hash == span->hash))
		return;
	look->sample_count += look->sample_count < SAMPLES_MAX;
	memmove(&look->samples[at + 1], &look->samples[at],
		(look->sample_count - at - 1) * sizeof(*span));
	look->samples[at] = *span;
}

static struct sample sample_of(const struct event *event)
{
	/* --scrub changes frames and the paths in names, and a merge the names of stand-ins. */
	struct text name = event->kind == KIND_PYTHON ? TEXT("") : event_kernel_name(event);
	const char *path = text_find(name, "(");

	if (path && !(KIND_BIT(event->kind) & KINDS_DEVICE))
		name = text_between(name.data, path);

	wide_picos start = event->start;

	/* Paddle's JSON has only the whole microseconds of the starts in its dump. */
	if (producer_is_paddle(process_producer(event->trace, event->track->process)))
		start -= start % PICOS_PER_US;
	return (struct sample){ hash_text(name, (uint64_t)picos_round_ns(event->duration)),
				(uint64_t)picos_round_ns(start), event->track->process->index };
}

static int see_step(struct looking *looking, const struct event *event)
{
	struct look *look = looking->look;
	struct facts facts;

	if (facts_read(&facts, event, FACT(STEP)) < 0)
		return -1;

	int64_t step = facts_number(&facts, FACT_STEP);

	if (step != NO_NUMBER && (look->first_step == NO_NUMBER || step < look->first_step))
		look->first_step = step;
	return 0;
}

static int see_span(struct looking *looking, const struct event *event)
{
	struct look *look = looking->look;
	struct sample span = sample_of(event);
	struct facts facts;

	if (look->pid == NO_NUMBER && !(KIND_BIT(event->kind) & KINDS_DEVICE)) {
		look->has_host_spans = true;
		look->pid = event->track->process->pid.number;
	}
	if (event->kind == KIND_LAUNCH && look->first_launch == NO_NUMBER) {
		if (facts_read(&facts, event, FACT(CORRELATION)) < 0)
			return -1;
		look->first_launch = facts_number(&facts, FACT_CORRELATION);
	}
	look->first_ns =
		!look->spans || event->start < look->start ? span.start_ns : look->first_ns;
	look->start = look->spans ? earlier(look->start, event->start) : event->start;
	look->end = look->spans ? later(look->end, event_end(event)) : event_end(event);
	look->spans++;
	look->hash_sum += span.hash;
	look->timed_sum += span.hash * span.start_ns;
	keep_if_low(look, &span);
	if (event->kind == KIND_STEP && see_step(looking, event) < 0)
		return -1;
	return looking->visit ? looking->visit(looking->context, &span) : 0;
}

static int see_event(void *context, const struct event *event)
{
	struct looking *looking = context;
	bool is_span = (KIND_BIT(event->kind) & SPAN_KINDS) ||
		       (event->kind == KIND_OTHER && event->phase == 'X');

	if (is_span && !(event->flags & EVENT_UNTIMED) && see_span(looking, event) < 0)
		return -1;
	looking->has_stopped = ++looking->events >= GLANCE_EVENTS && looking->is_glance &&
			       event->offset >= GLANCE_BYTES;
	return looking->has_stopped ? -1 : 0;
}

static int see_header(void *context, const struct process *process, const struct arg *arg)
{
	struct look *look = ((struct looking *)context)->look;

	if (!process && text_is(arg->key, "trace_id"))
		look->trace_id = hash_text(arg->text, 0);
	if (!process && ((text_is(arg->key, "hostnames") && arg->type == ARG_STRING) ||
			 (text_is(arg->key, "host_name") && arg->type == ARG_JSON)))
		look->host = hash_text(arg->text, 0);
	return 0;
}

static int take_facts(struct look *look, const struct trace *trace)
{
	look->rank = trace->rank;
	look->world_size = trace->origin.world_size;
	look->base_ns = trace->base_ns;
	look->has_schema_version = trace->has_schema_version;
	if (trace->file_step != NO_NUMBER)
		look->first_step = trace->file_step;
	look->process_ranks.count = 0;
	for (size_t i = 0; i < trace->processes.count; i++) {
		int64_t rank = trace->processes.items[i]->rank;

		look->is_merge |= rank != NO_NUMBER;
		if (rank == NO_NUMBER || rank >= NO_RANK_FROM)
			rank = trace->rank;
		if (!array_push(&look->process_ranks, rank))
			return fail_memory(trace->error);
	}
	return 0;
}

/* A file that nothing marks as a trace must show an event to be taken for one. */
static int judge(struct look *look, const struct looking *looking, const struct trace *trace,
		 bool has_failed)
{
	if (look->verdict == VERDICT_TRACE || looking->events) {
		look->verdict = VERDICT_TRACE;
	} else if (!has_failed) {
		look->verdict = VERDICT_NO_EVENTS;
	} else if (!trace->not_a_trace) {
		look->verdict = VERDICT_UNREADABLE;
		look->failure = strdup(trace->error->message);
		return look->failure ? 0 : fail_memory(trace->error);
	}
	return 0;
}

static int scan(struct looking *looking, struct mltrace *session, const struct found *file,
		unsigned kinds)
{
	struct look *look = looking->look;
	struct sink sink = {
		.context = looking, .kinds = kinds, .event = see_event, .header = see_header
	};
	struct trace trace;

	look->spans = look->hash_sum = look->timed_sum = 0;
	reader_open(&trace, session, file, look->format);
	trace.origin.spare_rank = NO_RANK_FROM;

	/* Damage is for the question to report; only the system's failures count here. */
	bool has_failed = trace_glance(&trace, &sink) < 0 && !looking->has_stopped;
	int status = has_failed && session->error.has_subject
			     ? -1
			     : judge(look, looking, &trace, has_failed);

	look->is_read = !has_failed && !looking->has_stopped && kinds;
	if (!status)
		status = take_facts(look, &trace);
	trace_release(&trace);
	return status;
}

static int glance_at_state(struct look *look, struct mltrace *session, const struct found *file)
{
	struct trace trace;

	reader_open(&trace, session, file, look->format);

	int status = state_read_sources(&trace, &look->sources);

	look->world_size = look->sources.world_size;
	for (size_t i = 0; i < look->sources.list.count && !status; i++)
		if (!array_push(&look->process_ranks, look->sources.list.items[i].rank))
			status = fail_memory(&session->error);
	trace_release(&trace);
	return status < 0 && session->error.has_subject ? -1 : 0;
}

bool look_is_costly(const struct look *look, const struct found *file)
{
	unsigned traits = look->format ? look->format->traits : 0;

	return (traits & FORMAT_STARTS_SLOWLY) ||
	       ((traits & FORMAT_SEEKS) && !stream_is_random(file->stream));
}

int look_glance(struct look *look, struct mltrace *session, const struct found *file)
{
	struct mltrace_input_options usual = session->input;
	bool is_sure = look->verdict == VERDICT_TRACE;

	if (look->is_glanced || !look->format)
		return 0;
	look->is_glanced = true;
	if (look->format == &format_state)
		return glance_at_state(look, session, file);
	/* More threads would only read further ahead. */
	session->input.threads = 1;
	session->input.progress = NULL;

	/* An XPlane tells its origin without events, the first of which costs a whole plane. */
	int status = scan(&(struct looking){ .look = look, .is_glance = true }, session, file,
			  is_sure && look->format == &format_xplane ? 0 : KINDS_ALL);

	session->input = usual;
	return status;
}

int look_read(struct look *look, struct mltrace *session, const struct found *file,
	      sample_visitor *visit, void *context)
{
	look->is_glanced = true;
	return scan(&(struct looking){ .look = look, .visit = visit, .context = context }, session,
		    file, SPAN_KINDS | KIND_BIT(KIND_OTHER));
}

static bool is_all_zeros(struct text head)
{
	return !head.size || (!head.data[0] && !memcmp(head.data, head.data + 1, head.size - 1));
}

int look_identify(struct look *look, struct mltrace *session, const struct found *file,
		  bool is_trusted)
{
	struct text head = stream_head(file->stream);
	bool is_foreign = foreign_is_known(head);
	int bid;

	look->rank = look->base_ns = look->pid = look->first_step = NO_NUMBER;
	look->first_launch = NO_NUMBER;
	look->is_companion = is_foreign && foreign_is_companion(head);
	look->is_blank = is_all_zeros(head) || stream_ending(file->stream) >= STREAM_CUT;
	look->format = is_foreign ? NULL : format_find(head, &bid);
	if (!look->format)
		return 0;
	/* A report is found unreadable here, so that the other inputs are still read. */
	if ((bid < SURE_BID || (look->format == &format_nsight_report && !nsys_is_installed())) &&
	    !is_trusted)
		return look_glance(look, session, file);
	look->verdict = VERDICT_TRACE;
	return 0;
}

void look_free(struct look *look)
{
	free(look->failure);
	stream_close(look->exported);
	array_release(&look->parts.list);
	array_release(&look->process_ranks);
	array_release(&look->sources.list);
	free(look);
}

uint64_t look_digest(const struct look *look)
{
	return look->timed_sum - look->hash_sum * (look->first_ns - 1);
}

bool look_is_anonymous(const struct look *look)
{
	wide_picos date;

	return look->rank == NO_NUMBER && !look->has_host_spans && !look->host && !look->trace_id &&
	       !look->is_merge && !unix_time_of(look->base_ns, look->start, &date);
}

bool look_has_given_name(const struct look *look)
{
	const char *name = look->entry->name;
	struct text worker;
	wide_picos time;

	if (look->format == &format_torch_trace)
		return name_is_torch_log(name);
	return name_gives_time(name, &worker, &time) ||
	       (strstr(name, "_time_") && strstr(name, ".paddle_trace."));
}

uint64_t entry_series(const struct entry *entry)
{
	struct text name = name_without_compression(entry->name);
	uint64_t hash = 0;
	size_t from = 0;

	for (size_t i = 0; i < name.size; i++) {
		if (!isdigit((unsigned char)name.data[i]))
			continue;
		if (i > from || !i)
			hash = hash_text(text_between(name.data + from, name.data + i), hash);
		from = i + 1;
	}
	return from ? hash_text(text_from(name, from), hash) : 0;
}

int entry_remark(struct entry *entry, struct arena *arena, struct error *error, const char *format,
		 ...)
{
	char line[sizeof(error->message)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);

	/* What is said of a whole folder hangs on its first entry, and must not be lost. */
	if (!entry->remark)
		entry->remark = arena_copy(arena, text_of(line)).data;
	return entry->remark ? 0 : fail_memory(error);
}
