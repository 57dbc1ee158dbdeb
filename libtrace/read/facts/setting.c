#include "read/facts/setting.h"

#include <jansson.h>

#include "base/picos.h"

#define TERA_DECIMALS 12
#define GIGA_DECIMALS 9

static struct text text_of_json(const json_t *string)
{
	return json_is_string(string)
		       ? (struct text){ json_string_value(string), json_string_length(string) }
		       : TEXT("");
}

static int64_t member_number(const json_t *object, const char *key)
{
	json_int_t number = json_integer_value(json_object_get(object, key));

	return number > 0 ? number : 0;
}

static int add_device(struct trace *trace, struct hardware device)
{
	if (trace_keep(trace, device.name, &device.name) < 0)
		return -1;
	return trace->setting.devices.count == DEVICES_MAX ||
			       array_push(&trace->setting.devices, device)
		       ? 0
		       : fail_memory(trace->error);
}

static int add_devices(struct trace *trace, const json_t *list, int64_t rank)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *one = json_array_get(list, i);
		struct hardware device = {
			.rank = json_object_get(one, "rank") ? member_number(one, "rank") : rank,
			.device = member_number(one, "id"),
			.name = text_of_json(json_object_get(one, "name")),
			.major = member_number(one, "computeMajor"),
			.minor = member_number(one, "computeMinor"),
			.cores = member_number(one, json_object_get(one, "numSms") ? "numSms"
										   : "smCount"),
			.memory_bytes = member_number(one, "totalGlobalMem"),
			.bytes_per_s = member_number(one, "bytesPerSecond"),
			.flops_per_s = member_number(one, "flopsPerSecond"),
		};

		if (add_device(trace, device) < 0)
			return -1;
	}
	return 0;
}

static int number_text(struct trace *trace, struct text text, uint32_t *number)
{
	*number = NO_TEXT;
	return text.size ? trace_number(&(struct event){ .trace = trace }, text, NULL, number) : 0;
}

static int add_op(struct trace *trace, struct buffer *key, struct text name, const json_t *about)
{
	struct setting *setting = &trace->setting;
	const json_t *bytes = json_object_get(about, "bytes");
	const json_t *size = json_object_get(about, "size");
	int64_t ranks = member_number(about, "ranks");
	struct program_op op = {
		.cost = { .flops = member_number(about, "flops"),
			  .bytes = bytes ? member_number(about, "bytes") : -1,
			  .dtype = (uint16_t)dtype_named(
				  text_of_json(json_object_get(about, "dtype"))) },
		.transfer = { .bytes = size ? member_number(about, "size") : -1,
			      .ranks = ranks <= INT32_MAX ? (int32_t)ranks : 0,
			      .group = NO_TEXT,
			      .collective = collective_named(
				      text_of_json(json_object_get(about, "collective"))) },
	};
	uint32_t number;

	op.cost.is_matrix = op.cost.flops > 0;
	setting_add_op_key(key, name);
	if (key->failed)
		return fail_memory(trace->error);

	int is_new = names_intern(&setting->op_keys, buffer_text(key), &number, trace->error);

	if (is_new <= 0)
		return is_new;
	if (number_text(trace, name, &op.name) < 0 ||
	    number_text(trace, text_of_json(json_object_get(about, "shape")), &op.cost.shape) < 0)
		return -1;
	return array_push(&setting->ops, op) ? 0 : fail_memory(trace->error);
}

static int add_block(struct trace *trace, struct text name, const json_t *program)
{
	const json_t *parts = json_object_get(program, "live");
	struct block_part part = { .block_bytes = member_number(program, "block") };

	for (size_t i = 0; i < json_array_size(parts); i++) {
		const json_t *one = json_array_get(parts, i);

		part.bytes = member_number(one, "bytes");
		if (number_text(trace, name, &part.program) < 0 ||
		    number_text(trace, text_of_json(json_object_get(one, "op")), &part.owner) < 0)
			return -1;
		if (!array_push(&trace->setting.block_parts, part))
			return fail_memory(trace->error);
	}
	return 0;
}

static int add_dump(const char *bytes, size_t size, void *out)
{
	buffer_add(out, bytes, size);
	return 0;
}

/* The object stays closed after each. */
static bool keep_for_copies(struct buffer *out, struct text name, const json_t *program)
{
	json_t *key = json_stringn_nocheck(name.data, name.size);
	bool is_first = !out->size;

	out->size -= !is_first;
	buffer_add_byte(out, is_first ? '{' : ',');

	bool is_kept = key && !json_dump_callback(key, add_dump, out, JSON_ENCODE_ANY) &&
		       !add_dump(":", 1, out) &&
		       !json_dump_callback(program, add_dump, out, JSON_COMPACT | JSON_ENCODE_ANY);

	buffer_add_byte(out, '}');
	json_decref(key);
	return is_kept && !out->failed;
}

