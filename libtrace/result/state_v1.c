#include "result/state_v1.h"

#include "base/array.h"

#define TEXT_KEY(name)                                                                             \
	{                                                                                          \
		TEXT_INIT(name), FIELD_TEXT_KEY                                                    \
	}
#define NUMBER_KEY(name)                                                                           \
	{                                                                                          \
		TEXT_INIT(name), FIELD_NUMBER_KEY                                                  \
	}
#define FIGURE(name, rule)                                                                         \
	{                                                                                          \
		TEXT_INIT(name), RULE_##rule                                                       \
	}

static void add_fields(struct saved_layout *layout, const struct saved_field *fields, size_t count)
{
	memcpy(layout->fields + layout->count, fields, count * sizeof(*fields));
	layout->count += count;
}

void state_v1_take_kernel_layout(struct state_reader *reader, struct saved_layout *layout,
				 bool *short_names)
{
	enum {
		HAS_SHORT_NAMES = 1,
		HAS_RESOURCES = 2
	};
	/* By their bits. */
	static const struct saved_field keys[] = {
		TEXT_KEY("name"),     TEXT_KEY("file"),   NUMBER_KEY("rank"), NUMBER_KEY("device"),
		NUMBER_KEY("stream"), TEXT_KEY("grid"),   TEXT_KEY("block"),  NUMBER_KEY("step"),
		TEXT_KEY("op"),       TEXT_KEY("module"), TEXT_KEY("class"),
	};
	/* All but the first are resources. */
	static const struct saved_field figures[] = {
		FIGURE("times", DISTRIBUTION), FIGURE("registers", MOST),
		FIGURE("shared_bytes", MOST),  FIGURE("occupancy_count", COUNT),
		FIGURE("occupancy_sum", SUM),  FIGURE("transfer_count", COUNT),
		FIGURE("transfer_bytes", SUM), FIGURE("transfer_time", SUM),
	};
	uint64_t bits = state_take_number(reader, (1U << COUNT_OF(keys)) - 1);
	uint64_t flags = state_take_number(reader, HAS_SHORT_NAMES | HAS_RESOURCES);

	layout->count = 0;
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		add_fields(layout, &keys[i], bits >> i & 1);
	add_fields(layout, figures, flags & HAS_RESOURCES ? COUNT_OF(figures) : 1);
	*short_names = flags & HAS_SHORT_NAMES;
}

void state_v1_take_op_layout(struct state_reader *reader, struct saved_layout *layout,
			     unsigned *stack_depth)
{
	/* By their bits. Each but the rank has its field even without its bit. */
	static const struct saved_field keys[] = {
		TEXT_KEY("name"), TEXT_KEY("shape"),  TEXT_KEY("stack"),
		TEXT_KEY("file"), NUMBER_KEY("rank"), NUMBER_KEY("step"),
	};
	static const struct saved_field figures[] = {
		FIGURE("count", COUNT),
		FIGURE("flops_count", COUNT),
		FIGURE("self_host", SUM),
		FIGURE("self_device", SUM),
		FIGURE("total_host", SUM),
		FIGURE("total_device", SUM),
		FIGURE("self_host_bytes", SUM),
		FIGURE("self_device_bytes", SUM),
		FIGURE("total_host_bytes", SUM),
		FIGURE("total_device_bytes", SUM),
		FIGURE("flops", SUM),
	};
	uint64_t bits = state_take_number(reader, (1U << COUNT_OF(keys)) - 1);

	layout->count = 0;
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		struct saved_field blank = { TEXT(""), keys[i].type };

		if (bits >> i & 1)
			add_fields(layout, &keys[i], 1);
		else if (!text_is(keys[i].name, "rank"))
			add_fields(layout, &blank, 1);
	}
	add_fields(layout, figures, COUNT_OF(figures));
	*stack_depth = (unsigned)state_take_number(reader, UINT32_MAX);
}
