#include "read/facts/op_costs.h"

#include <pthread.h>

#include "base/array.h"
#include "read/facts/op_inputs.h"

struct inputs {
	struct numbers dims[INPUTS_MAX];
	struct numbers strides[INPUTS_MAX];
	struct numbers values[INPUTS_MAX];
	enum dtype types[INPUTS_MAX];
};

struct formula {
	void (*apply)(struct cost *cost, const struct inputs *inputs, int detail);
	int detail;
	const char *ops; /* after "aten::" */
};

static bool is_tensor(const struct inputs *inputs, size_t index)
{
	return inputs->types[index] != DTYPE_UNKNOWN;
}

static int64_t elements(const struct inputs *inputs, size_t index)
{
	return is_tensor(inputs, index) ? shape_elements(&inputs->dims[index]) : -1;
}

static int64_t written(const struct inputs *inputs, size_t index)
{
	return dtype_bytes(inputs->types[index], elements(inputs, index));
}

/* 0 for what is no tensor. A dimension of stride 0 is read once. */
static int64_t read_bytes(const struct inputs *inputs, size_t index)
{
	const struct numbers *dims = &inputs->dims[index];
	const struct numbers *strides = &inputs->strides[index];
	int64_t count = dims->is_known ? 1 : -1;

	for (size_t i = 0; i < dims->count; i++)
		if (!has_rank(strides, dims->count) || strides->item[i] || !dims->item[i])
			count = size_times(count, dims->item[i]);
	return is_tensor(inputs, index) ? dtype_bytes(inputs->types[index], count) : 0;
}

static int64_t read_range(const struct inputs *inputs, size_t first, size_t end)
{
	int64_t bytes = 0;

	for (size_t i = first; i < end; i++)
		bytes = size_plus(bytes, read_bytes(inputs, i));
	return bytes;
}

/* 1, 0, or -1 if it was not recorded. */
static int truth(const struct inputs *inputs, size_t index, size_t item)
{
	const struct numbers *value = &inputs->values[index];

	return value->is_known && item < value->count ? value->item[item] != 0 : -1;
}

static void set_matrix(struct cost *cost, enum dtype dtype, int64_t flops, int64_t bytes)
{
	cost->dtype = (uint16_t)dtype;
	cost->flops = flops;
	cost->bytes = bytes;
	cost->is_matrix = true;
}

/* Of a product of narrow types. The scaled ones say it in a way that changes between versions. */
static enum dtype result_type(enum dtype factors)
{
	return factors == DTYPE_INT8                          ? DTYPE_INT32
	       : factors == DTYPE_FP8 || factors == DTYPE_FP4 ? DTYPE_BF16
							      : factors;
}

/* `first` is the place of the left factor; a bias comes before it. */
static void product(struct cost *cost, const struct inputs *inputs, int first)
{
	const struct numbers *a = &inputs->dims[first];
	const struct numbers *b = &inputs->dims[first + 1];
	int64_t size = elements(inputs, (size_t)first);

	if (size <= 0 || elements(inputs, (size_t)first + 1) <= 0 || !a->count || !b->count ||
	    b->count > a->count)
		return;

	/* The libraries take dense factors, so one of stride 0 is spread out first. */
	int64_t factors =
		size_plus(written(inputs, (size_t)first), written(inputs, (size_t)first + 1));
	int64_t columns = b->count > 1 ? b->item[b->count - 1] : 1;
	int64_t result = dtype_bytes(result_type(inputs->types[first]),
				     size_times(size / a->item[a->count - 1], columns));

	set_matrix(cost, inputs->types[first], size_times(2, size_times(size, columns)),
		   size_plus(size_plus(read_range(inputs, 0, (size_t)first), factors), result));
}

/* Each element of `outer`, which has the weight's first dimension as its channels, meets a slice of
 * that. */
static int64_t convolution_flops(int64_t outer, const struct numbers *weight)
{
	int64_t size = shape_elements(weight);

	return size > 0 && weight->count ? size_times(size_times(2, outer), size / weight->item[0])
					 : -1;
}

