/* What `pathstats` adds up over the steps' paths, and its tables. */
#ifndef ANALYSIS_PATH_PATH_TOTALS_H
#define ANALYSIS_PATH_PATH_TOTALS_H

#include <mltrace/path.h>

#include "analysis/keys/keys.h"
#include "analysis/path/replay.h"

/* The columns that are given keys, in each view that has keys. */
enum {
	PATH_RANK,
	PATH_STEP,
	PATH_FILE,
	PATH_NAME,    /* these two are not for steps */
	PATH_SUBJECT, /* a piece's part, or the op of a sync */
	PATH_KEYS,
};

/* Added to the raw number of a name. */
#define PATH_NAME_OF_KERNEL ((int64_t)1 << 32)

struct path_sums {
	uint64_t count;
	wide_picos time;
	wide_picos parts[PATH_PARTS]; /* of a step; of a sync, the first is the idle time */
	uint64_t unlaunched;
	wide_picos new_time; /* in the replay */
	uint64_t last_span;  /* plus 1, while its trace is added */
};

/* Set the first four and `replayer.graph.bulk`, the rows by path_totals_rows(), and zero the rest.
 */
struct path_totals {
	enum mltrace_path_view view;
	const struct grouping *grouping;
	bool replays;
	struct saving_search search;
	struct groups rows;
	struct path_sums all; /* of the selected steps */
	unsigned traits;      /* enum graph_traits */
	struct replayer replayer;
	/* Optional: totals that do not replay, and are added from the same graph. */
	struct path_totals *follower;
};

struct groups path_totals_rows(const struct grouping *grouping);
void path_totals_add_needs(const struct path_totals *totals, const struct trace *trace,
			   struct needs *needs);
int path_totals_add(struct path_totals *totals, const struct store *store);
void path_totals_save(const struct path_totals *totals, struct buffer *out);
int path_totals_add_state(struct path_totals *totals, struct state_reader *reader);
void path_totals_release(struct path_totals *totals);

/* The mean step before and after the last replay. Those in doubt count only if all are. */
struct mean_step {
	uint64_t count;
	wide_picos length;
	wide_picos new_length;
};

/* It leaves out the ranks that `changes` make prompt, as the trace cannot say how. */
struct mean_step mean_step_of(const struct replayer *replayer, const struct what_if *changes,
			      size_t count);

extern const struct mltrace_column gain_columns[];
#define GAIN_COLUMNS 9
/* Adds a row for each of the standard changes. */
int gains_fill(struct mltrace_table *table, struct path_totals *totals);

#endif
