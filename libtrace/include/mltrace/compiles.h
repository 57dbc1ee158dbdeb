/* Where compile time goes. See compilestats(1). */
#ifndef MLTRACE_COMPILES_H
#define MLTRACE_COMPILES_H

#include <mltrace/stacks.h>
#include <mltrace/table.h>

#ifdef __cplusplus
extern "C" {
#endif

struct mltrace_compiles_options {
	size_t size;
	const char *by;    /* frame, phase and rank, between commas; NULL: phase */
	const char *frame; /* a regular expression that the start of a frame's id must match */
};

struct mltrace_compile_record_options {
	size_t size;
	const char *const *command; /* ended by NULL; found on the PATH, and given to no shell */
	const char *folder;         /* to be made; it is removed again if nothing was recorded */
	unsigned rate;              /* samples a second; 0: 100 */
	unsigned max_seconds; /* sampling pauses once a log has been still this long; 0: never */
	/* Optional, and called many times a second: a signal to send to the program, or 0. */
	int (*signal)(void *context);
	void *signal_context; /* also for these two, which are optional too */
	/* Called in the new process, just before it becomes the program. */
	void (*prepare_child)(void *context);
	/* Called with the program's pid once it runs, and with 0 before that pid is given up. */
	void (*follow)(void *context, int pid);
};

struct mltrace_compile_recording {
	int exit_status; /* as a shell gives it; -1 if the program did not run */
	bool has_logs;   /* it compiled something */
	bool has_samples;
};

struct mltrace_compile_stacks_options {
	size_t size;
	const char *frame;    /* as above */
	unsigned max_stack;   /* Python frames to keep, from the outermost; 0: all */
	unsigned max_seconds; /* how much of each compile to keep; 0: all */
};

/* Every column that the table can have; NULL past the last. */
const struct mltrace_column *mltrace_compiles_column(size_t index);

/* One row per key, largest total first. It has no rows if nothing was compiled. */
int mltrace_compiles(struct mltrace *handle, const struct mltrace_compiles_options *options,
		     struct mltrace_table **table);

/*
 * Runs a program to its end with TORCH_TRACE set, and samples it with py-spy. If that cannot be
 * done, a warning says how to fix it. SIGCHLD must not be ignored. If the calling thread
 * dies meanwhile, the program is killed.
 */
int mltrace_compile_record(struct mltrace *handle,
			   const struct mltrace_compile_record_options *options,
			   struct mltrace_compile_recording *result);

/* The input is the folder of a recording. Each stack is rooted at its frame and its phase. */
int mltrace_compile_stacks(struct mltrace *handle,
			   const struct mltrace_compile_stacks_options *options,
			   struct mltrace_stack_tree **tree);

#ifdef __cplusplus
}
#endif

#endif
