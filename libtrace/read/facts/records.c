/* The facts that take several arguments to make; see trace/records.h. */
#include "read/facts/decoding.h"
#include "read/facts/input_shapes.h"
#include "read/facts/op_costs.h"
#include "read/facts/op_inputs.h"

#define SET_RECORD(decoding, fact, record)                                                         \
	decoding_set_text(decoding, fact,                                                          \
			  (struct text){ (const char *)&(record), sizeof(record) }, NULL)

static int64_t jotted(const struct decoding *decoding, enum jotting jotting, int64_t otherwise)
{
	return decoding->jotted >> jotting & 1 ? decoding->jottings[jotting] : otherwise;
}

static int64_t jotted_size(const struct decoding *decoding, enum jotting jotting)
{
	int64_t size = jotted(decoding, jotting, -1);

	return size < 0 ? -1 : size;
}

static struct text scratched(const struct decoding *decoding, enum scratch scratch)
{
	return buffer_text(&decoding->scratch[scratch]);
}

static uint32_t number_of(struct decoding *decoding, struct text text)
{
	uint32_t number = NO_TEXT;

	decoding->has_failed |= text.size && trace_number(decoding->event, text, NULL, &number) < 0;
	return number;
}

/* Takes the first array off XLA's "(f32[8,4]{1,0}, s32[])". False if there is none. */
static bool take_array(struct text *shape, enum dtype *dtype, struct text *dims)
{
	struct text type;

	if (!text_find(*shape, "[") || !text_split(shape, '[', &type) ||
	    !text_split(shape, ']', dims))
		return false;
	for (size_t i = type.size; i--;) {
		if (type.data[i] == '(' || type.data[i] == ' ') {
			type = text_from(type, i + 1);
			break;
		}
	}
	*dtype = dtype_named(type);
	return true;
}

static int64_t bytes_of_arrays(struct text shape)
{
	int64_t bytes = shape.size ? 0 : -1;
	enum dtype dtype;

	for (struct text dims, size; take_array(&shape, &dtype, &dims);) {
		int64_t count = 1;

		for (int64_t along; dims.size && text_split(&dims, ',', &size);)
			count = size_times(count, text_to_i64(size, &along) ? along : -1);
		bytes = size_plus(bytes, dtype_bytes(dtype, count));
	}
	return bytes;
}

/* A copy's start and end each claim all of it, and a loop claims its body. */
static bool stated_cost(struct decoding *decoding, struct cost *cost)
{
	struct text category = scratched(decoding, SCRATCH_WORD);
	struct text shape = scratched(decoding, SCRATCH_TYPES);
	enum dtype dtype = DTYPE_UNKNOWN;
	struct text dims;

	if (text_ends(category, "-start") || text_ends(category, "-done") ||
	    text_is(category, "while") || text_is(category, "conditional") ||
	    text_is(category, "call"))
		return false;
	/* With its brackets. */
	if (take_array(&shape, &dtype, &dims) &&
	    text_end(dims) < text_end(scratched(decoding, SCRATCH_TYPES)))
		cost->shape = number_of(decoding, (struct text){ dims.data - 1, dims.size + 2 });
	cost->dtype = (uint16_t)dtype;
	cost->flops = jotted(decoding, JOTTED_FLOPS, 0);
	cost->bytes = jotted_size(decoding, JOTTED_BYTES);
	cost->is_matrix = text_find(category, "convolution") || text_find(category, "dot");
	return cost->flops >= 0 && cost->bytes >= 0 && (cost->flops || cost->bytes);
}

static bool computed_cost(struct decoding *decoding, struct cost *cost)
{
	struct recorded_inputs recorded = { scratched(decoding, SCRATCH_DIMS),
					    scratched(decoding, SCRATCH_TYPES),
					    scratched(decoding, SCRATCH_STRIDES),
					    scratched(decoding, SCRATCH_VALUES) };
	struct buffer *shape = &decoding->scratch[SCRATCH_DETAIL];

	if (!op_cost(cost, decoding->event->name, &recorded))
		return false;
	shape->size = 0;
	shapes_spell(shape, recorded.dims);
	cost->shape = number_of(decoding, buffer_text(shape));
	return true;
}

