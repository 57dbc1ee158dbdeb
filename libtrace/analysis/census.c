#include "analysis/census.h"

#include <jansson.h>

#include "spans/audit/audit.h"

#define HEADER_VALUE_MAX ((size_t)4 << 20)
#define DEVICE_NAMES_MAX 8

static void see_times(struct census *census, const struct event *event)
{
	if (event->flags & EVENT_UNTIMED)
		return;
	if (!event->start && event->duration > census->longest_from_zero)
		census->longest_from_zero = event->duration;
	if (event->start && event_end(event) > census->latest_end)
		census->latest_end = event_end(event);
	earliest_see(&census->earliest, event);
}

/* Ranks and threads repeat a step's marker, so steps are counted by their numbers. */
static int see_step(struct census *census, const struct event *event)
{
	if (details_read(&census->details, event, DETAIL_BIT(DETAIL_STEP)) < 0)
		return -1;
	if (!details_have(&census->details, DETAIL_STEP)) {
		census->steps++;
		return 0;
	}

	int64_t number = census->details.number[DETAIL_STEP];

	if (census->first_step == NO_NUMBER || number < census->first_step)
		census->first_step = number;
	if (number > census->last_step)
		census->last_step = number;
	return map_insert(&census->step_numbers, (uint64_t)number)
		       ? 0
		       : fail_memory(census->trace->error);
}

static int see_device_step(struct census *census, const struct event *event)
{
	if (details_read(&census->details, event, DETAIL_BIT(DETAIL_STEP)) < 0)
		return -1;
	if (!map_insert(&census->device_steps,
			(uint64_t)details_number(&census->details, DETAIL_STEP)))
		return fail_memory(census->trace->error);
	return 0;
}

static int see_links(struct census *census, const struct event *event)
{
	const struct details *details = &census->details;

	if (details_read(&census->details, event,
			 DETAIL_BIT(DETAIL_DEVICE) | DETAIL_BIT(DETAIL_CORRELATION) |
				 DETAIL_BIT(DETAIL_GROUP)) < 0)
		return -1;
	if ((event->flags & EVENT_XLA) && details_have(details, DETAIL_GROUP) &&
	    !map_insert(&census->groups, (uint64_t)details->number[DETAIL_GROUP]))
		return fail_memory(census->trace->error);
	if (!details_have(details, DETAIL_CORRELATION))
		return 0;
	return unpaired_add(&census->unpaired, event, details->number[DETAIL_CORRELATION]);
}

static int see_device_work(struct census *census, const struct event *event)
{
	if (see_links(census, event) < 0)
		return -1;
	if (!details_have(&census->details, DETAIL_DEVICE))
		return 0;

	/* In a merged trace, each rank has its own device 0. */
	uint64_t key = (uint64_t)event->track->process->rank << 32 ^
		       (uint64_t)census->details.number[DETAIL_DEVICE];

	return map_insert(&census->devices, key) ? 0 : fail_memory(census->trace->error);
}

static int see_event(void *context, const struct event *event)
{
	struct census *census = context;

	if (__builtin_add_overflow(census->events, event->occurrences, &census->events))
		return fail(census->trace->error, "the count of events overflows");
	census->counts[event->kind] += (int64_t)event->occurrences;
	see_times(census, event);
	repeats_watch(&census->repeats, event);
	if (event->kind == KIND_LAUNCH)
		return see_links(census, event);
	if (event->kind == KIND_STEP)
		return see_step(census, event);
	if (event->flags & EVENT_DEVICE_STEP)
		return see_device_step(census, event);
	return KIND_BIT(event->kind) & KINDS_DEVICE ? see_device_work(census, event) : 0;
}

static int add_device_name(struct census *census, struct text name)
{
	uint32_t id;

	if (!name.size || names_count(&census->device_names) == DEVICE_NAMES_MAX)
		return 0;
	return names_intern(&census->device_names, name, &id, census->trace->error) < 0 ? -1 : 0;
}

/* A value that does not parse says nothing; the reader has noted the damage. */
static int see_json_header(struct census *census, struct text text)
{
	json_t *value = json_loadb(text.data, text.size, 0, NULL);
	const json_t *world_size = json_object_get(value, "world_size");
	int status = 0;

	if (json_is_integer(world_size))
		census->world_size = json_integer_value(world_size);
	for (size_t i = 0; i < json_array_size(value) && !status; i++) {
		const char *name =
			json_string_value(json_object_get(json_array_get(value, i), "name"));

		status = name ? add_device_name(census, text_of(name)) : 0;
	}
	json_decref(value);
	return status;
}

/* Known keys only: a header can hold its job's whole environment. */
static int see_header(void *context, const struct process *process, const struct arg *arg)
{
	(void)process;
	if (arg->type == ARG_STRING &&
	    (text_is(arg->key, "gpu_device_name") || text_is(arg->key, "device_type_string")))
		return add_device_name(context, arg->text);
	if (arg->type == ARG_JSON && arg->text.size <= HEADER_VALUE_MAX &&
	    (text_is(arg->key, "deviceProperties") || text_is(arg->key, "computeProperties") ||
	     text_is(arg->key, "distributedInfo")))
		return see_json_header(context, arg->text);
	return 0;
}

static void conclude(struct census *census)
{
	const struct earliest *earliest = &census->earliest;
	wide_picos end = census->latest_end;

	if (earliest->has_zero && !earliest_doubts_zero(earliest) &&
	    census->longest_from_zero > end)
		end = census->longest_from_zero;
	census->has_span = earliest->has_zero || earliest->has_other;
	census->span = end - earliest_time(earliest);
	census->steps += (int64_t)census->step_numbers.count;
	if (!census->steps)
		census->steps = (int64_t)census->groups.count;
	if (!census->steps)
		census->steps = (int64_t)census->device_steps.count;
	if (census->trace->file_step != NO_NUMBER) {
		census->steps = 1;
		census->first_step = census->last_step = census->trace->file_step;
	}
}

/* 1 if some times were false, 0 or -1. */
static int count(struct census *census, struct trace *trace)
{
	struct sink sink = {
		.context = census,
		.kinds = KINDS_EVENTS,
		.reads_args = true,
		.checks_all = true,
		.event = see_event,
		.header = see_header,
	};

	*census = (struct census){
		.trace = trace,
		.first_step = NO_NUMBER,
		.last_step = NO_NUMBER,
		.world_size = NO_NUMBER,
		.latest_end = -INSTANT_MAX,
	};
	return trace_scan_audited(trace, &sink, AUDIT_ALL);
}

int census_take(struct census *census, struct trace *trace)
{
	int status = count(census, trace);

	if (status > 0) {
		census_release(census);
		status = count(census, trace);
	}
	if (status < 0)
		return -1;
	conclude(census);
	/* It links by flows, and may leave out the calls that launch. */
	if (trace->producer && !strcmp(trace->producer, "Ascend"))
		return 0;
	return unpaired_report(&census->unpaired, trace);
}

void census_release(struct census *census)
{
	map_release(&census->devices);
	map_release(&census->step_numbers);
	map_release(&census->groups);
	map_release(&census->device_steps);
	unpaired_release(&census->unpaired);
	names_release(&census->device_names);
	details_release(&census->details);
}
