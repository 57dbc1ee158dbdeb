/* Flame graphs. See mltrace-stacks(1). */
#ifndef MLTRACE_STACKS_H
#define MLTRACE_STACKS_H

#include <mltrace/handle.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Stacks of frames, each with its time. Independent of the handle that made it. */
struct mltrace_stack_tree;

struct mltrace_stacks_options {
	size_t size;
	const char *metric; /* cpu, device or kernel; NULL: cpu */
	const char *frames; /* all, ops or python; NULL: all */
	bool short_names;   /* demangle kernels' names, and trim their templates and parameters */
};

struct mltrace_stack_tree_options {
	size_t size;
	const char *path;   /* NULL or "-": standard output */
	const char *format; /* folded, pprof or html; NULL: by the path's suffix, or folded */
	const char *unit;   /* of folded weights: us or ns; NULL: us */
};

int mltrace_stacks(struct mltrace *handle, const struct mltrace_stacks_options *options,
		   struct mltrace_stack_tree **tree);

int mltrace_stack_tree_write(struct mltrace *handle, const struct mltrace_stack_tree *tree,
			     const struct mltrace_stack_tree_options *options);

void mltrace_stack_tree_free(struct mltrace_stack_tree *tree);

#ifdef __cplusplus
}
#endif

#endif
