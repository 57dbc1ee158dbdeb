#include "read/facts/op_inputs.h"

#include "base/array.h"

/* Takes the number at the start of `rest`, and adds it. */
static bool take_number(struct text *rest, struct numbers *numbers)
{
	size_t size = rest->data[0] == '-';

	while (size < rest->size && rest->data[size] >= '0' && rest->data[size] <= '9')
		size++;

	struct text digits = { rest->data, size };

	*rest = text_from(*rest, size);
	return numbers->count < RANK_MAX && text_to_i64(digits, &numbers->item[numbers->count++]);
}

static bool take_truth(struct text *rest, struct numbers *numbers)
{
	bool is_true = text_starts(*rest, "True");
	bool is_truth = (is_true || text_starts(*rest, "False")) && numbers->count < RANK_MAX;

	*rest = text_from(*rest, is_truth ? strlen("False") - is_true : 1);
	if (is_truth)
		numbers->item[numbers->count++] = is_true;
	return is_truth;
}

void inputs_read(struct text list, struct numbers inputs[INPUTS_MAX])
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

		if ((c >= '0' && c <= '9') || c == '-') {
			is_plain &= take_number(&list, &inputs[index]);
			continue;
		}
		if (c == 'T' || c == 'F') {
			is_plain &= take_truth(&list, &inputs[index]);
			continue;
		}
		list = text_from(list, 1);
		if (depth == 1 && (c == ',' || c == ']')) {
			inputs[index++].is_known = is_plain;
			is_plain = true;
		}
		depth += c == '[';
		depth -= c == ']' && depth;
		is_plain &= depth <= 2 && (c == '[' || c == ']' || c == ',' || c == '"' ||
					   (c && (unsigned char)c <= ' '));
	}
}

void inputs_read_types(struct text list, enum dtype types[INPUTS_MAX])
{
	struct text last = TEXT("");

	for (size_t i = 0; i < INPUTS_MAX; i++) {
		struct text name;

		/* What precedes the opening quote. */
		text_split(&list, '"', &name);
		if (!text_split(&list, '"', &name))
			name = TEXT("");
		types[i] = i && text_equal(name, last) ? types[i - 1] : dtype_named(name);
		last = name;
	}
}

int64_t shape_elements(const struct numbers *shape)
{
	int64_t count = shape->is_known ? 1 : -1;

	for (size_t i = 0; i < shape->count; i++)
		count = size_times(count, shape->item[i]);
	return count;
}

/* A setting for one axis; a single number serves all. */
static int64_t along(const struct numbers *setting, size_t axis)
{
	if (has_rank(setting, 1))
		return setting->item[0];
	return setting->is_known && axis < setting->count ? setting->item[axis] : -1;
}

static int64_t output_size(const struct numbers *dims, const struct numbers *values,
			   bool is_transposed, size_t axis)
{
	int64_t input = dims[CONV_INPUT].item[2 + axis];
	int64_t stride = along(&values[CONV_STRIDE], axis);
	int64_t padding = size_times(2, along(&values[CONV_PADDING], axis));
	int64_t reach = size_times(along(&values[CONV_DILATION], axis),
				   dims[CONV_WEIGHT].item[2 + axis] - 1);

	if (stride <= 0 || padding < 0 || reach < 0 || input <= 0)
		return -1;
	if (is_transposed) {
		int64_t last = size_plus(size_plus(size_times(input - 1, stride), reach),
					 along(&values[CONV_OUTPUT_PADDING], axis));

		return last < padding ? -1 : size_plus(last - padding, 1);
	}

	int64_t padded = size_plus(input, padding);

	return padded <= reach ? -1 : (padded - reach - 1) / stride + 1;
}

int64_t convolution_places(const struct numbers *dims, const struct numbers *values,
			   bool is_transposed)
{
	size_t rank = dims[CONV_INPUT].count;
	int64_t places = rank > 2 && has_rank(&dims[CONV_WEIGHT], rank) &&
					 shape_elements(&dims[CONV_INPUT]) >= 0 &&
					 shape_elements(&dims[CONV_WEIGHT]) >= 0
				 ? 1
				 : -1;

	for (size_t axis = 0; axis + 2 < rank && places >= 0; axis++)
		places = size_times(places, output_size(dims, values, is_transposed, axis));
	return places;
}