static void convolution(struct cost *cost, const struct inputs *inputs, int groups)
{
	const struct numbers *weight = &inputs->dims[CONV_WEIGHT];
	int is_transposed = truth(inputs, CONV_TRANSPOSED, 0);
	int64_t places = is_transposed < 0
				 ? -1
				 : convolution_places(inputs->dims, inputs->values, is_transposed);

	if (places < 0 || (is_transposed && !has_rank(&inputs->values[groups], 1)))
		return;

	int64_t channels = is_transposed
				   ? size_times(weight->item[1], inputs->values[groups].item[0])
				   : weight->item[0];
	int64_t output = size_times(size_times(inputs->dims[CONV_INPUT].item[0], channels), places);
	enum dtype dtype = inputs->types[CONV_INPUT];

	set_matrix(cost, dtype,
		   convolution_flops(is_transposed ? elements(inputs, CONV_INPUT) : output, weight),
		   size_plus(read_range(inputs, 0, CONV_STRIDE), dtype_bytes(dtype, output)));
}

static void convolution_backward(struct cost *cost, const struct inputs *inputs, int mask)
{
	enum {
		GRADIENT,
		INPUT,
		WEIGHT,
		TRANSPOSED = 7
	};
	const struct numbers *gradient = &inputs->dims[GRADIENT];
	int is_transposed = truth(inputs, TRANSPOSED, 0);

	if (is_transposed < 0 || truth(inputs, (size_t)mask, 2) < 0 || gradient->count < 2)
		return;

	int passes = truth(inputs, (size_t)mask, 0) + truth(inputs, (size_t)mask, 1);
	int64_t flops = convolution_flops(elements(inputs, is_transposed ? INPUT : GRADIENT),
					  &inputs->dims[WEIGHT]);
	int64_t bias = dtype_bytes(inputs->types[WEIGHT],
				   truth(inputs, (size_t)mask, 2) ? gradient->item[1] : 0);
	int64_t each_pass = size_plus(written(inputs, INPUT), written(inputs, WEIGHT));

	set_matrix(cost, inputs->types[GRADIENT], size_times(flops, passes),
		   size_plus(size_plus(read_bytes(inputs, GRADIENT), bias),
			     size_times(each_pass, passes)));
}

/* Queries, keys and values are batch, heads, sequence and depth, from `first` on. */
static void attend(struct cost *cost, const struct inputs *inputs, size_t first, size_t causal)
{
	const struct numbers *q = &inputs->dims[first];
	int is_causal = truth(inputs, causal, 0);
	bool is_backward = first;

	if (is_causal < 0 || !has_rank(q, 4) || !has_rank(q + 1, 4) || !has_rank(q + 2, 4))
		return;

	int64_t rows = size_times(size_times(q->item[0], q->item[1]), q->item[2]);
	int64_t depth = size_plus(size_times(q->item[3], is_backward ? 3 : 1),
				  size_times(q[2].item[3], is_backward ? 2 : 1));
	int64_t result = dtype_bytes(inputs->types[first], size_times(rows, q[2].item[3]));

	set_matrix(cost, inputs->types[first],
		   size_times(size_times(size_times(rows, q[1].item[2]), depth), is_causal ? 1 : 2),
		   size_times(size_plus(read_range(inputs, first, first + 3), result),
			      1 + is_backward));
}

static void attention(struct cost *cost, const struct inputs *inputs, int causal)
{
	attend(cost, inputs, 0, (size_t)causal);
}

static void attention_backward(struct cost *cost, const struct inputs *inputs, int causal)
{
	attend(cost, inputs, 1, (size_t)causal);
}

