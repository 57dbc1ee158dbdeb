/* The rows of a database that is not trusted. Only what real tables store is read: nothing that the
 * file defines is ever run. */
#ifndef READ_SQLITE_DATABASE_H
#define READ_SQLITE_DATABASE_H

#include "base/map.h"
#include "read/sqlite/stream_file.h"
#include "trace/trace.h"

/* It must not move. */
struct database {
	struct trace *trace;
	struct libsqlite library;
	struct stream_vfs vfs;
	sqlite3 *handle;
	struct names names;   /* of its tables and views */
	ARRAY(int64_t) pages; /* where each begins; 0 for a view */
};

/* A way through one table, by its rows or by a key. All zeros is closed. */
struct query {
	struct database *database;
	sqlite3_stmt *statement; /* NULL if there is no such table */
	uint64_t offset;         /* of the row at hand, as in struct event */
	int64_t rowid;
	bool is_indexed;
	struct map rowids; /* by key, unless that is the rowid */
};

/* Close it even if this fails. */
int database_open(struct database *database, struct trace *trace, const struct stream *stream);
void database_close(struct database *database);

/* Fails if a writer has changes that are not in the file, or is making some. */
int database_check_at_rest(const struct database *database);

static inline bool database_has(const struct database *database, const char *table)
{
	return names_find(&database->names, text_of(table), &(uint32_t){ 0 });
}

/* A visitor gives 0, -1, or this. */
#define ROWS_ENOUGH 1

/*
 * `columns` has names between spaces, and its cells are numbered from 0 in that order. A table
 * must have those that end in '!'; the others are then NULL. A missing table has no rows.
 */
typedef int row_visitor(void *context, struct query *row);
int database_each_row(struct database *database, const char *table, const char *columns,
		      row_visitor *visit, void *context);

/* The first column is the key. Close the query even if this fails. */
int query_open_keyed(struct query *query, struct database *database, const char *table,
		     const char *columns);
/* 1 if a row has the key, and is now at hand; 0 or -1. */
int query_find(struct query *query, int64_t key);
void query_close(struct query *query);

/* NO_NUMBER for a cell of any other type. */
static inline int64_t query_number(const struct query *query, int column)
{
	const struct libsqlite *library = &query->database->library;

	return library->sqlite3_column_type(query->statement, column + 1) == SQLITE_INTEGER
		       ? library->sqlite3_column_int64(query->statement, column + 1)
		       : NO_NUMBER;
}

/* Empty for NULL. It lasts until the query moves. */
struct text query_text(const struct query *query, int column);

#endif
