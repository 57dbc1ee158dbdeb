/* The arguments of the events in Paddle's protobuf dump, unpacked on demand. */
#include "proto/paddle.pb-c.h"
#include "read/paddle/record.h"

/* Once `status` is not 0, the visit is over and further arguments are ignored. */
struct visit {
	const struct event *event;
	arg_visitor *visitor;
	void *context;
	int status;
	struct buffer text;
};

static void give(struct visit *visit, const char *key, struct arg arg)
{
	arg.key = text_of(key);
	if (!visit->status)
		visit->status = visit->visitor(visit->context, &arg);
}

static void give_natural(struct visit *visit, const char *key, uint64_t value)
{
	give(visit, key, (struct arg){ .type = ARG_UINT, .natural = value });
}

static void give_real(struct visit *visit, const char *key, double value)
{
	give(visit, key, (struct arg){ .type = ARG_DOUBLE, .real = value });
}

static void give_string(struct visit *visit, const char *key, const char *value)
{
	give(visit, key, (struct arg){ .type = ARG_STRING, .text = text_of(value) });
}

/* Gives what was spelt into `text`, and empties that. */
static void give_spelt(struct visit *visit, const char *key, enum arg_type type)
{
	if (visit->text.failed)
		visit->status = fail_memory(visit->event->trace->error);
	give(visit, key, (struct arg){ .type = type, .text = buffer_text(&visit->text) });
	visit->text.size = 0;
}

static void *unpack(const struct visit *visit, const ProtobufCMessageDescriptor *type,
		    struct text bytes)
{
	void *message =
		protobuf_c_message_unpack(type, NULL, bytes.size, (const uint8_t *)bytes.data);

	if (!message)
		trace_note(visit->event->trace, &paddle_cause_damaged, visit->event->offset,
			   TEXT(""));
	return message;
}

/* For identifiers and product names, which need no escapes. */
static void spell_string(struct buffer *out, struct text text)
{
	buffer_add_byte(out, '"');
	for (const char *at = text.data; at < text_end(text); at++)
		buffer_add(out, *at < ' ' || *at > '~' || *at == '"' || *at == '\\' ? "?" : at, 1);
	buffer_add_byte(out, '"');
}

static void spell_comma(struct buffer *out, size_t index)
{
	if (index)
		buffer_add_byte(out, ',');
}

static void open_member(struct buffer *out, size_t index, const char *key)
{
	spell_comma(out, index);
	spell_string(out, text_of(key));
	buffer_add_string(out, ":[");
}

static void spell_shape(struct buffer *out, const Paddle__Supplement__Shape *shape)
{
	buffer_add_byte(out, '[');
	for (size_t i = 0; i < shape->n_sizes; i++) {
		spell_comma(out, i);
		buffer_add_i64(out, (int64_t)shape->sizes[i]);
	}
	buffer_add_byte(out, ']');
}

static void spell_shapes(struct buffer *out, const Paddle__Supplement__Shapes *shapes)
{
	buffer_add_byte(out, '{');
	for (size_t i = 0; shapes && i < shapes->n_keys && i < shapes->n_lists; i++) {
		open_member(out, i, shapes->keys[i]);
		for (size_t j = 0; j < shapes->lists[i]->n_shapes; j++) {
			spell_comma(out, j);
			spell_shape(out, shapes->lists[i]->shapes[j]);
		}
		buffer_add_byte(out, ']');
	}
	buffer_add_byte(out, '}');
}

static void spell_types(struct buffer *out, const Paddle__Supplement__Types *types)
{
	buffer_add_byte(out, '{');
	for (size_t i = 0; types && i < types->n_keys && i < types->n_lists; i++) {
		open_member(out, i, types->keys[i]);
		for (size_t j = 0; j < types->lists[i]->n_types; j++) {
			spell_comma(out, j);
			spell_string(out, text_of(types->lists[i]->types[j]));
		}
		buffer_add_byte(out, ']');
	}
	buffer_add_byte(out, '}');
}

static void give_operator(struct visit *visit, struct text supplement)
{
	Paddle__SupplementNode *node =
		unpack(visit, &paddle__supplement_node__descriptor, supplement);

	if (!node)
		return;
	spell_shapes(&visit->text, node->event ? node->event->shapes : NULL);
	give_spelt(visit, "input_shapes", ARG_JSON);
	spell_types(&visit->text, node->event ? node->event->types : NULL);
	give_spelt(visit, "input_dtypes", ARG_JSON);
	give_string(visit, "callstack", node->event ? node->event->callstack : "");
	paddle__supplement_node__free_unpacked(node, NULL);
}