int setting_add_program(struct trace *trace, struct text name, json_t *program)
{
	json_t *ops = json_object_get(program, "ops");
	struct buffer key = { 0 };
	int status = keep_for_copies(&trace->setting.programs, name, program)
			     ? add_block(trace, name, program)
			     : fail_memory(trace->error);

	for (void *at = json_object_iter(ops); at && !status; at = json_object_iter_next(ops, at)) {
		key.size = 0;
		buffer_add_text(&key, name);
		status = add_op(trace, &key, text_of(json_object_iter_key(at)),
				json_object_iter_value(at));
	}
	buffer_release(&key);
	return status;
}

static int add_programs(struct trace *trace, json_t *all)
{
	for (void *at = json_object_iter(all); at; at = json_object_iter_next(all, at))
		if (setting_add_program(trace, text_of(json_object_iter_key(at)),
					json_object_iter_value(at)) < 0)
			return -1;
	return 0;
}

static int add_merged(struct trace *trace, const json_t *headers)
{
	for (size_t i = 0; i < json_array_size(headers); i++) {
		const json_t *header = json_array_get(headers, i);
		int64_t world_size =
			member_number(json_object_get(header, "distributedInfo"), "world_size");

		if (world_size > trace->origin.world_size)
			trace->origin.world_size = world_size;
		if (add_devices(trace, json_object_get(header, DEVICES_KEY),
				member_number(header, "rank")) < 0 ||
		    add_programs(trace, json_object_get(header, PROGRAMS_KEY)) < 0)
			return -1;
	}
	return 0;
}

/* A value that does not parse says nothing; the reader has noted any damage. */
static int see_json(struct trace *trace, const struct arg *arg)
{
	json_error_t problem;
	json_t *value = json_loadb(arg->text.data, arg->text.size, 0, &problem);
	int status = !value && (json_error_code(&problem) == json_error_out_of_memory ||
				!problem.text[0])
			     ? fail_memory(trace->error)
			     : 0;

	if (text_is(arg->key, PROGRAMS_KEY))
		status |= add_programs(trace, value);
	else if (text_is(arg->key, "mergedTraces"))
		status |= add_merged(trace, value);
	else
		status |= add_devices(trace, value, NO_NUMBER);
	json_decref(value);
	return status;
}

static int64_t scaled(const struct arg *arg, int decimals)
{
	struct buffer spelt = { 0 };
	wide_picos value = 0;

	/* JSON has six digits of a real, so no more count here. */
	if (arg->type == ARG_DOUBLE || arg->type == ARG_INT || arg->type == ARG_UINT)
		buffer_printf(&spelt, "%g",
			      arg->type == ARG_DOUBLE ? arg->real : (double)arg->integer);
	else
		buffer_add_text(&spelt, arg->text);

	bool is_valid = picos_parse(buffer_text(&spelt), decimals, &value) && value > 0 &&
			value <= INT64_MAX;

	buffer_release(&spelt);
	return is_valid ? (int64_t)value : 0;
}

static int see_stat(struct trace *trace, const struct process *process, const struct arg *arg)
{
	static const struct {
		const char *key;
		size_t offset;
		int decimals;
	} numbers[] = {
		{ "compute_cap_major", offsetof(struct hardware, major), 0 },
		{ "compute_cap_minor", offsetof(struct hardware, minor), 0 },
		{ "core_count", offsetof(struct hardware, cores), 0 },
		{ "memory_size", offsetof(struct hardware, memory_bytes), 0 },
		{ "peak_hbm_bw_gigabytes_per_second", offsetof(struct hardware, bytes_per_s),
		  GIGA_DECIMALS },
		{ "peak_teraflops_per_second", offsetof(struct hardware, flops_per_s),
		  TERA_DECIMALS },
	};
	bool is_name = arg->type == ARG_STRING && (text_is(arg->key, "gpu_device_name") ||
						   text_is(arg->key, "device_type_string"));
	struct setting *setting = &trace->setting;
	size_t i = 0;

	while (i < COUNT_OF(numbers) && !text_is(arg->key, numbers[i].key))
		i++;
	if (!is_name && i == COUNT_OF(numbers))
		return 0;
	if ((!setting->devices.count ||
	     setting->devices.items[setting->devices.count - 1].process != process) &&
	    add_device(trace, (struct hardware){ .process = process, .name = TEXT("") }) < 0)
		return -1;

	struct hardware *device = &setting->devices.items[setting->devices.count - 1];

	if (is_name)
		return trace_keep(trace, arg->text, &device->name);

	int64_t *number = (int64_t *)((char *)device + numbers[i].offset);

	if (numbers[i].decimals)
		*number = scaled(arg, numbers[i].decimals);
	else
		arg_to_i64(arg, number);
	return 0;
}

int setting_see(struct trace *trace, const struct process *process, const struct arg *arg)
{
	bool is_text = arg->type == ARG_STRING || arg->type == ARG_JSON;

	if (is_text && (text_is(arg->key, DEVICES_KEY) || text_is(arg->key, "computeProperties") ||
			text_is(arg->key, PROGRAMS_KEY) || text_is(arg->key, "mergedTraces")))
		return see_json(trace, arg);
	if (text_is(arg->key, "world_size"))
		arg_to_i64(arg, &trace->origin.world_size);
	return process ? see_stat(trace, process, arg) : 0;
}