/* Gives the elements of the first inputs, once they are broadcast, and sets the widest type. */
static int64_t broadcast(struct cost *cost, const struct inputs *inputs, size_t count)
{
	int64_t size = 1;
	bool has_axes = false;

	for (size_t i = 0; i < count; i++) {
		/* A lone number takes the type of the tensors beside it. */
		bool is_wider = (!has_axes && inputs->dims[i].count) ||
				cost->dtype == DTYPE_UNKNOWN ||
				(has_axes == !!inputs->dims[i].count &&
				 dtype_bytes(inputs->types[i], 2) > dtype_bytes(cost->dtype, 2));

		if (is_tensor(inputs, i) && is_wider)
			cost->dtype = (uint16_t)inputs->types[i];
		has_axes |= is_tensor(inputs, i) && inputs->dims[i].count;
	}
	for (size_t back = 1; has_axes; back++) {
		int64_t along = 1;

		has_axes = false;
		for (size_t i = 0; i < count; i++) {
			const struct numbers *dims = &inputs->dims[i];

			has_axes |= is_tensor(inputs, i) && back < dims->count;
			if (is_tensor(inputs, i) && back <= dims->count && along == 1)
				along = dims->item[dims->count - back];
		}
		size = size_times(size, along);
	}
	return size;
}

static void elementwise(struct cost *cost, const struct inputs *inputs, int count)
{
	int64_t size = broadcast(cost, inputs, (size_t)count);

	cost->bytes =
		size_plus(read_range(inputs, 0, (size_t)count), dtype_bytes(cost->dtype, size));
}

static void in_place(struct cost *cost, const struct inputs *inputs, int count)
{
	cost->bytes = size_plus(read_range(inputs, 0, (size_t)count), written(inputs, 0));
}

static void comparison(struct cost *cost, const struct inputs *inputs, int count)
{
	cost->bytes = size_plus(read_range(inputs, 0, (size_t)count),
				broadcast(cost, inputs, (size_t)count));
}

static void overwrite(struct cost *cost, const struct inputs *inputs, int count)
{
	cost->bytes = size_plus(read_range(inputs, 1, (size_t)count), written(inputs, 0));
}

static void dropout(struct cost *cost, const struct inputs *inputs, int count)
{
	in_place(cost, inputs, count);
	cost->bytes = size_plus(cost->bytes, elements(inputs, 0));
}

/* `axes` is the place of their list. Without one, the result is taken for a single number. */
static void reduction(struct cost *cost, const struct inputs *inputs, int axes)
{
	const struct numbers *list = &inputs->values[axes];
	struct numbers result = inputs->dims[0];
	int64_t rank = (int64_t)result.count;

	if (!list->is_known || !list->count)
		result.count = 0;
	for (size_t i = 0; i < list->count && result.count; i++)
		if (list->item[i] >= -rank && list->item[i] < rank)
			result.item[(list->item[i] + rank) % rank] = 1;
	cost->bytes = size_plus(read_bytes(inputs, 0),
				dtype_bytes(inputs->types[0], shape_elements(&result)));
}

/* Inductor's kernels list their results among their inputs. */
static void all_tensors(struct cost *cost, const struct inputs *inputs, int detail)
{
	(void)detail;
	if (!is_tensor(inputs, INPUTS_MAX - 1))
		cost->bytes = read_range(inputs, 0, INPUTS_MAX);
}

