/* Tables: what every question returns. */
#ifndef MLTRACE_TABLE_H
#define MLTRACE_TABLE_H

#include <mltrace/handle.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Independent of the handle that made it. */
struct mltrace_table;

enum mltrace_type {
	MLTRACE_TEXT,
	MLTRACE_INTEGER,
	MLTRACE_NANOSECONDS, /* an integer */
	MLTRACE_BYTES,       /* an integer */
	MLTRACE_PERCENT,     /* a real */
	MLTRACE_REAL,
};

enum mltrace_column_flags {
	MLTRACE_COLUMN_KEY = 1,        /* present if `by` names it */
	MLTRACE_COLUMN_ON_REQUEST = 2, /* present if `columns` names it */
};

/* Only the library makes these, and it may add fields at the end. */
struct mltrace_column {
	const char *name;
	enum mltrace_type type;
	unsigned flags;
	const char *help;
	const char *title;   /* for people; NULL: the name less its unit */
	unsigned drop_order; /* a narrow terminal drops the highest first, and never 0 */
};

struct mltrace_print_options {
	size_t size;
	const char *path; /* NULL or "-": standard output */
	/* table, csv, tsv, json, jsonl, json-table or markdown; NULL: the path's suffix, or table
	 */
	const char *format;
	const char *columns; /* names between commas; NULL: all that are present */
	size_t top;          /* the most rows; 0: all */
	unsigned width;      /* of the terminal, for "table"; 0: no limit */
	bool no_header;
	bool raw; /* do not guard CSV and TSV cells against being read as formulas */
};

void mltrace_table_free(struct mltrace_table *table);

size_t mltrace_table_rows(const struct mltrace_table *table);
/* NULL past the last. */
const struct mltrace_column *mltrace_table_column(const struct mltrace_table *table, size_t column);
/* The index of a column, or -1. */
int mltrace_table_find(const struct mltrace_table *table, const char *name);

/* A cell that is null, out of range or of another type reads as "" or 0. */
bool mltrace_table_is_null(const struct mltrace_table *table, size_t row, size_t column);
int64_t mltrace_table_integer(const struct mltrace_table *table, size_t row, size_t column);
double mltrace_table_real(const struct mltrace_table *table, size_t row, size_t column);
/* The trace's own bytes and a NUL. They may hold NULs and bad UTF-8; `size` may be NULL. */
const char *mltrace_table_text(const struct mltrace_table *table, size_t row, size_t column,
			       size_t *size);

/*
 * By one column, or several between commas. Largest first, but text and keys ascend; "name:asc" or
 * "name:desc" overrides. Nulls come last, and ties stay put.
 */
int mltrace_table_sort(struct mltrace *handle, struct mltrace_table *table, const char *column);

int mltrace_table_print(struct mltrace *handle, const struct mltrace_table *table,
			const struct mltrace_print_options *options);

#ifdef __cplusplus
}
#endif

#endif
