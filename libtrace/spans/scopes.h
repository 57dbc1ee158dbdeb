/*
 * What XLA's path to an op says of its layer and its pass:
 *
 * 	jit(step)/transpose(jvp(Block))/Dense_0/dot_general	JAX
 * 	gradient_tape/block/dense/MatMul:MatMul			TensorFlow
 */
#ifndef SPANS_SCOPES_H
#define SPANS_SCOPES_H

#include "base/buffer.h"

enum scope_pass {
	SCOPE_SAYS_NOTHING, /* it names only the program */
	SCOPE_UNMARKED,     /* an op outside all that follow */
	SCOPE_DIFFERENTIATED,
	SCOPE_BACKWARD,
	SCOPE_OPTIMIZER,
};

/* Takes the next part off a path. A slash between brackets parts nothing. False once it is empty.
 */
bool scope_next_part(struct text *path, struct text *part);
enum scope_pass scope_pass(struct text path);
/* Appends the model's own parts, without the op and the transformations: "Block/Dense_0". */
void scope_add_layer(struct buffer *out, struct text path);
/* Whether a name is TensorFlow's path to an op, with its type: "dense/Relu:Relu". */
bool is_typed_op(struct text name);
/* "jit_f" of a run that is named "jit_f(123)". */
struct text program_name(struct text run);

#endif
