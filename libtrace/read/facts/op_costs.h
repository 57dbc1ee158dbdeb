/* What PyTorch's ops must compute and move, from their recorded inputs. roofstats(1) has the
 * formulas. */
#ifndef READ_FACTS_OP_COSTS_H
#define READ_FACTS_OP_COSTS_H

#include "trace/records.h"

/* The arguments of those names. Any may be empty. */
struct recorded_inputs {
	struct text dims;
	struct text types;
	struct text strides;
	struct text values;
};

bool op_has_formula(struct text name);
/* False if it has none, or the inputs do not suffice. It leaves `shape` alone. */
bool op_cost(struct cost *cost, struct text name, const struct recorded_inputs *recorded);

#endif
