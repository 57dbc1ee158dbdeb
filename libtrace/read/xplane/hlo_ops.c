/* What each instruction that has a kernel must compute, move or send. */
#include "base/map.h"
#include "read/xplane/hlo.h"
#include "read/xplane/hlo_shapes.h"

#define SHAPES_SHOWN 4
/* A shape is read anew for each instruction that uses it. */
#define SHAPE_SIZE_MAX 4096

/* Of an instruction, or of all in a computation. */
struct tally {
	int64_t flops; /* of matrix work */
	int64_t bytes;
	enum dtype dtype;
	enum collective collective;
	int64_t size;
	int64_t ranks;
};

struct computation {
	struct tally all;
	struct tally root;
	bool is_inner; /* a fusion's body or a reducer, whose instructions have no kernels */
};

struct module {
	json_t *ops;
	struct map places; /* of computations, by id: plus 1 */
	ARRAY(struct computation) computations;
	struct map shape_places; /* within the computation at hand, likewise */
	ARRAY(struct text) shapes;
	ARRAY(struct text) payloads;
	struct buffer spelt;
};

static struct text shape_of_id(const struct module *module, uint64_t id)
{
	/* Operands may name only the low half of an id. */
	const uint64_t *place = map_find(&module->shape_places, (uint32_t)id);

	return place ? module->shapes.items[*place - 1] : TEXT("");
}

static struct text operand_shape(const struct module *module, struct text instruction, size_t index)
{
	struct wire ids = wire_over(wire_member(instruction, INSTRUCTION_OPERANDS));

	for (uint64_t id; wire_varint(&ids, &id);)
		if (!index--)
			return shape_of_id(module, id);
	return TEXT("");
}

static int64_t operand_bytes(const struct module *module, struct text instruction)
{
	struct wire ids = wire_over(wire_member(instruction, INSTRUCTION_OPERANDS));
	int64_t bytes = 0;

	for (uint64_t id; wire_varint(&ids, &id);)
		bytes = size_plus(bytes, hlo_bytes(shape_of_id(module, id), false));
	return bytes;
}

/* The first that it calls, or NULL. Those come before their callers. */
static const struct computation *callee(const struct module *module, struct text instruction)
{
	struct wire ids = wire_over(wire_member(instruction, INSTRUCTION_CALLED));
	uint64_t id;
	const uint64_t *place = wire_varint(&ids, &id) ? map_find(&module->places, id) : NULL;

	return place ? &module->computations.items[*place - 1] : NULL;
}

static struct text backend_config(const struct module *module, struct text instruction)
{
	struct text payload = wire_member(instruction, INSTRUCTION_PAYLOAD);
	struct text config = payload.size ? wire_member(payload, PAYLOAD_VALUE)
					  : wire_member(instruction, INSTRUCTION_CONFIG);
	uint64_t id = wire_number(payload, PAYLOAD_ID);

	return !config.size && payload.size && id < module->payloads.count
		       ? module->payloads.items[id]
		       : config;
}

/* The product of the left factor's sizes that a library call's JSON lists as contracted. */
static int64_t contracted_by_config(struct text config, struct text left)
{
	enum {
		CONFIG_READ_MAX = 1 << 16
	};

	config.size = config.size < CONFIG_READ_MAX ? config.size : CONFIG_READ_MAX;

	const char *found = text_find(config, "\"lhs_contracting_dimensions\"");
	struct text rest = found ? text_between(found, text_end(config)) : TEXT("");
	struct text list;
	int64_t size = 1;

	if (!found || !text_split(&rest, '[', &list) || !text_split(&rest, ']', &list))
		return -1;
	for (struct text item; list.size && text_split(&list, ',', &item);) {
		uint64_t index;

		while (item.size && (item.data[0] == '"' || item.data[0] == ' '))
			item = text_from(item, 1);
		size = size_times(size,
				  text_leading_u64(item, &index) ? hlo_dimension(left, index) : -1);
	}
	return size;
}

static int64_t contracted_by_dot(struct text instruction, struct text left)
{
	struct wire indexes =
		wire_over(wire_member(wire_member(instruction, INSTRUCTION_DOT), DOT_CONTRACTED));
	int64_t size = 1;

	for (uint64_t index; size >= 0 && wire_varint(&indexes, &index);)
		size = size_times(size, hlo_dimension(left, index));
	return size;
}

static int64_t convolution_flops(const struct module *module, struct text instruction,
				 struct text target)
{
	struct text result = wire_member(instruction, INSTRUCTION_SHAPE);
	struct text output = result;
	struct text weight = operand_shape(module, instruction, 1);

	if (text_find(target, "BackwardInput")) {
		output = operand_shape(module, instruction, 0);
	} else if (text_find(target, "BackwardFilter")) {
		output = weight;
		weight = result;
	}

