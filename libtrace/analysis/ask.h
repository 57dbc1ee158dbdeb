/*
 * Questions, and asking any number of them in one pass over each trace. A question never opens a
 * trace: it says what it needs, and is then shown spans.
 */
#ifndef ANALYSIS_ASK_H
#define ANALYSIS_ASK_H

#include <mltrace.h>

#include "result/state.h"
#include "result/table.h"
#include "spans/store.h"

struct question;

/*
 * For each trace a question gets `scan_size` bytes of zeros. Traces may be read side by side, so
 * `begin`, `add_rows` and `add_header` change nothing but that; `end` takes the traces in turn.
 */
struct question_type {
	const char *tool; /* for saved states, and for the report's warnings */
	size_t scan_size;
	/* `needs` starts as zeros. */
	int (*begin)(const struct question *question, void *scan, struct trace *trace,
		     struct needs *needs);
	/*
	 * Optional. If a question `selects` and there is a store, it gets no rows but finds its
	 * spans there. One that does not select always gets rows, and with their true times.
	 */
	int (*add_rows)(void *scan, const struct rows *rows);
	int (*add_header)(void *scan, const struct arg *arg);
	/* `store` is NULL unless some question, or the selection, needs links. */
	int (*end)(struct question *question, void *scan, struct trace *trace,
		   const struct store *store);
	void (*release_scan)(void *scan); /* optional */

	/* Optional, as a pair. See state_adder. */
	int (*add_state)(void *question, struct state_reader *reader);
	void (*save)(struct question *question, struct buffer *out);

	/* After the last trace. NULL for a question whose answer is no table. */
	int (*answer)(struct question *question, struct mltrace_table **table);
	void (*release)(struct question *question);
};

/* The first member of each question's own struct. */
struct question {
	const struct question_type *type;
	struct mltrace *session;
	unsigned unless_kinds; /* it passes over a trace that has any of these */
	bool follows;          /* another does its work on each trace, so it gets no `end` */
	bool may_fail; /* then a failure in `end` stops only this question, and is kept here */
	struct error failure;
};

/* Zeros, but for the first member. NULL if memory is short. */
void *question_new(const struct question_type *type, size_t size, struct mltrace *session);
/* It may be NULL. */
void question_free(struct question *question);

/*
 * One round of visits, with enum visit_flags. A question that is asked alone and can save its state
 * also takes states as inputs, and makes one if the session keeps them.
 */
int ask(struct mltrace *session, struct question *const *questions, size_t count, unsigned flags);
/* All that a public function does. It frees the question, which is NULL if making it failed. */
int ask_for_table(struct mltrace *session, struct question *question, struct mltrace_table **table);

/* The questions that the report asks too. Each is NULL, with the error set, if its options are
 * wrong. */
struct question *info_question(struct mltrace *session, const struct mltrace_info_options *options);
struct question *kernels_question(struct mltrace *session,
				  const struct mltrace_kernels_options *options);
struct question *ops_question(struct mltrace *session, const struct mltrace_ops_options *options);
struct question *modes_question(struct mltrace *session,
				const struct mltrace_modes_options *options);
struct question *compiles_question(struct mltrace *session,
				   const struct mltrace_compiles_options *options);
struct question *roofline_question(struct mltrace *session,
				   const struct mltrace_roofline_options *options);
struct question *collectives_question(struct mltrace *session,
				      const struct mltrace_collectives_options *options);
struct question *memory_question(struct mltrace *session,
				 const struct mltrace_memory_options *options);
struct question *path_question(struct mltrace *session, const struct mltrace_path_options *options);
/* Each lets a question share the work of another that is asked with it. A path that replays cannot
 * follow. */
void memory_question_follow(struct question *follower, struct question *leader);
void path_question_follow(struct question *follower, struct question *leader);
struct question *stacks_question(struct mltrace *session,
				 const struct mltrace_stacks_options *options);
/* The answer to that last. */
int stacks_take_tree(struct question *question, struct mltrace_stack_tree **tree);

#endif
