/* The part of a table that is to be printed, and the formats that can print it. */
#ifndef WRITE_TABLE_VIEW_H
#define WRITE_TABLE_VIEW_H

#include "result/table.h"
#include "write/output.h"

struct table_view {
	const struct mltrace_table *table;
	struct mltrace_print_options options;
	struct column_choice columns; /* indexes into the table's own */
	size_t rows;
	unsigned threads;
	struct error *error;
};

int table_write_aligned(const struct table_view *view, struct output *output);
int table_write_csv(const struct table_view *view, struct output *output);
int table_write_tsv(const struct table_view *view, struct output *output);
int table_write_json(const struct table_view *view, struct output *output);
int table_write_jsonl(const struct table_view *view, struct output *output);

int table_write_json_table(const struct table_view *view, struct output *output);
int table_write_markdown(const struct table_view *view, struct output *output);

#endif
