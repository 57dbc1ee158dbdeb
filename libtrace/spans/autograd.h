/* PyTorch's link from the backward pass to the forward op that it is for: a sequence number. */
#ifndef SPANS_AUTOGRAD_H
#define SPANS_AUTOGRAD_H

#include "spans/inherited.h"

struct forward_op {
	uint32_t process;
	uint32_t span;
	int64_t sequence;
};

struct autograd {
	const struct store *store;
	/* The nearest span outward with a FACT_PASS or FACT_IS_BACKWARD. */
	struct inherited passes;
	ARRAY(struct forward_op) forward_ops; /* by process, sequence number and start */
};

void autograd_add_needs(struct needs *needs);
/* Release it even if this fails. All zeros may be released too. */
int autograd_init(struct autograd *autograd, const struct store *store);
void autograd_release(struct autograd *autograd);

/* By the spans around it, or around its launch. */
enum pass autograd_pass(const struct autograd *autograd, uint32_t span);
/* Whether it is one of the tasks that autograd's threads run, around a backward function. */
bool autograd_is_task(const struct store *store, const struct span *span);

/* Ops that add nothing to the graph share a number with the next that does. Both may give NO_SPAN.
 */
uint32_t autograd_first_forward(const struct autograd *autograd, const struct span *backward);
uint32_t autograd_last_forward(const struct autograd *autograd, const struct span *backward);

#endif