static void give_kernel(struct visit *visit, const Paddle__KernelInfo *kernel)
{
	give_natural(visit, "registers per thread", kernel->registers_per_thread);
	give_natural(visit, "shared memory",
		     (uint64_t)kernel->static_shared_memory + kernel->dynamic_shared_memory);
	give_real(visit, "blocks per SM", kernel->blocks_per_sm);
	give_real(visit, "warps per SM", kernel->warps_per_sm);
	buffer_printf(&visit->text, "[%u,%u,%u]", kernel->grid_x, kernel->grid_y, kernel->grid_z);
	give_spelt(visit, "grid", ARG_JSON);
	buffer_printf(&visit->text, "[%u,%u,%u]", kernel->block_x, kernel->block_y,
		      kernel->block_z);
	give_spelt(visit, "block", ARG_JSON);
	give_real(visit, "theoretical achieved occupancy %", (double)kernel->occupancy * 100);
}

static void give_device_work(struct visit *visit)
{
	Paddle__DeviceEvent *work =
		unpack(visit, &paddle__device_event__descriptor, visit->event->raw);

	if (!work)
		return;
	give_natural(visit, "device", work->device_id);
	give_natural(visit, "context", work->context_id);
	give_natural(visit, "stream", work->stream_id);
	give_natural(visit, "correlation id", work->correlation_id);
	if (work->kernel)
		give_kernel(visit, work->kernel);
	if (work->copy)
		give_natural(visit, "bytes", work->copy->bytes);
	if (work->copy && work->end_ns > work->start_ns)
		give_real(visit, "memory bandwidth (GB/s)",
			  (double)work->copy->bytes / (double)(work->end_ns - work->start_ns));
	if (work->fill) {
		give_natural(visit, "bytes", work->fill->bytes);
		give_natural(visit, "value", work->fill->value);
	}
	paddle__device_event__free_unpacked(work, NULL);
}

static void give_memory(struct visit *visit)
{
	Paddle__MemoryEvent *memory =
		unpack(visit, &paddle__memory_event__descriptor, visit->event->raw);

	if (!memory)
		return;
	give_string(visit, "place", memory->place);
	buffer_add_u64(&visit->text, memory->address);
	give_spelt(visit, "addr", ARG_STRING);
	give(visit, "increase_bytes",
	     (struct arg){ .type = ARG_INT, .integer = memory->increase_bytes });
	give_natural(visit, "current_allocated", memory->current_allocated);
	give_natural(visit, "current_reserved", memory->current_reserved);
	give_natural(visit, "peak_allocated", memory->peak_allocated);
	give_natural(visit, "peak_reserved", memory->peak_reserved);
	paddle__memory_event__free_unpacked(memory, NULL);
}

int paddle_each_arg(const struct event *event, arg_visitor *visitor, void *context)
{
	const struct paddle_record *record = event->source;
	struct visit visit = { .event = event, .visitor = visitor, .context = context };

	if (event->kind == KIND_FLOW)
		return 0;
	if (record->type == RECORD_CALL)
		give_natural(&visit, "correlation id", record->correlation);
	else if (record->type == RECORD_DEVICE)
		give_device_work(&visit);
	else if (record->type == RECORD_MEMORY)
		give_memory(&visit);
	else if (text_is(event->category, "Operator"))
		give_operator(&visit, record->supplement);
	buffer_release(&visit.text);
	return visit.status;
}

int paddle_each_extra(const struct event *event, arg_visitor *visitor, void *context)
{
	const struct paddle_record *record = event->source;
	struct visit visit = { .event = event, .visitor = visitor, .context = context };

	if (event->kind != KIND_FLOW)
		return 0;
	buffer_add_u64(&visit.text, record->correlation);
	give_spelt(&visit, "id", ARG_JSON);
	if (event->phase == 'f')
		give(&visit, "bp", (struct arg){ .type = ARG_JSON, .text = TEXT("\"e\"") });
	buffer_release(&visit.text);
	return visit.status;
}

bool paddle_spell_device(struct buffer *out, struct text message)
{
	Paddle__Device *device =
		paddle__device__unpack(NULL, message.size, (const uint8_t *)message.data);

	if (!device)
		return false;
	buffer_printf(out, "{\"id\":%u,\"name\":", device->id);
	spell_string(out, text_of(device->name));
	buffer_printf(
		out,
		",\"totalGlobalMem\":%llu,\"computeMajor\":%u,\"computeMinor\":%u,\"smCount\":%u}",
		(unsigned long long)device->total_global_memory, device->compute_major,
		device->compute_minor, device->sm_count);
	paddle__device__free_unpacked(device, NULL);
	return true;
}
