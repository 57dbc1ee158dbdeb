/* The rows of version 1, which does not name its fields. These tables can never change. */
#ifndef RESULT_STATE_V1_H
#define RESULT_STATE_V1_H

#include "result/saved_groups.h"

/* Each takes the first numbers of its tool's part of a state, which say what the rows hold. */
void state_v1_take_kernel_layout(struct state_reader *reader, struct saved_layout *layout,
				 bool *short_names);
void state_v1_take_op_layout(struct state_reader *reader, struct saved_layout *layout,
			     unsigned *stack_depth);

#endif
