/* Kernel times by key, unrounded: what `kstats` prints, and what other questions build on. */
#ifndef ANALYSIS_KERNELS_KERNEL_TOTALS_H
#define ANALYSIS_KERNELS_KERNEL_TOTALS_H

#include "analysis/keys/keys.h"
#include "spans/self_times.h"

/* What launches say of themselves. All zeros means that none said anything. */
struct resources {
	uint64_t registers; /* each of these two is the most, plus 1 */
	uint64_t shared_bytes;
	uint64_t occupancy_count;
	wide_picos occupancy_sum; /* in millionths of a percent */
	uint64_t transfer_count;
	wide_picos transfer_bytes;
	wide_picos transfer_time;
};

struct kernel_row {
	struct distribution times;
	struct resources resources; /* a row ends before them unless they were asked for */
};

/* Launches whose producer says how they ran, as Paddle does: eager, then static. */
struct launch_modes {
	uint64_t count[2];
	wide_picos time[2];
};

struct kernel_totals {
	const struct grouping *grouping;
	bool with_resources;
	struct groups rows;
	unsigned kinds_seen;
	struct launch_modes modes;
};

struct kernel_totals kernel_totals_of(const struct grouping *grouping, bool with_resources);
void kernel_totals_save(const struct kernel_totals *totals, struct buffer *out);
int kernel_totals_add_state(struct kernel_totals *totals, struct state_reader *reader);
/* Says why there are no rows, and what to try. */
int kernel_totals_explain_empty(const struct kernel_totals *totals, struct mltrace *session);

/* The selected events of one trace; by default, its kernels. All zeros may be released. */
struct kernel_scan {
	struct keying keying;
	unsigned kinds;
	bool with_resources;
	/* With raw keys. Stand-ins come before it is known whether they count, and have the second.
	 */
	struct groups rows[2];
	struct launch_modes modes;
	/* Without a store, these costs are known only once the pass is over. */
	struct self_times self_times;
	ARRAY(struct long_work) long_work;
};

/* As in struct question_type. Of `like`, only the settings are used. */
int kernel_scan_begin(struct kernel_scan *scan, const struct kernel_totals *like,
		      struct trace *trace, struct needs *needs);
int kernel_scan_add_rows(void *memory, const struct rows *rows);
int kernel_scan_end(struct kernel_scan *scan, const struct store *store,
		    struct kernel_totals *totals);
void kernel_scan_release(void *memory);

#endif
