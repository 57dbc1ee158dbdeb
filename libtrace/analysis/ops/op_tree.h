/* A trace's host spans, nested by PyTorch's rules: what op tables and flame graphs both count. */
#ifndef ANALYSIS_OP_TREE_H
#define ANALYSIS_OP_TREE_H

#include "analysis/ops/allocations.h"
#include "analysis/ops/op_facts.h"
#include "spans/store.h"

struct op_tree_options {
	unsigned facts; /* enum facts_wanted */
	bool with_python;
	bool with_allocations;
};

/* For the span of the same number. */
struct op_node {
	picos self;   /* its length less its children's, but never negative */
	bool counted; /* a host span of the chosen kinds, and selected */
	/* The only child of a PyTorch op of its name. The two are one call, and it is the parent's.
	 */
	bool folded;
	uint8_t children; /* 0, 1 or 2 for more */
};

struct op_tree {
	struct store store;
	struct op_node *nodes;
	struct facts_table facts;
	struct allocations allocations;
	unsigned kinds;         /* as selected; 0 for all host spans but Python frames */
	ARRAY(bool) is_pytorch; /* by process */
};

/* One pass. Release the tree even if this fails. */
int op_tree_load(struct op_tree *tree, struct trace *trace, const struct op_tree_options *options);
void op_tree_release(struct op_tree *tree);

/* Python frames are, and so are kernels that run on a host thread. */
static inline bool span_is_on_host(const struct span *span)
{
	return !span->on_device && span->kind != KIND_DERIVED;
}

static inline bool span_is_device_work(const struct span *span)
{
	return span->on_device && (KIND_BIT(span->kind) & KINDS_DEVICE);
}

/* Whether it is a host span of the chosen kinds. */
bool op_tree_has_kind(const struct op_tree *tree, const struct span *span);

static inline const struct op_facts *op_tree_facts(const struct op_tree *tree,
						   const struct span *span)
{
	return op_facts_of(&tree->facts, span->tag);
}

/* A host span's name, with "ProfilerStep*" for all steps. It may be spelt into `scratch`. */
struct text op_tree_name(const struct op_tree *tree, const struct span *span,
			 struct buffer *scratch);

/*
 * For each span, the nearest host span at or outward of it that is not a runtime call, or NO_SPAN:
 * the one that device work is credited to. Outside PyTorch's traces, work that has none is
 * credited to its launch. The caller frees the list. NULL is a failure.
 */
uint32_t *op_tree_creditors(const struct op_tree *tree);

/* Says why no host span was counted, and what to try. */
int op_tree_explain_empty(struct mltrace *session, unsigned kinds_seen);

#endif