static const struct formula of_inductor = { all_tensors, 0, "" };
static const struct formula formulas[] = {
	{ product, 0, "mm bmm mv dot _int_mm _scaled_mm _scaled_mm_v2" },
	{ product, 1, "addmm baddbmm addmv addmm_ baddbmm_ _addmm_activation" },
	{ convolution, 8, "convolution" },
	{ convolution_backward, 10, "convolution_backward" },
	{ attention, 4,
	  "_scaled_dot_product_flash_attention _scaled_dot_product_flash_attention_for_cpu" },
	{ attention, 6,
	  "_scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention" },
	{ attention_backward, 7, "_scaled_dot_product_flash_attention_for_cpu_backward" },
	{ attention_backward, 11,
	  "_scaled_dot_product_flash_attention_backward _scaled_dot_product_efficient_attention_backward" },
	{ attention_backward, 14, "_scaled_dot_product_cudnn_attention_backward" },
	{ overwrite, 1, "fill_ zero_ normal_ uniform_ bernoulli_" },
	{ overwrite, 2, "copy_" },
	{ in_place, 1,
	  "neg abs sqrt rsqrt reciprocal exp log log1p sin cos tanh sigmoid erf gelu silu mish elu leaky_relu hardtanh hardswish softplus threshold clamp clamp_min clamp_max "
	  "sqrt_ exp_ tanh_ sigmoid_ gelu_ silu_ leaky_relu_ hardtanh_ clamp_ clamp_min_ clamp_max_ tril triu cumsum _softmax _log_softmax" },
	{ in_place, 2,
	  "add_ sub_ mul_ div_ pow_ masked_fill_ gelu_backward silu_backward sigmoid_backward tanh_backward threshold_backward leaky_relu_backward hardtanh_backward native_dropout_backward _softmax_backward_data _log_softmax_backward_data" },
	{ in_place, 3, "addcmul_ addcdiv_ lerp_" },
	{ elementwise, 2, "add sub rsub mul div pow maximum minimum bitwise_and bitwise_or" },
	{ elementwise, 3, "where addcmul addcdiv lerp" },
	{ comparison, 2, "eq ne lt le gt ge logical_and logical_or" },
	{ dropout, 1, "native_dropout" },
	/* A norm reads its tensor and its parameters, and writes one like the first. */
	{ in_place, 4, "native_layer_norm native_group_norm _fused_rms_norm" },
	{ in_place, 5,
	  "native_batch_norm cudnn_batch_norm miopen_batch_norm _native_batch_norm_legit" },
	{ in_place, 7,
	  "native_layer_norm_backward native_group_norm_backward _fused_rms_norm_backward native_batch_norm_backward cudnn_batch_norm_backward miopen_batch_norm_backward" },
	{ reduction, 1, "sum mean amax amin argmax argmin prod var std var_mean all any" },
	{ reduction, 2, "linalg_vector_norm norm" },
};

/* A hash table of the ops, which is constant once it is filled. */
static struct listed_op {
	struct text name;
	const struct formula *formula;
} by_hash[1024];
static pthread_once_t by_hash_filled = PTHREAD_ONCE_INIT;

/* Where a name is, or belongs. */
static struct listed_op *probe(struct text name)
{
	size_t at = name.size * 61 + (size_t)(unsigned char)name.data[0] * 7 +
		    (unsigned char)name.data[name.size / 2] * (size_t)3 +
		    (unsigned char)name.data[name.size - 1];

	while (by_hash[at %= COUNT_OF(by_hash)].formula && !text_equal(by_hash[at].name, name))
		at++;
	return &by_hash[at];
}

static void fill_by_hash(void)
{
	for (size_t i = 0; i < COUNT_OF(formulas); i++)
		for (struct text ops = text_of(formulas[i].ops), name;
		     text_split(&ops, ' ', &name);)
			*probe(name) = (struct listed_op){ name, &formulas[i] };
}

static const struct formula *formula_of(struct text name)
{
	/* A template is a product or attention, whose bytes alone would say that it is slow. */
	if (text_starts(name, "triton_"))
		return text_starts(name, "triton_tem") ? NULL : &of_inductor;
	if (!text_starts(name, "aten::") || text_is(name, "aten::"))
		return NULL;
	pthread_once(&by_hash_filled, fill_by_hash);
	return probe(text_from(name, strlen("aten::")))->formula;
}

bool op_has_formula(struct text name)
{
	return formula_of(name) != NULL;
}

bool op_cost(struct cost *cost, struct text name, const struct recorded_inputs *recorded)
{
	const struct formula *formula = formula_of(name);
	struct inputs inputs;

	if (!formula || !recorded->dims.size)
		return false;
	inputs_read(recorded->dims, inputs.dims);
	inputs_read(recorded->strides, inputs.strides);
	inputs_read(recorded->values, inputs.values);
	inputs_read_types(recorded->types, inputs.types);
	cost->bytes = -1;
	if (formula->apply != elementwise && formula->apply != comparison)
		cost->dtype = (uint16_t)inputs.types[0];
	formula->apply(cost, &inputs, formula->detail);
	return cost->flops >= 0 && cost->bytes > 0;
}
