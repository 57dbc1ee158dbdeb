/* Time in phases, added up by row, and what is known of each frame. */
#ifndef ANALYSIS_COMPILE_TOTALS_H
#define ANALYSIS_COMPILE_TOTALS_H

#include "analysis/compiles/phases.h"
#include "base/map.h"

enum compile_key {
	COMPILE_KEY_FRAME,
	COMPILE_KEY_PHASE,
	COMPILE_KEY_RANK,
	COMPILE_KEY_COUNT,
};

/* What is not a key is 0. */
struct compile_identity {
	int64_t rank;
	uint32_t frame; /* these two are in `names` */
	uint32_t phase;
};

struct compile_row {
	struct compile_identity identity;
	uint64_t count;
	wide_picos total;
	wide_picos self;
	/* Of a frame, these are in the row whose phase is WHOLE_FRAME. */
	uint64_t facts[FACT_COUNT];
	struct text details[FACT_COUNT]; /* of the first of each */
	bool is_unfinished;
	bool is_module;         /* of XLA */
	uint64_t most_compiles; /* of that, by one process */
};

struct compile_counts {
	uint64_t profiled;
	uint64_t failed;
	uint64_t ignored;
	uint64_t filtered;
};

/* Set `keys` and `frames`, and zero the rest. */
struct compile_totals {
	unsigned keys; /* a bit for each */
	struct pattern *frames;

	struct names names;
	ARRAY(struct compile_row) rows;
	struct compile_counts compiles;
	bool has_phases; /* selected or not */

	struct trace *trace;
	struct names identities;
	struct arena details;
	struct map entered; /* from a row and a track to an index into `ends` */
	ARRAY(wide_picos) ends;
	struct map running;     /* the processes' frames whose compile is so far taken to succeed */
	struct map module_runs; /* the pairs of a run of XLA's compiler and a module in it */
	struct map module_compiles; /* by process and module */
};

int compile_totals_add(struct compile_totals *totals, struct trace *trace);
/* The row with the facts of a row's frame, or NULL. */
const struct compile_row *compile_totals_facts(const struct compile_totals *totals,
					       const struct compile_row *row);
void compile_totals_release(struct compile_totals *totals);

static inline bool compile_totals_by(const struct compile_totals *totals, enum compile_key key)
{
	return totals->keys >> key & 1;
}

#endif