	int64_t features =
		hlo_dimension(weight, wire_number(wire_member(instruction, INSTRUCTION_CONVOLUTION),
						  CONVOLUTION_OUTPUT_FEATURE));
	int64_t taps =
		features > 0 && hlo_elements(weight) >= 0 ? hlo_elements(weight) / features : -1;

	return size_times(2, size_times(hlo_elements(output), taps));
}

/* Unless a program asks for the highest precision, XLA lets a device round its fp32. */
static bool may_round(struct text instruction, struct text config)
{
	enum {
		HIGHEST = 2
	};
	struct text precisions =
		wire_member(wire_member(instruction, INSTRUCTION_PRECISION), PRECISION_OF_OPERANDS);

	return !memchr(precisions.data, HIGHEST, precisions.size) &&
	       (config.size > SHAPE_SIZE_MAX || !text_find(config, "HIGHEST"));
}

/* False if it is no matrix work. */
static bool tally_matrix(struct tally *tally, const struct module *module, struct text instruction,
			 struct text opcode)
{
	struct text target = text_is(opcode, "custom-call")
				     ? wire_member(instruction, INSTRUCTION_TARGET)
				     : TEXT("");
	struct text config = target.size ? backend_config(module, instruction) : TEXT("");
	struct text left = operand_shape(module, instruction, 0);
	int64_t twice_result =
		size_times(2, hlo_elements(wire_member(instruction, INSTRUCTION_SHAPE)));

	if (text_is(opcode, "dot"))
		tally->flops = size_times(twice_result, contracted_by_dot(instruction, left));
	else if (text_starts(target, "__cublas"))
		tally->flops = size_times(twice_result, contracted_by_config(config, left));
	else if (text_is(opcode, "convolution") || text_starts(target, "__cudnn$conv"))
		tally->flops = convolution_flops(module, instruction, target);
	else
		return false;
	tally->dtype = hlo_dtype(left);
	if (tally->dtype == DTYPE_FP32 && may_round(instruction, config))
		tally->dtype = DTYPE_TF32;
	return true;
}

static void tally_collective(struct tally *tally, const struct module *module,
			     struct text instruction, struct text opcode)
{
	int64_t input = operand_bytes(module, instruction);
	int64_t result = hlo_bytes(wire_member(instruction, INSTRUCTION_SHAPE), false);

	tally->collective = collective_named(opcode);
	tally->ranks = hlo_group_size(instruction);
	tally->size = input;
	/* The start of an asynchronous one gives back its input too. */
	if (tally->collective == COLLECTIVE_ALL_GATHER)
		tally->size = text_ends(opcode, "-start") && input >= 0 && result >= input
				      ? result - input
				      : result;
	tally->bytes = -1;
}

static struct tally tally_of(const struct module *module, struct text instruction,
			     struct text opcode)
{
	struct text shape = wire_member(instruction, INSTRUCTION_SHAPE);
	const struct computation *called = callee(module, instruction);
	bool is_call = text_is(opcode, "custom-call");
	struct tally tally = { .bytes = size_plus(operand_bytes(module, instruction),
						  hlo_bytes(shape, is_call)),
			       .dtype = hlo_dtype(shape) };

	if (text_is(opcode, "async-start") && called)
		return called->root;
	if (text_starts(opcode, "all-") || text_starts(opcode, "collective-") ||
	    text_is(opcode, "reduce-scatter")) {
		tally_collective(&tally, module, instruction, opcode);
	} else if (text_is(opcode, "fusion")) {
		tally.flops = called ? called->all.flops : -1;
		tally.dtype = tally.flops > 0 ? called->all.dtype : tally.dtype;
	} else if (!tally_matrix(&tally, module, instruction, opcode) &&
		   (is_call || text_ends(opcode, "-dot"))) {
		tally.flops = -1;
	}
	return tally;
}

static json_t *spell_shapes(struct module *module, struct text instruction)
{
	struct buffer *out = &module->spelt;

	out->size = 0;
	buffer_add_byte(out, '[');
	for (size_t i = 0; i < SHAPES_SHOWN && operand_shape(module, instruction, i).size; i++) {
		buffer_add_string(out, i ? ", " : "");
		hlo_spell_shape(out, operand_shape(module, instruction, i));
	}
	buffer_add_string(out,
			  operand_shape(module, instruction, SHAPES_SHOWN).size ? ", ...]" : "]");
	return out->failed ? NULL : hlo_string(buffer_text(out));
}

