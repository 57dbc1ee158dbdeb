/*
 * Host spans by key, unrounded: what `opstats` prints, and what other questions build on. Every
 * figure is an integer sum, so totals merge in any order.
 */
#ifndef ANALYSIS_OP_TOTALS_H
#define ANALYSIS_OP_TOTALS_H

#include "analysis/keys/keys.h"
#include "analysis/ops/allocations.h"
#include "spans/store.h"

struct op_times {
	wide_picos host;
	wide_picos device;
};

struct op_sums {
	uint64_t count;
	struct op_times self;
	struct op_times total;
	struct net_bytes self_bytes;
	struct net_bytes total_bytes;
	uint64_t flops_count; /* the calls that have an estimate */
	wide_picos flops;
};

extern const struct row_type op_row_type;

/* What belongs to no row. */
struct op_overall {
	/* The self time of all counted spans and all within them: what shares are of. */
	struct op_times covered;
	/* Device work whose launch is missing, or is inside no op. */
	wide_picos uncredited_time;
	uint64_t uncredited_count;
	uint64_t allocation_count;
	unsigned kinds_seen;
};

/* Set the first three, the rows by grouping_groups(), and zero the rest. */
struct op_totals {
	const struct grouping *grouping;
	bool top_level;
	struct groups rows;
	struct op_overall overall;
};

void op_totals_add_needs(const struct op_totals *totals, const struct trace *trace,
			 struct needs *needs);
/* Adds the selected calls of a trace. */
int op_totals_add(struct op_totals *totals, const struct store *store);
void op_overall_merge(struct op_overall *into, const struct op_overall *from);
void op_totals_save(const struct op_totals *totals, struct buffer *out);
int op_totals_add_state(struct op_totals *totals, struct state_reader *reader);

#endif
