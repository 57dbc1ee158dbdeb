/* Chrome JSON to Chrome JSON: the records that stay keep their own text. */
#include "edit/filter/amended.h"
#include "edit/filter/filter.h"
#include "edit/filter/flows.h"
#include "trace/losses.h"
#include "write/escape.h"
#include "write/privacy/environment.h"
#include "write/privacy/words.h"

struct copy {
	struct filter *filter;
	struct output *output;
	struct error *error;
	bool follows_flows;
	uint64_t records;
	struct flows flows;
	/* B and E records, and those whose verdict is open, grouped by verdict. */
	struct sorter *postponed;
	bool has_pairs; /* so the spans still to come must take their places among those */
	struct sorter *late_members;
	struct buffer scratch;
	struct buffer pruned;
	struct buffer amended;
	bool had_losses; /* in its header */
};

static int add_sorted(struct copy *copy, struct sorter **sorter, struct sort_key key,
		      struct text json)
{
	if (!*sorter)
		*sorter = sorter_new(SORT_MEMORY);
	if (!*sorter)
		return fail_memory(copy->error);
	return sorter_add(*sorter, key, json.data, json.size, copy->error);
}

static int write_record(struct copy *copy, struct text json, bool is_utf8)
{
	struct buffer *out = &copy->output->buffer;

	buffer_add_text(out, copy->records++ ? TEXT(",\n") : TEXT("\"traceEvents\":[\n"));
	if (copy->filter->options.scrub)
		scrub_json(&copy->filter->scrubber, out, json);
	else if (is_utf8)
		buffer_add_text(out, json);
	else
		escape_utf8(out, json);
	return output_flush_if_full(copy->output);
}

static int write_late_record(void *copy, struct text json)
{
	return write_record(copy, json, false);
}

static int write_member(void *context, const struct arg *arg)
{
	struct copy *copy = context;
	struct filter *filter = copy->filter;
	struct buffer *member = &copy->scratch;

	copy->had_losses |= text_is(arg->key, LOSSES_KEY);
	if (text_is(arg->key, "traceEvents") || text_is(arg->key, LOSSES_KEY) ||
	    (filter->options.scrub && !scrub_keeps_header(arg->key)))
		return 0;
	member->size = 0;
	escape_json(member, arg->key);
	buffer_add_byte(member, ':');
	if (filter->options.scrub)
		scrub_json(&filter->scrubber, member, arg->text);
	else
		escape_utf8(member, arg->text);
	if (member->failed)
		return fail_memory(copy->error);
	if (copy->records)
		return add_sorted(copy, &copy->late_members, (struct sort_key){ 0 },
				  buffer_text(member));
	if (output_write(copy->output, buffer_text(member)) < 0)
		return -1;
	return output_write(copy->output, TEXT(",\n"));
}

static int take_member(void *context, const struct process *process, const struct arg *arg)
{
	(void)process;
	return copied_arg(SUBJECT_JOB, arg, write_member, context, ((struct copy *)context)->error);
}

/* Of a B/E pair, this is the B. */
static struct text first_object(struct text json)
{
	return (struct text){ json.data, json_value_size(json) };
}

/* What the copy holds of one record. -1 is a failure. */
static int prepare_record(struct copy *copy, const struct event *event, struct text *json,
			  bool is_end)
{
	if (event_is_amended(event)) {
		copy->amended.size = 0;
		amended_json(&copy->amended, event, *json, is_end);
		*json = buffer_text(&copy->amended);
	}
	*json = copied_record(event, *json, &copy->pruned);
	return copy->amended.failed || copy->pruned.failed ? fail_memory(copy->error) : 0;
}

static int postpone_record(struct copy *copy, const struct event *event, struct sort_key key,
			   struct text json)
{
	if (prepare_record(copy, event, &json, json.data != event->raw.data) < 0)
		return -1;
	return add_sorted(copy, &copy->postponed, key, json);
}

static int write_event(struct copy *copy, const struct event *event, struct text json)
{
	if (prepare_record(copy, event, &json, false) < 0)
		return -1;
	return write_record(copy, json, !(event->flags & EVENT_BAD_UTF8));
}

