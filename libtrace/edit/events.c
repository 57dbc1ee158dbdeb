/* The selected events, shown to a function of the caller's. */
#include <mltrace/events.h>

#include "base/options.h"
#include "trace/session.h"
#include "write/escape.h"
#include "write/export.h"

struct visit {
	struct mltrace_event shown; /* first, so that its address is the visit's */
	const struct event *event;
	struct mltrace_events_options options;
	struct export export;
	struct buffer name;
	struct buffer category;
	struct buffer process;
	struct buffer thread;
	struct text key; /* of the argument that is sought */
	struct buffer value;
	bool has_value;
	bool has_failed;
	bool is_ended; /* by the visitor */
};

#define EVENT_FACTS (FACT(DEVICE) | FACT(STREAM) | FACT(CORRELATION))

static int keep_value(void *context, const struct arg *arg)
{
	struct visit *visit = context;

	if (!text_equal(arg->key, visit->key))
		return 0;
	visit->has_value = true;
	visit->value.size = 0;
	if (arg->type == ARG_STRING)
		buffer_add_text(&visit->value, arg->text);
	else
		escape_json_arg(&visit->value, arg);
	return 0;
}

const char *mltrace_event_arg(struct mltrace_event *event, const char *key)
{
	struct visit *visit = (struct visit *)event;

	visit->key = text_of(key);
	visit->has_value = false;
	visit->has_failed |= event_each_arg(visit->event, keep_value, visit) < 0;
	return visit->has_value ? buffer_string(&visit->value) : NULL;
}

static const char *spell(struct buffer *room, struct text text)
{
	room->size = 0;
	buffer_add_text(room, text);
	return buffer_string(room);
}

static const char *spell_label(struct buffer *room, struct text name, struct track_id id)
{
	room->size = 0;
	export_add_label(room, name, id);
	return buffer_string(room);
}

static int64_t if_it_fits(wide_picos number)
{
	return number > INT64_MIN && number <= INT64_MAX ? (int64_t)number : MLTRACE_UNKNOWN;
}

static int show_event(void *context, const struct event *event)
{
	struct visit *visit = context;
	struct trace *trace = event->trace;
	const struct track *track = event->track;
	bool is_timed = !(event->flags & EVENT_UNTIMED);
	struct facts facts;
	wide_picos date;

	if (event->kind == KIND_METADATA)
		return 0;
	if (facts_read(&facts, event, EVENT_FACTS) < 0)
		return -1;
	visit->event = event;
	visit->shown = (struct mltrace_event){
		.name = spell(&visit->name, event->name),
		.kind = kind_name(event->kind),
		.category = spell(&visit->category, event->category),
		.file = trace->path,
		.process = spell_label(&visit->process, track->process->name, track->process->pid),
		.thread = spell_label(&visit->thread, track->name, track->tid),
		.duration_ps = event->duration,
		.count = (int64_t)event->occurrences,
		.rank = trace_rank(trace, track->process),
		.start_ps = is_timed ? if_it_fits(event->start - visit->export.period.start)
				     : MLTRACE_UNKNOWN,
		.unix_ns = is_timed && unix_time_of(trace->base_ns, event->start, &date)
				   ? if_it_fits(picos_round_ns(date))
				   : MLTRACE_UNKNOWN,
		.device = facts_number(&facts, FACT_DEVICE),
		.stream = facts_number(&facts, FACT_STREAM),
		.correlation = facts_number(&facts, FACT_CORRELATION),
	};
	if (visit->name.failed || visit->category.failed || visit->process.failed ||
	    visit->thread.failed)
		return fail_memory(trace->error);

	bool goes_on = visit->options.visit(visit->options.context, &visit->shown);

	if (visit->has_failed || visit->value.failed)
		return fail_memory(trace->error);
	visit->is_ended = !goes_on;
	/* A failure is the only way out of a pass. */
	return goes_on ? 0 : fail(trace->error, "the visit was ended");
}

static int visit_trace(void *context, struct trace *trace)
{
	struct visit *visit = context;
	struct sink sink = { .context = visit, .facts = EVENT_FACTS, .event = show_event };
	bool failed = export_init(&visit->export, trace, NULL) < 0 ||
		      export_survey(&visit->export, LANES_NONE) < 0 ||
		      export_scan(&visit->export, &sink) < 0;

	export_release(&visit->export);
	return -failed;
}

int mltrace_events(struct mltrace *handle, const struct mltrace_events_options *options)
{
	struct visit visit = { 0 };
	int status = options_copy(&visit.options, sizeof(visit.options), options, &handle->error);

	if (!status)
		status = visit.options.visit
				 ? session_each_trace(handle, 0, visit_trace, &visit)
				 : fail_usage(&handle->error,
					      "there is no function to visit events with");
	buffer_release(&visit.name);
	buffer_release(&visit.category);
	buffer_release(&visit.process);
	buffer_release(&visit.thread);
	buffer_release(&visit.value);
	return session_result(handle, visit.is_ended ? 0 : status);
}
