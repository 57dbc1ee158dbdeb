/* What `commstats` gathers: each collective's stays by key, beside their matching across ranks. */
#ifndef ANALYSIS_COMMS_COMM_TOTALS_H
#define ANALYSIS_COMMS_COMM_TOTALS_H

#include "analysis/keys/keys.h"
#include "analysis/steps/collectives.h"

/* The columns that are given keys. The last two are null until every member is in. */
enum {
	COMM_COLLECTIVE,
	COMM_GROUP,
	COMM_RANKS,
	COMM_BYTES,
	COMM_KEYS,
};

/* A row's keys after the user's. Each pair is a series' key and a place in it; with no series, null
 * and a time. */
enum {
	TURN_BY_SIZE = 0,
	TURN_BY_ORDER = 2,
	TURN_KEYS = 4,
};

enum stay_traits {
	STAY_IS_ONE_SHARE = 1 << 0,
	STAY_IS_SELECTED = 1 << 1,
};

/* Of some members of one collective. */
struct stay_sums {
	uint64_t stays;
	wide_picos time;
	uint64_t bytes; /* the most, plus 1; 0 is unknown */
	uint64_t ranks;
	uint64_t collective;
	uint64_t traits;
};

extern const struct row_type stay_row_type;

struct comm_totals {
	const struct grouping *grouping;
	struct groups stays;
	struct collectives collectives;
};

void comm_totals_init(struct comm_totals *totals, const struct grouping *grouping);
void comm_totals_add_needs(const struct comm_totals *totals, const struct trace *trace,
			   struct needs *needs);
int comm_totals_add(struct comm_totals *totals, const struct store *store);
void comm_totals_save(const struct comm_totals *totals, struct buffer *out);
int comm_totals_add_state(struct comm_totals *totals, struct state_reader *reader);
void comm_totals_release(struct comm_totals *totals);

#endif
