/*
 * The lines of one of rocprofv3's CSV files. Its writer does not escape quotes, so no general
 * parser will do: the cells around a table's one free text are counted from both ends of a line.
 */
#ifndef READ_ROCPROF_CSV_TABLE_H
#define READ_ROCPROF_CSV_TABLE_H

#include "base/text.h"

enum column {
	COLUMN_RUN,
	COLUMN_DOMAIN,
	COLUMN_FUNCTION,
	COLUMN_KERNEL,
	COLUMN_DIRECTION,
	COLUMN_COUNTER,
	COLUMN_START,
	COLUMN_END,
	COLUMN_CORRELATION,
	COLUMN_PID,
	COLUMN_TID,
	COLUMN_AGENT,
	COLUMN_SOURCE,
	COLUMN_DESTINATION,
	COLUMN_STREAM,
	COLUMN_QUEUE,
	COLUMN_GRID,
	COLUMN_BLOCK = COLUMN_GRID + 3,
	COLUMN_SHARED_MEMORY = COLUMN_BLOCK + 3,
	COLUMN_REGISTERS,
	COLUMN_NODE,
	COLUMN_AGENT_TYPE,
	COLUMN_PRODUCT,
	COLUMN_CORES,
	COLUMN_OTHER,
};

enum table_kind {
	TABLE_OTHER,
	TABLE_AGENTS,
	TABLE_KERNELS,
	TABLE_COPIES,
	TABLE_CALLS,
};

#define CSV_COLUMNS_MAX 128

/* All zeros is a table of no use. */
struct csv_table {
	enum table_kind kind;
	size_t width;
	size_t text_place; /* of the free text; `width` if there is none */
	unsigned char columns[CSV_COLUMNS_MAX];
};

/* Without their quotes. Those that the table lacks are empty. */
struct csv_row {
	struct text cells[COLUMN_OTHER + 1];
	bool has_doubled_quotes; /* in its free text, as a script writes them */
	bool has_stray_quotes;   /* there, as only a marker can */
};

/* False, with the table left alone, unless the line is made of names. */
bool csv_read_header(struct csv_table *table, struct text line);
/* False if the line has too few cells or too many. */
bool csv_read_row(const struct csv_table *table, struct text line, struct csv_row *row);

#endif
