/* What PyTorch's recorded input shapes say: their text, and the arithmetic that they imply. */
#ifndef READ_FACTS_INPUT_SHAPES_H
#define READ_FACTS_INPUT_SHAPES_H

#include "base/buffer.h"

/*
 * Appends "Input Dims" as Python prints it: "[[8, 16], []]". As in PyTorch's tables, a list of
 * tensors is "[]". It appends nothing for an op without inputs.
 */
void shapes_spell(struct buffer *out, struct text dims);

/* Whether PyTorch estimates flops for ops of this name. */
bool shapes_give_flops(struct text op);

/* That estimate, from "Input Dims" and "Concrete Inputs"; -1 if they do not suffice. */
int64_t shapes_flops(struct text op, struct text dims, struct text values);

#endif
