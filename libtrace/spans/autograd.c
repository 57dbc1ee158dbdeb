#include "spans/autograd.h"

#include "base/sort.h"

void autograd_add_needs(struct needs *needs)
{
	needs_add_facts(needs, KIND_BIT(KIND_OP) | KIND_BIT(KIND_ANNOTATION),
			FACT(SEQUENCE) | FACT(IS_BACKWARD) | FACT(PASS));
}

static uint32_t if_it_tells_pass(const void *store, const struct span *span, uint32_t index)
{
	return store_has(store, span, FACT(PASS) | FACT(IS_BACKWARD)) ? index : INHERITS;
}

enum pass autograd_pass(const struct autograd *autograd, uint32_t span)
{
	const struct store *store = autograd->store;
	uint32_t teller = inherited_of(&autograd->passes, span);

	if (teller == NO_SPAN)
		return PASS_FORWARD;
	return store_fact(store, &store->spans.items[teller], FACT_PASS) == PASS_OPTIMIZER
		       ? PASS_OPTIMIZER
		       : PASS_BACKWARD;
}

bool autograd_is_task(const struct store *store, const struct span *span)
{
	return span->kind == KIND_OP && store_fact(store, span, FACT_PASS) == PASS_BACKWARD;
}

static inline bool has_lower_number(const void *left, const void *right, const void *spans)
{
	const struct forward_op *a = left;
	const struct forward_op *b = right;

	(void)spans;
	return a->process != b->process ? a->process < b->process : a->sequence < b->sequence;
}

static inline bool precedes(const void *left, const void *right, const void *context)
{
	const struct span *spans = context;
	const struct forward_op *a = left;
	const struct forward_op *b = right;

	if (a->process != b->process || a->sequence != b->sequence)
		return has_lower_number(a, b, spans);
	return spans[a->span].start < spans[b->span].start;
}

static struct forward_op op_of(const struct store *store, const struct span *span)
{
	return (struct forward_op){ store_track(store, span)->process->index,
				    (uint32_t)(span - store->spans.items),
				    store_fact(store, span, FACT_SEQUENCE) };
}

int autograd_init(struct autograd *autograd, const struct store *store)
{
	struct bulk bulk = store->trace->bulk;

	*autograd = (struct autograd){ .store = store };
	if (inherited_init(&autograd->passes, store, if_it_tells_pass, store) < 0)
		return -1;
	/* An op that the backward pass runs anew has a number from another thread's counter. */
	for (uint32_t i = 0; i < store->spans.count; i++)
		if (store_has(store, &store->spans.items[i], FACT(SEQUENCE)) &&
		    autograd_pass(autograd, i) != PASS_BACKWARD &&
		    !bulk_push(bulk, &autograd->forward_ops, op_of(store, &store->spans.items[i])))
			return -1;
	return sort_array(bulk, &autograd->forward_ops, precedes, store->spans.items);
}

void autograd_release(struct autograd *autograd)
{
	inherited_release(&autograd->passes);
	bulk_release(&autograd->forward_ops);
}

static inline uint32_t find(const struct autograd *autograd, const struct span *backward,
			    sort_order *order, size_t back)
{
	const struct forward_op *ops = autograd->forward_ops.items;
	struct forward_op wanted = op_of(autograd->store, backward);
	size_t place = sorted_place((struct sorting){ .item_size = sizeof(wanted),
						      .precedes = order,
						      .context = autograd->store->spans.items },
				    ops, autograd->forward_ops.count, &wanted) -
		       back;

	return place < autograd->forward_ops.count && ops[place].process == wanted.process &&
			       ops[place].sequence == wanted.sequence
		       ? ops[place].span
		       : NO_SPAN;
}

uint32_t autograd_first_forward(const struct autograd *autograd, const struct span *backward)
{
	return find(autograd, backward, has_lower_number, 0);
}

uint32_t autograd_last_forward(const struct autograd *autograd, const struct span *backward)
{
	return find(autograd, backward, precedes, 1);
}
