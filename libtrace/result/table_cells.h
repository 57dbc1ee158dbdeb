/* The inside of a table, for the files that implement table.h. */
#ifndef RESULT_TABLE_CELLS_H
#define RESULT_TABLE_CELLS_H

#include "result/table.h"

struct cell_text {
	size_t size;
	char data[]; /* and a NUL */
};

union cell {
	int64_t integer;
	double real;
	const struct cell_text *text;
	uint64_t filled; /* in the cell that leads each row: a bit for each column that is not null
			  */
};

struct mltrace_table {
	struct mltrace_column all[TABLE_COLUMNS_MAX]; /* only the chosen are set */
	struct column_choice choice;
	uint8_t place[TABLE_COLUMNS_MAX]; /* from an index into `all` to one into `choice` */
	ARRAY(union cell) cells;
	ARRAY(size_t) rows; /* in order: where each begins in `cells` */
	uint64_t sorted_by;
	struct arena texts;
	struct buffer footer;
	struct buffer report;
	struct table_look look;
	bool out_of_memory;
	const char *overflowed; /* the name of a column */
};

/* NULL if it is null. */
static inline const union cell *table_cell_at(const struct mltrace_table *table, size_t row_start,
					      size_t column)
{
	const union cell *row = &table->cells.items[row_start];

	return row->filled >> column & 1 ? &row[1 + column] : NULL;
}

#define ROWS_AHEAD 16

/* Asks for the cells of one row, and for the texts of another whose cells were asked for earlier.
 */
void table_prefetch_at(const struct mltrace_table *table, size_t far_start, size_t near_start);

/* The index among the table's own columns; a usage error if it has none of that name. */
int table_look_up(const struct mltrace_table *table, struct text name, const char *option,
		  struct error *error);

int table_sort(struct mltrace_table *table, const char *order, bool ties_by_keys,
	       struct error *error);

#endif