static bool list_op(struct module *module, struct text instruction, const struct tally *tally)
{
	struct text name = wire_member(instruction, INSTRUCTION_NAME);

	if (!hlo_is_text(name))
		return true;

	json_t *op = json_object();
	bool has_cost = tally->flops >= 0 && tally->bytes >= 0;

	return json_object_setn_new(module->ops, name.data, name.size, op) == 0 &&
	       (!has_cost || (hlo_set(op, "flops", json_integer(tally->flops)) &&
			      hlo_set(op, "bytes", json_integer(tally->bytes)) &&
			      hlo_set(op, "dtype", hlo_string(dtype_name(tally->dtype))) &&
			      hlo_set(op, "shape", spell_shapes(module, instruction)))) &&
	       (!tally->collective ||
		(hlo_set(op, "collective", hlo_string(collective_name(tally->collective))) &&
		 hlo_set(op, "ranks", json_integer(tally->ranks)) &&
		 (tally->size < 0 || hlo_set(op, "size", json_integer(tally->size)))));
}

static bool is_control(struct text opcode)
{
	return text_is_among(opcode, TEXT("while call conditional"));
}

static bool list_shapes(struct module *module, struct text computation)
{
	struct wire instructions = wire_over(computation);

	map_release(&module->shape_places);
	module->shapes.count = 0;
	for (struct text instruction;
	     wire_next_member(&instructions, COMPUTATION_INSTRUCTION, &instruction);) {
		struct text shape = wire_member(instruction, INSTRUCTION_SHAPE);
		uint64_t *place = map_insert(&module->shape_places,
					     (uint32_t)wire_number(instruction, INSTRUCTION_ID));

		if (!place ||
		    !array_push(&module->shapes, shape.size > SHAPE_SIZE_MAX ? TEXT("") : shape))
			return false;
		*place = module->shapes.count;
	}
	return true;
}

static bool add_computation(struct module *module, struct text message,
			    struct computation *computation)
{
	struct wire instructions = wire_over(message);
	uint32_t root = (uint32_t)wire_number(message, COMPUTATION_ROOT);

	if (!list_shapes(module, message))
		return false;
	for (struct text instruction;
	     wire_next_member(&instructions, COMPUTATION_INSTRUCTION, &instruction);) {
		struct text opcode = wire_member(instruction, INSTRUCTION_OPCODE);

		if (is_control(opcode) || text_ends(opcode, "-done") ||
		    text_is_among(
			    opcode,
			    TEXT("parameter constant tuple get-tuple-element bitcast after-all")))
			continue;

		struct tally tally = tally_of(module, instruction, opcode);

		computation->all.flops = size_plus(computation->all.flops, tally.flops);
		computation->all.dtype = tally.flops > 0 ? tally.dtype : computation->all.dtype;
		if ((uint32_t)wire_number(instruction, INSTRUCTION_ID) == root)
			computation->root = tally;
		if (!computation->is_inner && !list_op(module, instruction, &tally))
			return false;
	}
	return true;
}

static void mark_callees(struct module *module, struct text computation)
{
	struct wire instructions = wire_over(computation);

	for (struct text instruction;
	     wire_next_member(&instructions, COMPUTATION_INSTRUCTION, &instruction);) {
		struct text opcode = wire_member(instruction, INSTRUCTION_OPCODE);
		struct wire ids = wire_over(wire_member(instruction, INSTRUCTION_CALLED));

		for (uint64_t id; !is_control(opcode) && !text_starts(opcode, "async-") &&
				  wire_varint(&ids, &id);)
			if (map_find(&module->places, id))
				module->computations.items[*map_find(&module->places, id) - 1]
					.is_inner = true;
	}
}

static bool add_module(struct module *module, struct text message)
{
	struct wire wire = wire_over(message);
	struct text part;

	while (wire_next_member(&wire, MODULE_PAYLOAD, &part))
		if (!array_push(&module->payloads, part))
			return false;
	for (wire = wire_over(message); wire_next_member(&wire, MODULE_COMPUTATION, &part);) {
		uint64_t *place = map_insert(&module->places, wire_number(part, COMPUTATION_ID));

		if (!place || !array_push(&module->computations,
					  (struct computation){ .root = { .flops = -1 } }))
			return false;
		*place = module->computations.count;
		mark_callees(module, part);
	}
	wire = wire_over(message);
	for (size_t i = 0;
	     i < module->computations.count && wire_next_member(&wire, MODULE_COMPUTATION, &part);
	     i++)
		if (!add_computation(module, part, &module->computations.items[i]))
			return false;
	return true;
}

bool hlo_add_ops(json_t *program, struct text message)
{
	struct module module = { .ops = json_object() };
	bool is_added = hlo_set(program, "ops", module.ops) && add_module(&module, message);

	map_release(&module.places);
	array_release(&module.computations);
	map_release(&module.shape_places);
	array_release(&module.shapes);
	array_release(&module.payloads);
	buffer_release(&module.spelt);
	return is_added;
}
