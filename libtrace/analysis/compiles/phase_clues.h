/* The events that tell of phases, picked out of a trace and sorted for phases.c. */
#ifndef ANALYSIS_PHASE_CLUES_H
#define ANALYSIS_PHASE_CLUES_H

#include "analysis/compiles/phases.h"
#include "base/sorter.h"
#include "spans/store.h"

enum clue_type {
	CLUE_PHASE,  /* from a log: it says all there is to say */
	CLUE_REMARK, /* its detail follows it */
	/* In Kineto's traces a phase is up to three spans, in this order. */
	CLUE_OP,    /* a phase only if a label follows */
	CLUE_LABEL, /* "PHASE_data: fn_name=FUNCTION, compile_id=0/1" */
	CLUE_TIMED, /* "FUNCTION (dynamo_timed)" */
	/* XLA and JAX. */
	CLUE_JIT,      /* a call of a function, which gives its frame */
	CLUE_FRONTEND, /* tracing and lowering */
	CLUE_BACKEND,  /* the call of the compiler, which may hand its work to other threads */
	CLUE_COMPILER,
	CLUE_PASS, /* a phase only inside one of the last two */
};

/* Texts are numbers in the clues' `names`; those that it lacks are "". */
struct clue {
	wide_picos start;
	picos duration;
	uint32_t track;
	uint32_t name;
	uint32_t function;
	uint32_t frame;
	uint8_t type;
	uint8_t remark;
	bool is_selected;
	bool is_unfinished;
};

#define EMPTY_TEXT 0

/* Of one trace. All zeros is empty. */
struct clues {
	struct names names;    /* EMPTY_TEXT is "" */
	struct sorter *sorter; /* by process, then start, then longest first */
};

void clues_add_needs(struct needs *needs);
int clues_add_rows(void *clues, const struct rows *rows);
int clues_add_store(struct clues *clues, const struct store *store);
void clues_release(void *memory);

#endif
