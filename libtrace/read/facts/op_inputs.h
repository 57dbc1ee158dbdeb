/* The lists in which PyTorch records an op's inputs, with an entry for each argument. */
#ifndef READ_FACTS_OP_INPUTS_H
#define READ_FACTS_OP_INPUTS_H

#include "trace/dtype.h"

#define INPUTS_MAX 24
#define RANK_MAX 64

/* One input's dimensions or strides, or its value if that is a number, a truth or a list of them.
 */
struct numbers {
	size_t count;
	bool is_known;
	int64_t item[RANK_MAX];
};

/* Reads [[8, 16], []] and ["", "[1, 1]", "2", "True"] alike. An input with anything else stays
 * unknown. */
void inputs_read(struct text list, struct numbers inputs[INPUTS_MAX]);
/* Of ["float", "Scalar"]. What is no tensor has DTYPE_UNKNOWN. */
void inputs_read_types(struct text list, enum dtype types[INPUTS_MAX]);

/* This and the next give -1 for what is unknown. */
int64_t shape_elements(const struct numbers *shape);

/* Where the arguments of PyTorch's convolutions begin to be alike. */
enum {
	CONV_INPUT,
	CONV_WEIGHT,
	CONV_BIAS,
	CONV_STRIDE,
	CONV_PADDING,
	CONV_DILATION,
	CONV_TRANSPOSED, /* this and the next are only those of aten::convolution */
	CONV_OUTPUT_PADDING,
};

/* The places of a convolution's output: its elements, but for the batch and the channels. */
int64_t convolution_places(const struct numbers *dims, const struct numbers *values,
			   bool is_transposed);

static inline bool has_rank(const struct numbers *shape, size_t rank)
{
	return shape->is_known && shape->count == rank;
}

#endif