static void make_cost(struct decoding *decoding)
{
	struct cost cost = { .shape = NO_TEXT };

	if ((decoding->event->kind == KIND_KERNEL ? stated_cost : computed_cost)(decoding, &cost))
		SET_RECORD(decoding, FACT_COST, cost);
}

/* Of "replica_groups=[4,2]<=[8]" or "replica_groups={{0,1},{2,3}}"; 0 if it does not say. */
static int64_t group_size(struct text instruction)
{
	const char *found = text_find(instruction, "replica_groups=");
	struct text groups =
		found ? text_between(found + strlen("replica_groups="), text_end(instruction))
		      : TEXT("");
	struct text first;
	uint64_t size = 1;

	if (text_starts(groups, "[") && text_split(&groups, ',', &first))
		return text_leading_u64(groups, &size) ? (int64_t)size : 0;
	if (!text_starts(groups, "{{") || !text_split(&groups, '}', &first))
		return 0;
	for (size_t i = 0; i < first.size; i++)
		size += first.data[i] == ',';
	return (int64_t)size;
}

static int64_t input_bytes(const struct decoding *decoding)
{
	struct numbers dims[INPUTS_MAX];
	enum dtype types[INPUTS_MAX];
	int64_t bytes = 0;

	inputs_read(scratched(decoding, SCRATCH_DIMS), dims);
	inputs_read_types(scratched(decoding, SCRATCH_TYPES), types);
	for (size_t i = 0; i < INPUTS_MAX && (!i || types[i] != DTYPE_UNKNOWN); i++)
		bytes = size_plus(bytes, dtype_bytes(types[i], shape_elements(&dims[i])));
	return bytes;
}

static void make_transfer(struct decoding *decoding)
{
	const struct event *event = decoding->event;
	struct text word = scratched(decoding, SCRATCH_WORD);
	enum collective collective =
		collective_named(word.size || event->kind == KIND_KERNEL ? word : event->name);
	struct transfer transfer = { .bytes = -1, .group = NO_TEXT, .collective = collective };
	int64_t ranks = jotted(decoding, JOTTED_RANKS, 0);
	int64_t input = jotted_size(decoding, JOTTED_INPUT);
	int64_t output = jotted_size(decoding, JOTTED_OUTPUT);

	if (collective == COLLECTIVE_UNKNOWN)
		return;
	if (event->flags & EVENT_XLA) {
		/* Neither half of an asynchronous one lasts as long as the transfer. */
		if (!text_ends(word, "-start") && !text_ends(word, "-done"))
			transfer.bytes = bytes_of_arrays(scratched(decoding, SCRATCH_TYPES));
		transfer.is_one_share = collective == COLLECTIVE_REDUCE_SCATTER;
		ranks = group_size(scratched(decoding, SCRATCH_DETAIL));
	} else if (word.size) {
		transfer.bytes = dtype_bytes(dtype_named(scratched(decoding, SCRATCH_DETAIL)),
					     input > output ? input : output);
	} else {
		transfer.bytes = input_bytes(decoding);
		transfer.is_one_share = collective == COLLECTIVE_ALL_GATHER;
	}
	transfer.group = number_of(decoding, scratched(decoding, SCRATCH_STRIDES));
	transfer.ranks = ranks > 0 && ranks <= INT32_MAX ? (int32_t)ranks : 0;
	SET_RECORD(decoding, FACT_TRANSFER, transfer);
}

static int32_t device_in(struct text name)
{
	uint64_t number;

	while (name.size && (name.data[0] < '0' || name.data[0] > '9'))
		name = text_from(name, 1);
	return text_leading_u64(name, &number) && number <= INT32_MAX ? (int32_t)number : 0;
}

