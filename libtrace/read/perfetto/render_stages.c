/* GPU render stages, which is how PyTorch writes device work. */
#include "read/perfetto/reader.h"

/* NULL if there is none. */
static struct interned *find(struct perfetto_reader *reader, const struct moment *stage,
			     enum interned_table table, uint64_t iid)
{
	return iid ? sequences_find(&reader->sequences, stage->generation, table, iid) : NULL;
}

static const struct category *category_of(struct text stage)
{
	static const char *const categories[][2] = { { "Kernel", "kernel" },
						     { "Memcpy", "gpu_memcpy" },
						     { "Memset", "gpu_memset" },
						     { "Annotation", "gpu_user_annotation" } };

	for (size_t i = 0; i < COUNT_OF(categories); i++)
		if (text_is(stage, categories[i][0]))
			return dialect_category(text_of(categories[i][1]));
	return &inferred_categories[KIND_OTHER];
}

static void add_launch(struct perfetto_reader *reader, const struct moment *stage,
		       struct text launch, struct item *item)
{
	struct text grid = wire_member(launch, BYTES_TAG(LAUNCH_GRID));
	struct text block = wire_member(launch, BYTES_TAG(LAUNCH_BLOCK));
	struct wire wire = wire_over(launch);
	int64_t shared_memory = NO_NUMBER;
	int64_t sizes[6];
	struct text arg;

	for (uint32_t axis = 0; axis < 3; axis++) {
		sizes[axis] = (int64_t)wire_number(grid, VARINT_TAG(axis + 1));
		sizes[3 + axis] = (int64_t)wire_number(block, VARINT_TAG(axis + 1));
	}
	item_add_grid(item, sizes, sizes + 3, false);
	while (wire_next_member(&wire, BYTES_TAG(LAUNCH_ARGS), &arg)) {
		const struct interned *key =
			find(reader, stage, TABLE_OF_LAUNCH_KEYS,
			     wire_number(arg, VARINT_TAG(LAUNCH_ARG_NAME_IID)));
		int64_t value =
			(int64_t)(wire_number(arg, VARINT_TAG(LAUNCH_ARG_UINT)) & UINT32_MAX);

		if (key && text_is(key->text, "registers_per_thread"))
			item_add_number(item, "registers per thread", value);
		if (key && (text_is(key->text, "shared_mem_static") ||
			    text_is(key->text, "shared_mem_dynamic")))
			shared_memory = (shared_memory < 0 ? 0 : shared_memory) + value;
	}
	item_add_number(item, "shared memory", shared_memory);
}

static void add_extra(struct item *item, struct text extra, int64_t *stream)
{
	struct arg arg = { wire_member(extra, BYTES_TAG(EXTRA_NAME)), ARG_STRING,
			   .text = wire_member(extra, BYTES_TAG(EXTRA_VALUE)) };
	int64_t number;

	if (text_to_i64(arg.text, &number))
		arg = (struct arg){ arg.key, ARG_INT, .integer = number };
	if (arg.type == ARG_INT && text_is(arg.key, "stream id"))
		*stream = number;
	else
		item_add(item, arg);
}

/* 7 for "[07] stream 7". */
static int64_t stream_of(const struct interned *queue, uint64_t iid)
{
	const char *label = queue ? text_find(queue->text, "stream ") : NULL;
	int64_t stream;

	return label && text_to_i64(text_between(label + strlen("stream "), text_end(queue->text)),
				    &stream)
		       ? stream
		       : (int64_t)(iid & INT32_MAX);
}

int deliver_render_stage(struct perfetto_reader *reader, const struct moment *stage)
{
	uint64_t numbers[STAGE_LAUNCH] = { 0 }; /* by field */
	struct wire wire = wire_over(stage->bytes);
	struct perfetto_source source;
	struct item *item = &source.item;
	struct wire_field field;
	int64_t stream = NO_STREAM;

	source_begin(&source, reader, stage->ordinal * OFFSETS_PER_PACKET);
	while (wire_next(&wire, &field)) {
		if ((field.tag & 7) == WIRE_VARINT && field.tag >> 3 < COUNT_OF(numbers))
			numbers[field.tag >> 3] = field.value;
		else if (field.tag == BYTES_TAG(STAGE_NAME))
			item->name = field.bytes;
		else if (field.tag == BYTES_TAG(STAGE_EXTRA))
			add_extra(item, field.bytes, &stream);
		else if (field.tag == BYTES_TAG(STAGE_LAUNCH) &&
			 sink_may_read(reader->relay.feed.sink,
				       FACT(GRID) | FACT(BLOCK) | FACTS_RESOURCES))
			add_launch(reader, stage, field.bytes, item);
	}

	struct interned *type = find(reader, stage, TABLE_OF_GPU_NAMES, numbers[STAGE_IID]);
	struct interned *name = find(reader, stage, TABLE_OF_NAMES, numbers[STAGE_NAME_IID]);
	struct interned *kernel = find(reader, stage, TABLE_OF_KERNELS, numbers[STAGE_KERNEL_IID]);

	name = kernel && kernel->text.size ? kernel : name;
	if (wire.broken || (numbers[STAGE_IID] && !type) ||
	    (!name && !item->name.size && (numbers[STAGE_NAME_IID] || numbers[STAGE_KERNEL_IID]))) {
		trace_note(reader->relay.trace, &cause_bad_packet, NO_OFFSET, TEXT(""));
		return 0;
	}
	if (name || (!item->name.size && (name = type))) {
		item->name = name->text;
		item->name_number = &name->number;
	}
	if (stream < 0)
		stream =
			stream_of(find(reader, stage, TABLE_OF_GPU_NAMES, numbers[STAGE_QUEUE_IID]),
				  numbers[STAGE_QUEUE_IID]);
	item->category = category_of(type ? type->text : TEXT(""));
	item->track =
		relay_stream(&reader->relay, 0, (int64_t)(numbers[STAGE_GPU] & INT32_MAX), stream);
	item->start_ns = stage->time;
	if (__builtin_add_overflow(stage->time, numbers[STAGE_DURATION], &item->end_ns))
		item->end_ns = NO_NUMBER;
	return relay_item(&reader->relay, item);
}
