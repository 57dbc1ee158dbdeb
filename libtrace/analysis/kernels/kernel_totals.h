/* Kernel times by key, unrounded: what `kstats` prints, and what other questions build on. */
#ifndef ANALYSIS_KERNEL_TOTALS_H
#define ANALYSIS_KERNEL_TOTALS_H

#include "analysis/kernels/distribution.h"
#include "result/table.h"
#include "spans/selector.h"
#include "spans/store.h"
#include "trace/session.h"

enum kernel_key {
	KEY_NAME,
	KEY_FILE,
	KEY_RANK,
	KEY_DEVICE,
	KEY_STREAM,
	KEY_GRID,
	KEY_BLOCK,
	KEY_STEP,
	KEY_OP,
	KEY_MODULE,
	KEY_CLASS,
	KEY_COUNT,
};

#define KEY_BIT(key) (1U << (key))
#define NUMBER_KEYS                                                                                \
	(KEY_BIT(KEY_RANK) | KEY_BIT(KEY_DEVICE) | KEY_BIT(KEY_STREAM) | KEY_BIT(KEY_STEP))

/* One key of a row: text, or for NUMBER_KEYS a number. It is null if it is empty or NO_NUMBER. */
struct key_value {
	struct text text;
	int64_t number;
};

/* What launches say of themselves. All zeros means that none said anything. */
struct resources {
	int64_t registers; /* each of these two is the most, plus 1 */
	int64_t shared_bytes;
	uint64_t occupancy_count;
	wide_picos occupancy_sum; /* in millionths of a percent */
	uint64_t transfer_count;
	wide_picos transfer_bytes;
	wide_picos transfer_time;
};

void resources_merge(struct resources *into, const struct resources *from);

/* Rows, numbered as their keys are. All zeros is empty. */
struct kernel_rows {
	struct names keys;
	ARRAY(struct distribution) times;
	ARRAY(struct resources) resources; /* empty unless they were asked for */
	struct histograms histograms;
};

/* Finds or adds the row with these bytes as its key. */
int kernel_rows_find(struct kernel_rows *rows, struct text key, bool with_resources, uint32_t *row,
		     struct error *error);
void kernel_rows_release(struct kernel_rows *rows);

/* Set the first five, and zero the rest. */
struct kernel_totals {
	unsigned keys; /* KEY_BIT()s */
	bool short_names;
	bool with_resources;
	/* Optional, with KEY_STEP: it sees each trace's spans, in the selector's store. */
	int (*see_spans)(void *context, const struct selector *selector);
	void *context;

	struct kernel_rows rows;
	unsigned kinds_seen;
	/* Launches whose producer says how they ran, as Paddle does: eager, then static. */
	uint64_t mode_count[2];
	wide_picos mode_time[2];
	struct buffer scratch;
};

/* Adds the selected events of a trace; by default, its kernels. */
int kernel_totals_add(struct kernel_totals *totals, struct trace *trace);
void kernel_totals_release(struct kernel_totals *totals);

/* Finds or adds the row with these values for the chosen keys. */
int kernel_totals_row(struct kernel_totals *totals, const struct key_value values[KEY_COUNT],
		      uint32_t *row, struct error *error);
/* Fills in a row's values for the chosen keys. They last as long as the totals. */
void kernel_totals_keys(const struct kernel_totals *totals, uint32_t row,
			struct key_value values[KEY_COUNT]);

/* Puts one key's value into a column of a table's last row. */
void kernel_key_set(struct mltrace_table *table, size_t column, enum kernel_key key,
		    const struct key_value values[KEY_COUNT]);

/* Says why there are no rows, and what to try. */
int kernel_totals_explain_empty(const struct kernel_totals *totals, struct mltrace *session);

#endif
