#include "read/xplane/hlo_shapes.h"

#include "base/array.h"

#define NESTING_MAX 8

/* By XLA's PrimitiveType. */
static const uint8_t dtypes[] = {
	[1] = DTYPE_BOOL,       [2] = DTYPE_INT8,  [3] = DTYPE_INT16,       [4] = DTYPE_INT32,
	[5] = DTYPE_INT64,      [6] = DTYPE_INT8,  [7] = DTYPE_INT16,       [8] = DTYPE_INT32,
	[9] = DTYPE_INT64,      [10] = DTYPE_FP16, [11] = DTYPE_FP32,       [12] = DTYPE_FP64,
	[15] = DTYPE_COMPLEX64, [16] = DTYPE_BF16, [18] = DTYPE_COMPLEX128, [19] = DTYPE_FP8,
	[20] = DTYPE_FP8,       [21] = DTYPE_INT4, [22] = DTYPE_INT4,       [23] = DTYPE_FP8,
	[24] = DTYPE_FP8,       [25] = DTYPE_FP8,  [28] = DTYPE_FP8,        [29] = DTYPE_FP8,
	[32] = DTYPE_FP4,       [33] = DTYPE_FP8,
};

enum {
	TYPE_TUPLE = 13,
	TYPE_TOKEN = 17,
};

static struct text first_array(struct text shape)
{
	for (int depth = 0; depth < NESTING_MAX && wire_number(shape, SHAPE_TYPE) == TYPE_TUPLE;
	     depth++)
		shape = wire_member(shape, SHAPE_MEMBER);
	return shape;
}

static struct wire dimensions_of(struct text shape)
{
	return wire_over(wire_member(first_array(shape), SHAPE_DIMENSIONS));
}

enum dtype hlo_dtype(struct text shape)
{
	uint64_t type = wire_number(first_array(shape), SHAPE_TYPE);

	return type < COUNT_OF(dtypes) ? dtypes[type] : DTYPE_UNKNOWN;
}

int64_t hlo_elements(struct text shape)
{
	struct wire dimensions = dimensions_of(shape);
	int64_t count = shape.size ? 1 : -1;

	for (uint64_t size; wire_varint(&dimensions, &size);)
		count = size_times(count, (int64_t)size);
	return count;
}

int64_t hlo_dimension(struct text shape, uint64_t index)
{
	struct wire dimensions = dimensions_of(shape);

	for (uint64_t size; wire_varint(&dimensions, &size);)
		if (!index--)
			return (int64_t)size < 0 ? -1 : (int64_t)size;
	return -1;
}

/* NOLINTNEXTLINE(misc-no-recursion): NESTING_MAX bounds it */
static int64_t bytes_within(struct text shape, bool less_scratch, int depth)
{
	uint64_t type = wire_number(shape, SHAPE_TYPE);
	struct wire members = wire_over(shape);
	int64_t bytes = 0;
	int64_t last = 0;
	size_t count = 0;

	if (type != TYPE_TUPLE || depth == NESTING_MAX)
		return type == TYPE_TOKEN ? 0 : dtype_bytes(hlo_dtype(shape), hlo_elements(shape));
	for (struct text member; wire_next_member(&members, SHAPE_MEMBER, &member); count++) {
		bytes = size_plus(bytes, last);
		last = bytes_within(member, false, depth + 1);
	}
	return less_scratch && count > 1 ? bytes : size_plus(bytes, last);
}

int64_t hlo_bytes(struct text shape, bool less_scratch)
{
	return bytes_within(shape, less_scratch, 0);
}

void hlo_spell_shape(struct buffer *out, struct text shape)
{
	enum {
		SHOWN_MAX = 16
	};
	struct wire dimensions = dimensions_of(shape);
	size_t count = 0;

	buffer_add_byte(out, '[');
	for (uint64_t size; count < SHOWN_MAX && wire_varint(&dimensions, &size); count++) {
		buffer_add_string(out, count ? ", " : "");
		buffer_add_u64(out, size);
	}
	buffer_add_byte(out, ']');
}

static int64_t count_ids(struct text group)
{
	struct wire ids = wire_over(wire_member(group, GROUP_IDS));
	int64_t count = 0;

	for (uint64_t id; wire_varint(&ids, &id);)
		count++;
	return count;
}

static int64_t size_of_axes(struct text list)
{
	struct wire references = wire_over(list);
	struct text mesh = wire_member(list, MESH_AXES_MESH);
	int64_t size = 1;
	int axes = 0;

	for (struct text reference;
	     axes < NESTING_MAX && wire_next_member(&references, MESH_AXES_REFERENCE, &reference);
	     axes++) {
		struct text axis = wire_member(reference, REFERENCE_PART);
		struct wire all = wire_over(mesh);

		for (uint64_t left = axis.size ? 0 : wire_number(reference, REFERENCE_AXIS) + 1;
		     left && wire_next_member(&all, MESH_AXIS, &axis);)
			left--;
		size = size_times(size, (int64_t)wire_number(axis, AXIS_SIZE));
	}
	return axes && size > 0 ? size : 0;
}

int64_t hlo_group_size(struct text instruction)
{
	struct text devices = wire_member(instruction, INSTRUCTION_DEVICES);
	const int64_t sizes[] = {
		count_ids(wire_member(instruction, INSTRUCTION_GROUP)),
		count_ids(wire_member(devices, DEVICES_GROUP)),
		(int64_t)wire_number(wire_member(devices, DEVICES_IOTA), IOTA_GROUP_SIZE),
		(int64_t)wire_number(wire_member(instruction, INSTRUCTION_IOTA), IOTA_GROUP_SIZE),
		size_of_axes(wire_member(instruction, INSTRUCTION_MESH_AXES)),
	};

	for (size_t i = 0; i < COUNT_OF(sizes); i++)
		if (sizes[i] > 0)
			return sizes[i];
	return 0;
}
