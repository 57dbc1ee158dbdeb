/* The Python stack under which each host span ran. */
#ifndef ANALYSIS_KEYS_PYTHON_STACKS_H
#define ANALYSIS_KEYS_PYTHON_STACKS_H

#include "analysis/keys/calls.h"
#include "result/stack_tree.h"

enum python_style {
	/* Where each span began. Names lose the addresses that differ from run to run. */
	PYTHON_AS_RUN,
	/* As PyTorch reports them: a backward function has the stack of its forward op. */
	PYTHON_AS_PYTORCH,
};

struct python_stacks {
	struct mltrace_stack_tree *tree; /* without weights */
	uint32_t *nodes; /* by span: its stack, or STACK_ROOT; a frame's ends in itself */
	struct cover frames;
};

void python_stacks_add_needs(struct needs *needs);
/* Release the stacks even if this fails. All zeros may be released too. */
int python_stacks_find(struct python_stacks *stacks, const struct store *store,
		       enum python_style style, uint32_t depth_limit);
void python_stacks_release(struct python_stacks *stacks);

/* The frames of a span's own thread that enclose all of it. */
uint32_t python_stacks_around(const struct python_stacks *stacks, const struct span *span);

/* Appends at most `depth` frames, innermost first, between semicolons. */
void python_stacks_spell(const struct python_stacks *stacks, uint32_t node, unsigned depth,
			 struct buffer *out);

#endif
