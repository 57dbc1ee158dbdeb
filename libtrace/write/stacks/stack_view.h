/* A stack tree on its way out, and the formats that can write it. */
#ifndef WRITE_STACK_VIEW_H
#define WRITE_STACK_VIEW_H

#include "result/stack_tree.h"
#include "write/output.h"

struct stack_view {
	const struct mltrace_stack_tree *tree;
	struct stack_walk walk; /* its total fits 63 bits as nanoseconds */
	picos unit;             /* of folded weights */
	struct error *error;
};

/* Rounds a series of times so that the results add up to the rounded sum. All zeros at first. */
struct running_sum {
	wide_picos exact;
	wide_picos units;
};

static inline int64_t running_sum_add(struct running_sum *sum, wide_picos time, picos unit)
{
	wide_picos before = sum->units;

	sum->exact += time;
	sum->units = (sum->exact + unit / 2) / unit;
	return (int64_t)(sum->units - before);
}

int stacks_write_folded(const struct stack_view *view, struct output *output);
int stacks_write_pprof(const struct stack_view *view, struct output *output);

#endif
