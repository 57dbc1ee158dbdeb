/* What XLA's programs say of the instruction that some work ran. */
#ifndef SPANS_INSTRUCTIONS_H
#define SPANS_INSTRUCTIONS_H

#include "spans/store.h"

#define FACTS_OF_INSTRUCTION (FACT(MODULE) | FACT(PROGRAM) | FACT(HLO_OP))

/* NULL if the trace does not hold it, or if memory is short, which `scratch` then says. */
const struct program_op *instruction_of(const struct store *store, const struct span *work,
					struct buffer *scratch);

#endif
