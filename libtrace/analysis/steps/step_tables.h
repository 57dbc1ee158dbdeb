/* The tables of `stepstats`, made from its totals. Each may reorder the lists that it reads. */
#ifndef ANALYSIS_STEP_TABLES_H
#define ANALYSIS_STEP_TABLES_H

#include <mltrace/steps.h>

#include "analysis/steps/step_totals.h"
#include "result/table.h"

struct step_view {
	const struct mltrace_column *columns;
	size_t column_count;
	const char *keys;  /* unless the user names others */
	const char *order; /* for table_finish() */
	/* Adds the rows and the footers. */
	int (*fill)(struct mltrace_table *table, const struct column_choice *choice,
		    struct step_totals *totals, struct error *error);
};

extern const struct step_view view_breakdown;
extern const struct step_view view_gaps;
extern const struct step_view view_idle_by_host;
extern const struct step_view view_stragglers;

/* `by` and `columns` may be NULL. */
int step_view_table(const struct step_view *view, struct step_totals *totals, const char *by,
		    const char *columns, struct mltrace_table **table, struct error *error);

#define RANK_COLUMN                                                                                \
	{                                                                                          \
		"rank", MLTRACE_INTEGER, MLTRACE_COLUMN_KEY,                                       \
			"as recorded, else the file's place among the inputs", NULL, 0             \
	}
#define DEVICE_COLUMN                                                                              \
	{                                                                                          \
		"device", MLTRACE_INTEGER, MLTRACE_COLUMN_KEY,                                     \
			"its number; empty for work that runs on the host", NULL, 0                \
	}

#endif
