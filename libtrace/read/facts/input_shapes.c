#include "read/facts/input_shapes.h"

#include "base/array.h"

#define UNKNOWN (-1)

enum {
	INPUTS_MAX = 7,
	RANK_MAX = 64,
};

/* One input's dimensions, or its value if it is a number or a list of them. */
struct numbers {
	int64_t item[RANK_MAX];
	size_t count;
	bool is_known;
};

void shapes_spell(struct buffer *out, struct text dims)
{
	size_t start = out->size;
	size_t depth = 0;
	bool in_tensor_list = false;

	for (const char *at = dims.data; at < text_end(dims); at++) {
		depth += *at == '[';
		in_tensor_list = depth > 2 || (in_tensor_list && depth == 2 && *at != ']');
		if (!in_tensor_list && (unsigned char)*at > ' ')
			buffer_add(out, (char[]){ *at, ' ' }, *at == ',' ? 2 : 1);
		depth -= *at == ']' && depth;
	}
	if (text_is(text_from(buffer_text(out), start), "[]"))
		out->size = start;
}

/* Takes the digits at the start of `rest`, and adds their number. */
static bool take_number(struct text *rest, struct numbers *numbers)
{
	size_t size = 0;

	while (size < rest->size && rest->data[size] >= '0' && rest->data[size] <= '9')
		size++;

	struct text digits = { rest->data, size };

	*rest = text_from(*rest, size);
	return numbers->count < RANK_MAX && text_to_i64(digits, &numbers->item[numbers->count++]);
}

/* Reads [[8, 16], []] and ["", "[1, 1]", "2"] alike. An input with anything else stays unknown. */
static void read_inputs(struct text list, struct numbers inputs[INPUTS_MAX])
{
	size_t depth = 0;
	size_t index = 0;
	bool is_plain = true;

	for (size_t i = 0; i < INPUTS_MAX; i++) {
		inputs[i].count = 0;
		inputs[i].is_known = false;
	}
	while (list.size && index < INPUTS_MAX) {
		char c = list.data[0];

		if (c >= '0' && c <= '9') {
			is_plain &= take_number(&list, &inputs[index]);
			continue;
		}
		list = text_from(list, 1);
		if (depth == 1 && (c == ',' || c == ']')) {
			inputs[index++].is_known = is_plain;
			is_plain = true;
		}
		depth += c == '[';
		depth -= c == ']' && depth;
		is_plain &= depth <= 2 && c && strchr("[],\" \t\r\n", c);
	}
}

static int64_t times(int64_t a, int64_t b)
{
	int64_t product;

	return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product) ? UNKNOWN : product;
}

static int64_t elements(const struct numbers *shape)
{
	int64_t count = shape->is_known ? 1 : UNKNOWN;

	for (size_t i = 0; i < shape->count; i++)
		count = times(count, shape->item[i]);
	return count;
}

static bool has_rank(const struct numbers *shape, size_t rank)
{
	return shape->is_known && shape->count == rank;
}

static int64_t product_flops(const struct numbers factors[2], size_t rank)
{
	if (!has_rank(&factors[0], rank) || !has_rank(&factors[1], rank))
		return UNKNOWN;
	return times(times(2, elements(&factors[0])), factors[1].item[rank - 1]);
}

/* A convolution's setting for one axis; a single number serves both. */
static int64_t along(const struct numbers *setting, size_t axis)
{
	if (has_rank(setting, 1))
		return setting->item[0];
	return has_rank(setting, 2) ? setting->item[axis] : UNKNOWN;
}

enum {
	CONV_INPUT,
	CONV_WEIGHT,
	CONV_STRIDE = 3,
	CONV_PADDING,
	CONV_DILATION,
};

static int64_t output_size(const struct numbers *dims, const struct numbers *values, size_t axis)
{
	int64_t stride = along(&values[CONV_STRIDE], axis);
	int64_t padding = times(2, along(&values[CONV_PADDING], axis));
	int64_t reach =
		times(along(&values[CONV_DILATION], axis), dims[CONV_WEIGHT].item[2 + axis] - 1);
	int64_t padded;

	if (stride <= 0 || padding < 0 || reach < 0 ||
	    __builtin_add_overflow(dims[CONV_INPUT].item[2 + axis], padding, &padded) ||
	    padded <= reach)
		return UNKNOWN;
	return (padded - reach - 1) / stride + 1;
}

/* The weight's shape already divides the input's channels among the groups. */
static int64_t convolution_flops(const struct numbers *dims, struct text concrete)
{
	struct numbers values[INPUTS_MAX];

	if (!has_rank(&dims[CONV_INPUT], 4) || !has_rank(&dims[CONV_WEIGHT], 4))
		return UNKNOWN;
	read_inputs(concrete, values);

	int64_t places = times(output_size(dims, values, 0), output_size(dims, values, 1));

	return times(times(2, dims[CONV_INPUT].item[0]),
		     times(places, elements(&dims[CONV_WEIGHT])));
}

static const struct formula {
	struct text op;
	enum {
		ELEMENTWISE,
		PRODUCT,
		CONVOLUTION
	} type;
	size_t first_factor;
	size_t rank;
} formulas[] = {
	{ TEXT_INIT("aten::add"), ELEMENTWISE, 0, 0 },
	{ TEXT_INIT("aten::mul"), ELEMENTWISE, 0, 0 },
	{ TEXT_INIT("aten::mm"), PRODUCT, 0, 2 },
	{ TEXT_INIT("aten::addmm"), PRODUCT, 1, 2 },
	{ TEXT_INIT("aten::bmm"), PRODUCT, 0, 3 },
	{ TEXT_INIT("aten::baddbmm"), PRODUCT, 1, 3 },
	{ TEXT_INIT("aten::conv2d"), CONVOLUTION, 0, 0 },
};

static const struct formula *formula_of(struct text op)
{
	for (size_t i = 0; i < COUNT_OF(formulas); i++)
		if (text_equal(op, formulas[i].op))
			return &formulas[i];
	return NULL;
}

bool shapes_give_flops(struct text op)
{
	return formula_of(op) != NULL;
}

int64_t shapes_flops(struct text op, struct text dims, struct text values)
{
	const struct formula *formula = formula_of(op);
	struct numbers inputs[INPUTS_MAX];

	if (!formula)
		return UNKNOWN;
	read_inputs(dims, inputs);
	if (formula->type == CONVOLUTION)
		return convolution_flops(inputs, values);
	if (formula->type == PRODUCT)
		return product_flops(&inputs[formula->first_factor], formula->rank);
	return elements(&inputs[0]);
}
