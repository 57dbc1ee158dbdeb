/* A table's headings and cells as people read them: scaled units, and no control characters. */
#ifndef WRITE_TABLE_TABLE_CELLS_H
#define WRITE_TABLE_TABLE_CELLS_H

#include "base/buffer.h"
#include "result/table.h"

void table_add_title(struct buffer *out, const struct mltrace_column *about);
void table_add_cell(struct buffer *out, const struct mltrace_table *table, size_t row,
		    size_t column);

#endif
