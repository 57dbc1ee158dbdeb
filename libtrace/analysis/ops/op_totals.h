/*
 * Host spans by key, unrounded: what `opstats` prints, and what other questions build on. Every
 * figure is an integer sum, so totals merge in any order.
 */
#ifndef ANALYSIS_OP_TOTALS_H
#define ANALYSIS_OP_TOTALS_H

#include "analysis/ops/allocations.h"
#include "spans/store.h"

enum op_key_part {
	OP_KEY_NAME,
	OP_KEY_SHAPE,
	OP_KEY_STACK,
	OP_KEY_FILE,
	OP_KEY_RANK,
	OP_KEY_STEP,
	OP_KEY_PARTS,
	OP_KEY_TEXTS = OP_KEY_RANK,
};

#define OP_KEY_BIT(part) (1U << (part))

/* A part that is null, or that the rows are not split by, is empty or NO_NUMBER. */
struct op_key {
	struct text texts[OP_KEY_TEXTS];
	int64_t rank;
	int64_t step;
};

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

void op_sums_merge(struct op_sums *into, const struct op_sums *from);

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

/* Set the first four, and zero the rest. */
struct op_totals {
	unsigned keys; /* OP_KEY_BIT()s */
	unsigned stack_depth;
	bool top_level;
	struct step_counts *steps; /* optional: the traces' steps are added to it */

	ARRAY(struct op_sums) rows;
	struct op_overall overall;
	struct names row_keys;
	struct buffer scratch;
};

/* Adds the selected host spans of a trace. */
int op_totals_add(struct op_totals *totals, struct trace *trace);
void op_totals_release(struct op_totals *totals);

/* Finds or adds the row with this key. */
int op_totals_row(struct op_totals *totals, const struct op_key *key, uint32_t *row,
		  struct error *error);
/* Its texts last as long as the totals. */
struct op_key op_totals_key(const struct op_totals *totals, uint32_t row);

#endif