/* At one instant go the ends, innermost first, then ends that never began, then beginnings. */
static int postpone(struct copy *copy, const struct event *event, enum verdict verdict)
{
	struct text begin = event->phase == 'E' ? TEXT("") : first_object(event->raw);
	struct text end = text_from(event->raw, begin.size + (begin.size > 0));
	struct sort_key key = { verdict, event->start, (int64_t)event->offset };

	if (begin.size && postpone_record(copy, event, key, begin) < 0)
		return -1;
	if (event->duration || !begin.size)
		key = (struct sort_key){ verdict, event_end(event),
					 begin.size ? -2 - key.tie : -1 };
	return end.size ? postpone_record(copy, event, key, end) : 0;
}

/* Paddle gives a step's number only in the file's name, which the copy will not have. */
static int write_numbered_step(struct copy *copy, const struct event *step)
{
	struct buffer *json = &copy->scratch;
	const char *brace = text_end(step->args) - 1;

	json->size = 0;
	buffer_add_text(json, text_between(step->raw.data, brace));
	buffer_printf(json, "%s\"step_num\":%lld", text_find(step->args, "\"") ? "," : "",
		      (long long)step->trace->file_step);
	buffer_add_text(json, text_between(brace, text_end(step->raw)));
	return json->failed ? fail_memory(copy->error) : write_event(copy, step, buffer_text(json));
}

static int add_flow_end(struct copy *copy, const struct event *event)
{
	struct text json = event->raw;

	if (prepare_record(copy, event, &json, false) < 0)
		return -1;
	return flows_add_end(&copy->flows, event, json);
}

static int take_event(void *context, const struct event *event)
{
	struct copy *copy = context;

	if (event->kind == KIND_FLOW && copy->follows_flows)
		return add_flow_end(copy, event);

	int verdict = filter_judge(copy->filter, event);

	if (verdict < 0 ||
	    (copy->follows_flows && event->phase == 'X' && event->kind != KIND_PYTHON &&
	     flows_add_span(&copy->flows, event, verdict == VERDICT_KEEP) < 0))
		return -1;
	if (verdict == VERDICT_DROP)
		return 0;
	copy->has_pairs |= !!(event->flags & EVENT_PAIRED);
	if (verdict != VERDICT_KEEP || event->phase == 'B' || event->phase == 'E' ||
	    copy->has_pairs)
		return postpone(copy, event, (enum verdict)verdict);
	if (event->kind == KIND_STEP && event->trace->file_step != NO_NUMBER &&
	    text_starts(event->args, "{"))
		return write_numbered_step(copy, event);
	return write_event(copy, event, event->raw);
}

static int write_postponed(struct copy *copy)
{
	struct sort_key key;
	struct text json;
	int status = 0;

	while (status == 0 && copy->postponed &&
	       (status = sorter_next(copy->postponed, &key, &json, copy->error)) > 0)
		status = filter_settle(copy->filter, (enum verdict)key.group)
				 ? write_late_record(copy, json)
				 : 0;
	return status;
}

static int write_ending(struct copy *copy)
{
	struct buffer *out = &copy->output->buffer;
	struct sort_key key;
	struct text member;
	unsigned losses = filter_losses(copy->filter);
	int status = 0;

	buffer_add_string(out, copy->records ? "\n]" : "\"traceEvents\":[]");
	while (status == 0 && copy->late_members &&
	       (status = sorter_next(copy->late_members, &key, &member, copy->error)) > 0) {
		buffer_add_string(out, ",\n");
		status = output_write(copy->output, member);
	}
	/* Scrubbing leaves out the other members that can tell of a loss. */
	if (copy->had_losses || copy->filter->options.scrub)
		losses |= losses_of(copy->filter->trace);
	losses_add_member(out, losses);
	buffer_add_string(out, "}\n");
	return status;
}

int filter_write_json(struct filter *filter, struct output *output)
{
	struct error *error = filter->trace->error;
	struct copy copy = { filter, output, error, filter_follows_flows(filter),
			     .flows.error = error };
	struct sink sink = { .context = &copy, .event = take_event, .header = take_member };
	int status = 0;

	buffer_add_byte(&output->buffer, '{');
	if (filter_scan(filter, sink) < 0 || write_postponed(&copy) < 0 ||
	    flows_write(&copy.flows, write_late_record, &copy) < 0 || write_ending(&copy) < 0)
		status = -1;
	flows_release(&copy.flows);
	sorter_free(copy.postponed);
	sorter_free(copy.late_members);
	buffer_release(&copy.scratch);
	buffer_release(&copy.pruned);
	buffer_release(&copy.amended);
	return status;
}
