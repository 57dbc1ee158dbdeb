#include "read/facts/input_shapes.h"

#include "base/array.h"
#include "read/facts/op_inputs.h"

#define UNKNOWN (-1)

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

static int64_t product_flops(const struct numbers factors[2], size_t rank)
{
	if (!has_rank(&factors[0], rank) || !has_rank(&factors[1], rank))
		return UNKNOWN;
	return size_times(size_times(2, shape_elements(&factors[0])), factors[1].item[rank - 1]);
}

/* The weight's shape already divides the input's channels among the groups. */
static int64_t convolution_flops(const struct numbers *dims, struct text concrete)
{
	struct numbers values[INPUTS_MAX];

	if (!has_rank(&dims[CONV_INPUT], 4) || !has_rank(&dims[CONV_WEIGHT], 4))
		return UNKNOWN;
	inputs_read(concrete, values);

	int64_t places = convolution_places(dims, values, false);

	return size_times(size_times(2, dims[CONV_INPUT].item[0]),
			  size_times(places, shape_elements(&dims[CONV_WEIGHT])));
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
	inputs_read(dims, inputs);
	if (formula->type == CONVOLUTION)
		return convolution_flops(inputs, values);
	if (formula->type == PRODUCT)
		return product_flops(&inputs[formula->first_factor], formula->rank);
	return shape_elements(&inputs[0]);
}
