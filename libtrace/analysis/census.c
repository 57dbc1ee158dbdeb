#include "analysis/census.h"

#include <jansson.h>

#include "spans/audit/audit.h"
#include "spans/launches.h"

#define HEADER_VALUE_MAX ((size_t)4 << 20)
#define DEVICE_NAMES_MAX 8

static void see_times(struct census *census, const struct span *span)
{
	if (!span->start && span->duration > census->longest_from_zero)
		census->longest_from_zero = span->duration;
	if (span->start && span_end(span) > census->latest_end)
		census->latest_end = span_end(span);
	earliest_see(&census->earliest, span->start);
}

/* Ranks and threads repeat a step's marker, so steps are counted by their numbers. */
static bool see_step(struct census *census, int64_t number)
{
	if (number == NO_NUMBER) {
		census->steps++;
		return true;
	}
	if (census->first_step == NO_NUMBER || number < census->first_step)
		census->first_step = number;
	if (number > census->last_step)
		census->last_step = number;
	return map_insert(&census->step_numbers, (uint64_t)number);
}

static bool launches_kernels(struct census *census, const struct rows *rows,
			     const struct span *call)
{
	if (rows->names || !array_extend(&census->kernel_calls, (size_t)call->name + 1))
		return launch_asks_for_kernels(rows_name(rows, call));

	uint8_t *known = &census->kernel_calls.items[call->name];

	if (!*known)
		*known = 1 + launch_asks_for_kernels(rows_name(rows, call));
	return *known > 1;
}

/* Of a launch or device work. */
static int see_links(struct census *census, const struct rows *rows, const struct span *span)
{
	int64_t rank = census->trace->tracks.items[span->track]->process->rank;
	int64_t group = span_fact(rows->facts, span, FACT_GROUP);
	int64_t id = span_fact(rows->facts, span, FACT_CORRELATION);
	enum pair_end end = span->kind == KIND_OTHER               ? END_NESTED_CALL
			    : span->kind != KIND_LAUNCH            ? END_WORK
			    : launches_kernels(census, rows, span) ? END_KERNEL_LAUNCH
								   : END_CALL;

	/* In a merged trace, each rank has its own device 0. */
	if ((group != NO_NUMBER && !map_insert(&census->groups, (uint64_t)group)) ||
	    (end == END_WORK && span->device >= 0 &&
	     !map_insert(&census->devices, (uint64_t)rank << 32 ^ (uint64_t)span->device)))
		return fail_memory(census->trace->error);
	return id == NO_NUMBER ? 0
			       : unpaired_add(&census->unpaired,
					      (struct sort_key){ (uint64_t)rank, id, end },
					      span->offset, census->trace->error);
}

static int see_span(struct census *census, const struct rows *rows, const struct span *span)
{
	uint64_t count = span_count(rows->facts, span);
	bool has_room = true;

	if (__builtin_add_overflow(census->events, count, &census->events))
		return fail(census->trace->error, "the count of events overflows");
	census->counts[span->kind] += (int64_t)count;
	if (span_is_timed(span))
		see_times(census, span);
	if (span_is(span, KINDS_DEVICE | KIND_BIT(KIND_LAUNCH)) ||
	    (span->kind == KIND_OTHER && launch_is_nested_call(rows_name(rows, span))))
		return see_links(census, rows, span);
	if (span->kind == KIND_STEP)
		has_room = see_step(census, span_fact(rows->facts, span, FACT_STEP));
	else if (span->flags & EVENT_DEVICE_STEP)
		has_room = map_insert(&census->device_steps,
				      (uint64_t)span_fact(rows->facts, span, FACT_STEP));
	return has_room ? 0 : fail_memory(census->trace->error);
}

int census_add_rows(void *memory, const struct rows *rows)
{
	for (size_t i = 0; i < rows->count; i++)
		if (see_span(memory, rows, &rows->spans[i]) < 0)
			return -1;
	return 0;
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
int census_add_header(void *memory, const struct arg *arg)
{
	if (arg->type == ARG_STRING &&
	    (text_is(arg->key, "gpu_device_name") || text_is(arg->key, "device_type_string")))
		return add_device_name(memory, arg->text);
	if (arg->type == ARG_JSON && arg->text.size <= HEADER_VALUE_MAX &&
	    (text_is(arg->key, "deviceProperties") || text_is(arg->key, "computeProperties") ||
	     text_is(arg->key, "distributedInfo")))
		return see_json_header(memory, arg->text);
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

void census_begin(struct census *census, struct trace *trace, struct needs *needs)
{
	*census = (struct census){ .trace = trace,
				   .first_step = NO_NUMBER,
				   .last_step = NO_NUMBER,
				   .world_size = NO_NUMBER,
				   .latest_end = -INSTANT_MAX };
	needs->kinds = needs->watched_kinds = KINDS_EVENTS;
	needs->checks_all = true;
	needs->audits = AUDIT_ALL;
	needs_add_facts(needs, KIND_BIT(KIND_STEP) | KIND_BIT(KIND_DERIVED), FACT(STEP));
	needs_add_facts(needs, KINDS_DEVICE | KIND_BIT(KIND_LAUNCH),
			FACT(CORRELATION) | FACT(GROUP));
	needs_add_facts(needs, KINDS_DEVICE, FACT(DEVICE));
	needs_add_facts(needs, KIND_BIT(KIND_OTHER), FACT(CORRELATION));
}

int census_end(struct census *census)
{
	struct trace *trace = census->trace;

	conclude(census);
	/* It links by flows, and may leave out the calls that launch. */
	if (trace->producer && !strcmp(trace->producer, "Ascend"))
		return 0;
	return unpaired_report(&census->unpaired, trace);
}

void census_release(void *memory)
{
	struct census *census = memory;

	map_release(&census->devices);
	map_release(&census->step_numbers);
	map_release(&census->groups);
	map_release(&census->device_steps);
	unpaired_release(&census->unpaired);
	names_release(&census->device_names);
	array_release(&census->kernel_calls);
}