static void name_pool(struct decoding *decoding, struct memory_change *change)
{
	struct buffer *name = &decoding->scratch[SCRATCH_WORD];
	int64_t device = jotted(decoding, JOTTED_DEVICE, 0);

	if (!name->size && (decoding->event->flags & EVENT_XLA)) {
		buffer_add_string(name, "tpu:");
		buffer_add_i64(name, device);
	} else if (!name->size) {
		change->flags |= CHANGE_IS_EXACT;
		buffer_add_string(name, decoding->is_device_memory ? "gpu:" : "cpu");
		if (decoding->is_device_memory)
			buffer_add_i64(name, device);
	}

	struct text pool = buffer_text(name);

	/* Paddle's "Place(gpu:0)" */
	if (text_starts(pool, "Place(") && text_ends(pool, ")"))
		pool = text_between(pool.data + strlen("Place("), text_end(pool) - 1);
	change->pool = number_of(decoding, pool.size ? pool : buffer_text(name));
	change->device = text_find(pool, "cpu") || text_find(pool, "CPU") ||
					 text_find(pool, "host") || text_find(pool, "pinned")
				 ? -1
				 : device_in(pool);
}

static void make_change(struct decoding *decoding)
{
	const struct event *event = decoding->event;
	const struct facts *facts = decoding->facts;
	struct text owner = scratched(decoding, SCRATCH_DETAIL);
	struct memory_change change = { .bytes = jotted_size(decoding, JOTTED_BYTES),
					.requested = jotted_size(decoding, JOTTED_REQUESTED),
					.capacity = -1,
					.owner = NO_TEXT };
	int64_t signed_bytes = facts_number(facts, FACT_HOST_BYTES);

	if (signed_bytes != NO_NUMBER) {
		change.bytes = signed_bytes < 0 ? -signed_bytes : signed_bytes;
		change.flags = signed_bytes < 0                        ? CHANGE_FREES
			       : text_is(event->name, "[OutOfMemory]") ? CHANGE_FAILED
								       : 0;
	} else if (facts_have(facts, FACT_LEVEL)) {
		change.flags = CHANGE_RESERVE_ADDS |
			       (text_is(event->name, "MemoryDeallocation") ? CHANGE_FREES : 0);
		change.capacity = size_plus(
			size_plus(facts->values[FACT_LEVEL],
				  jotted_size(decoding, JOTTED_AVAILABLE)),
			facts_have(facts, FACT_RESERVED) ? facts->values[FACT_RESERVED] : 0);
	} else {
		return;
	}
	if (!text_is(owner, "(null)") && !text_is(owner, "dummy") && !(change.flags & CHANGE_FREES))
		change.owner = number_of(decoding, owner);
	name_pool(decoding, &change);
	SET_RECORD(decoding, FACT_MEMORY_CHANGE, change);
}

static int64_t jotted_id(const struct decoding *decoding, enum jotting jotting)
{
	int64_t id = jotted(decoding, jotting, -1);

	return id < 0 || id == UINT32_MAX ? NO_NUMBER : id;
}

static void make_awaited(struct decoding *decoding)
{
	struct text kind = decoding->event->name;
	int64_t own = facts_have(decoding->facts, FACT_STREAM)
			      ? decoding->facts->values[FACT_STREAM]
			      : NO_NUMBER;
	struct awaited awaited = { text_is(kind, "Stream Sync")
					   ? own
					   : jotted_id(decoding, JOTTED_AWAITED_STREAM),
				   jotted_id(decoding, JOTTED_RECORD),
				   text_is(kind, "Stream Wait Event") ? own : NO_NUMBER };

	SET_RECORD(decoding, FACT_AWAITED, awaited);
}

void decoding_make_records(struct decoding *decoding)
{
	if (decoding->wanted & FACT(TRANSFER))
		make_transfer(decoding);
	if (decoding->wanted & FACT(COST))
		make_cost(decoding);
	if (decoding->wanted & FACT(MEMORY_CHANGE))
		make_change(decoding);
	if (decoding->wanted & FACT(AWAITED))
		make_awaited(decoding);
	for (size_t i = 0; i < SCRATCHES; i++)
		if (decoding->scratch[i].failed)
			decoding->has_failed = fail_memory(decoding->event->trace->error);
}
