/* Building the tables that questions return. */
#ifndef RESULT_TABLE_H
#define RESULT_TABLE_H

#include <mltrace/table.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/picos.h"

#define TABLE_COLUMNS_MAX 64

#define KEY_COLUMN(name, type, help)                                                               \
	{                                                                                          \
		name, MLTRACE_##type, MLTRACE_COLUMN_KEY, help, NULL, 0                            \
	}
#define FIGURE_COLUMN(name, type, title, drop_order, help)                                         \
	{                                                                                          \
		name, MLTRACE_##type, 0, help, title, drop_order                                   \
	}
#define EXTRA_COLUMN(name, type, help)                                                             \
	{                                                                                          \
		name, MLTRACE_##type, MLTRACE_COLUMN_ON_REQUEST, help, NULL, 0                     \
	}

/* The columns of a table, as indexes into its question's static list, in order. */
struct column_choice {
	uint8_t index[TABLE_COLUMNS_MAX];
	size_t count;
	size_t key_count; /* keys come first */
	uint64_t mask;    /* a bit for each index */
};

/*
 * Picks the keys that `by` names, every ordinary column, and those on request that `columns`
 * names. Either list may be NULL. An unknown name is a usage error that lists the known ones.
 */
int columns_choose(struct column_choice *choice, const struct mltrace_column *all, size_t count,
		   const char *by, const char *columns, struct error *error);

static inline bool columns_include(const struct column_choice *choice, size_t index)
{
	return choice->mask >> index & 1;
}

/* Of `all`, the texts other than names must be static. NULL if memory is short. */
struct mltrace_table *table_new(const struct mltrace_column *all,
				const struct column_choice *choice);

/*
 * Starts a row of nulls. The setters fill the last row, by index into `all`, and ignore columns
 * that were not chosen. Failures are remembered for table_finish().
 */
void table_add_row(struct mltrace_table *table);
void table_set_text(struct mltrace_table *table, size_t column, struct text text);
void table_set_integer(struct mltrace_table *table, size_t column, int64_t value);
/* Leaves the cell null for NO_NUMBER, and for a sum that does not fit. */
void table_set_number(struct mltrace_table *table, size_t column, wide_picos value);
void table_set_real(struct mltrace_table *table, size_t column, double value);
/* Rounds to nanoseconds, and checks that they fit. */
void table_set_time(struct mltrace_table *table, size_t column, wide_picos time);
/* `part` as a percentage of `whole`; 0 if that is 0. */
void table_set_share(struct mltrace_table *table, size_t column, wide_picos part, wide_picos whole);

/* Adds a line under the "table" format. Machine formats leave it out. */
void table_add_footer(struct mltrace_table *table, struct text line);
/* The same, and it releases the line. */
void table_take_footer(struct mltrace_table *table, struct buffer *line);
/* Text that the "table" format prints instead of the rows, where a producer has its own. */
void table_set_report(struct mltrace_table *table, struct text report);

/* How the "table" format departs from its usual look. Columns are indexes into `all`. */
struct table_look {
	/* Those to show unless the user lists others, in order; any not chosen are skipped. */
	uint8_t columns[TABLE_COLUMNS_MAX];
	size_t count;
	unsigned widths[TABLE_COLUMNS_MAX]; /* by column: the most for its text; 0: no limit */
	bool numbers_like_pytorch;
};

void table_set_look(struct mltrace_table *table, const struct table_look *look);

/*
 * Sorts by `order` as mltrace_table_sort() would, with ties by the keys, and hands the table to
 * `result`. With a NULL `order`, the rows stay as added. On failure it frees the table.
 */
int table_finish(struct mltrace_table *table, const char *order, struct mltrace_table **result,
		 struct error *error);

/* For writers. */

static inline bool column_is_real(const struct mltrace_column *column)
{
	return column->type == MLTRACE_PERCENT || column->type == MLTRACE_REAL;
}

/* The columns to print, as indexes into the table's own: those that `list` names, else all. */
int table_pick_columns(const struct mltrace_table *table, const char *list,
		       struct column_choice *picked, struct error *error);
/* Whether the rows were last sorted by this one of the table's own columns. */
bool table_is_sorted_by(const struct mltrace_table *table, size_t column);
struct text table_text(const struct mltrace_table *table, size_t row, size_t column);
/* Lines, each with its newline. */
struct text table_footer(const struct mltrace_table *table);
struct text table_report(const struct mltrace_table *table);
/* With indexes into the table's own columns. All zeros is the usual look. */
const struct table_look *table_look(const struct mltrace_table *table);

/* For a loop over the rows in order, which after a sort lie all over the memory. */
void table_prefetch(const struct mltrace_table *table, size_t row);

#endif
