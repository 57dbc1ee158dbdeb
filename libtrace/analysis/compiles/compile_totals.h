/* Time in phases, added up by row, and what is known of each frame. */
#ifndef ANALYSIS_COMPILE_TOTALS_H
#define ANALYSIS_COMPILE_TOTALS_H

#include "analysis/compiles/phase_clues.h"
#include "analysis/compiles/phases.h"
#include "base/map.h"
#include "result/saved_groups.h"

enum compile_key {
	COMPILE_KEY_FRAME,
	COMPILE_KEY_PHASE,
	COMPILE_KEY_RANK,
	COMPILE_KEY_COUNT,
};

struct compile_row {
	uint64_t count;
	wide_picos total;
	wide_picos self;
	/* Of a frame, these are in the row whose phase is null. */
	uint64_t remarks[REMARK_COUNT];
	uint64_t details[REMARK_COUNT]; /* of the first of each; see RULE_FIRST_TEXT */
	uint64_t is_unfinished;
	uint64_t is_module;     /* of XLA */
	uint64_t most_compiles; /* of that, by one process */
};

struct compile_counts {
	uint64_t profiled;
	uint64_t failed;
	uint64_t ignored;
	uint64_t filtered;
};

struct compile_totals {
	unsigned keys; /* a bit for each that was asked for */
	struct pattern *frames;
	/* Their keys are the first two, null unless they were asked for, and the rank if that was.
	 */
	struct groups rows;
	struct compile_counts compiles;
	bool has_phases; /* selected or not */
};

/* Then set `frames`. */
struct compile_totals compile_totals_of(unsigned keys);
int compile_totals_add(struct compile_totals *totals, struct trace *trace, struct clues *clues);
void compile_totals_save(const struct compile_totals *totals, struct buffer *out);
int compile_totals_add_state(struct compile_totals *totals, struct state_reader *reader);
/* The row with the remarks of a row's frame, or NULL. */
const struct compile_row *compile_totals_remarks(const struct compile_totals *totals, size_t row);
void compile_totals_release(struct compile_totals *totals);

static inline bool compile_totals_by(const struct compile_totals *totals, enum compile_key key)
{
	return totals->keys >> key & 1;
}

#endif
