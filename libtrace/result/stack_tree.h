/*
 * Stacks of named frames with their times, merged into a tree: what a flame graph shows.
 *
 *	uint32_t node = STACK_ROOT;
 *
 *	for (each frame, outermost first)
 *		if (stack_tree_push(tree, &node, name, FRAME_PYTHON, error) < 0)
 *			return -1;
 *	stack_tree_weigh(tree, node, time, 1);
 */
#ifndef RESULT_STACK_TREE_H
#define RESULT_STACK_TREE_H

#include <mltrace/stacks.h>

#include "base/map.h"
#include "base/names.h"
#include "base/picos.h"

#define STACK_ROOT 0U
#define STACK_NODES_LIMIT 10000000U
/* Folded text repeats each stack's path, so without a limit it would grow as the depth squared. */
#define STACK_DEPTH_LIMIT 2000U
#define STACK_TOO_DEEP "(deeper frames)"

/* It only picks a colour. */
enum frame_kind {
	FRAME_OTHER,
	FRAME_PYTHON,
	FRAME_MODULE,
	FRAME_ANNOTATION,
	FRAME_OP,
	FRAME_LAUNCH,
	FRAME_KERNEL,
	FRAME_COPY,
	FRAME_KINDS,
};

struct stack_node {
	wide_picos self;
	uint64_t count; /* of the events or samples that end here */
	uint32_t parent;
	uint32_t name;  /* in tree->names */
	uint32_t depth; /* the root's is 0 */
	enum frame_kind kind;
};

struct mltrace_stack_tree {
	const char *metric; /* static: one word for what the time is, such as "cpu" */
	const char *title;  /* static: the same for people, such as "Host time" */
	/* The frame at this depth is STACK_TOO_DEEP, and takes all below it. */
	uint32_t depth_limit;
	bool was_cut;
	bool folds_spaces; /* folded text has '_' for white space, as PyTorch's does */

	ARRAY(struct stack_node) nodes; /* parents precede their children */
	struct names names;
	struct map children;
};

/* NULL if memory is short. Free it with mltrace_stack_tree_free(). */
struct mltrace_stack_tree *stack_tree_new(const char *metric, const char *title);

/* Moves `node` to its child of this name, which is added if it is new. */
int stack_tree_push(struct mltrace_stack_tree *tree, uint32_t *node, struct text name,
		    enum frame_kind kind, struct error *error);

/* Adds self time to a node, which must not be the root. */
static inline void stack_tree_weigh(struct mltrace_stack_tree *tree, uint32_t node, wide_picos time,
				    uint64_t count)
{
	tree->nodes.items[node].self += time;
	tree->nodes.items[node].count += count;
}

static inline struct text stack_tree_name(const struct mltrace_stack_tree *tree, uint32_t node)
{
	return names_text(&tree->names, tree->nodes.items[node].name);
}

wide_picos stack_tree_total(const struct mltrace_stack_tree *tree);

/* The nodes that have anything at or below them, in an order that depends on names alone. */
struct stack_walk {
	uint32_t *nodes; /* depth first, siblings by name, without the root */
	size_t count;
	wide_picos *totals; /* by node: its own time and all below it */
};

/* Release the walk even if this fails. */
int stack_walk_make(struct stack_walk *walk, const struct mltrace_stack_tree *tree,
		    struct error *error);
void stack_walk_release(struct stack_walk *walk);

#endif
