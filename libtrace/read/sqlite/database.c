#include "read/sqlite/database.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "input/listing.h"

enum {
	CELL_LIMIT = 16 << 20,
	/* In the file's header. */
	PAGE_SIZE_AT = 16,
	CHANGES_AT = 24,
	PAGES_AT = 28,
	CHANGES_COUNTED_AT = 92,
	HEADER_SIZE = 100,
	/* The bytes that SQLite locks, whatever the size of the file. */
	LOCKS_AT = 1 << 30,
	LOCKS_SIZE = 512,
};

static int fail_sqlite(const struct database *database)
{
	struct error *error = database->trace->error;

	if (database->vfs.has_failed)
		return -1;
	if (database->library.sqlite3_errcode(database->handle) == SQLITE_NOMEM)
		return fail_memory(error);
	return fail(error, "the SQLite database cannot be read: %s",
		    database->library.sqlite3_errmsg(database->handle));
}

static uint64_t big_endian(const char *bytes, size_t size)
{
	uint64_t number = 0;

	for (size_t i = 0; i < size; i++)
		number = number << 8 | (unsigned char)bytes[i];
	return number;
}

/* SQLite would read what the last page lacks as zeros. */
static int check_size(const struct stream *stream, struct error *error)
{
	struct text head = stream_head(stream);
	unsigned long long size = stream_size(stream);

	if (head.size < HEADER_SIZE)
		return fail(error, "the database is cut short, within its header");

	uint64_t page = big_endian(head.data + PAGE_SIZE_AT, 2);

	page = page > 1 ? page : 65536;

	bool is_counted = !memcmp(head.data + CHANGES_AT, head.data + CHANGES_COUNTED_AT, 4);
	unsigned long long whole = page * (is_counted ? big_endian(head.data + PAGES_AT, 4)
						      : (size + page - 1) / page);

	return size < whole
		       ? fail(error, "the database is cut short: it has %llu of its %llu bytes",
			      size, whole)
		       : 0;
}

static int prepare(struct query *query, struct buffer *sql)
{
	struct database *database = query->database;
	const char *text = buffer_string(sql);
	int status = 0;

	if (sql->failed)
		status = fail_memory(database->trace->error);
	else if (database->library.sqlite3_prepare_v2(database->handle, text, -1, &query->statement,
						      NULL) != SQLITE_OK)
		status = fail_sqlite(database);
	buffer_release(sql);
	return status;
}

/* 1 for a row, 0 or -1. */
static int step(struct query *query)
{
	int result = query->database->library.sqlite3_step(query->statement);

	return result == SQLITE_ROW ? 1 : result == SQLITE_DONE ? 0 : fail_sqlite(query->database);
}

static int list_table(void *context, struct query *row)
{
	struct database *database = context;
	struct error *error = database->trace->error;
	uint32_t number;

	if (!text_is(query_text(row, 2), "table") && !text_is(query_text(row, 2), "view"))
		return 0;

	int is_new = names_intern(&database->names, query_text(row, 0), &number, error);

	if (is_new <= 0)
		return is_new;
	return array_push(&database->pages, query_number(row, 1)) ? 0 : fail_memory(error);
}

/* In a damaged tree one page can be reached twice, and its rows would count twice. */
static int visit_rows(struct query *query, row_visitor *visit, void *context)
{
	int status = 0;

	for (bool is_first = true; query->statement && (status = step(query)) > 0;
	     is_first = false) {
		int64_t rowid = query_number(query, -1);

		if (!is_first && rowid <= query->rowid)
			return fail(
				query->database->trace->error,
				"the database is corrupt: the rows of a table are out of order");
		query->rowid = rowid;
		query->offset++;
		status = visit(context, query);
		if (status)
			return status < 0 ? -1 : 0;
	}
	return status;
}

int database_open(struct database *database, struct trace *trace, const struct stream *stream)
{
	const struct libsqlite *library = &database->library;

	*database = (struct database){ .trace = trace };
	if (check_size(stream, trace->error) < 0 ||
	    libsqlite_load(&database->library, trace->error) < 0)
		return -1;
	stream_vfs_init(&database->vfs, stream, trace->error);
	library->sqlite3_vfs_register(&database->vfs.vfs, false);
	if (library->sqlite3_open_v2("trace", &database->handle,
				     SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX,
				     database->vfs.name) != SQLITE_OK)
		return fail_sqlite(database);
	library->sqlite3_limit(database->handle, SQLITE_LIMIT_LENGTH, CELL_LIMIT);
	library->sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_VIEW, false, NULL);
	library->sqlite3_db_config(database->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, false, NULL);
	library->sqlite3_drop_modules(database->handle, NULL);

	struct query tables = { .database = database };
	struct buffer sql = { 0 };

	buffer_add_string(&sql, "SELECT _rowid_, name, rootpage, type FROM sqlite_master");

	int status = prepare(&tables, &sql) < 0 ? -1 : visit_rows(&tables, list_table, database);

	query_close(&tables);
	return status;
}

void database_close(struct database *database)
{
	if (database->vfs.stream) {
		database->library.sqlite3_close(database->handle);
		database->library.sqlite3_vfs_unregister(&database->vfs.vfs);
	}
	names_release(&database->names);
	array_release(&database->pages);
}

/* A journal that is kept for the next transaction begins with zeros. */
static bool has_content(const char *path, const char *suffix)
{
	char name[PATH_MAX + 16];
	struct stat status;

	snprintf(name, sizeof(name), "%s%s", path, suffix);

	FILE *file = !stat(name, &status) && S_ISREG(status.st_mode) ? fopen(name, "rbe") : NULL;
	bool is_used = file && fgetc(file) > 0;

	if (file)
		fclose(file);
	return is_used;
}

int database_check_at_rest(const struct database *database)
{
	static const char *const suffixes[] = { "-wal", "-journal" };
	struct error *error = database->trace->error;
	char path[PATH_MAX];

	if (stream_is_locked(database->vfs.stream, LOCKS_AT, LOCKS_SIZE))
		return fail(error, "the database is locked: wait for its writer to finish");
	for (size_t i = 0; i < COUNT_OF(suffixes) && realpath(database->trace->path, path); i++)
		if (has_content(path, suffixes[i]))
			return fail(error, UNSETTLED_DATABASE);
	return 0;
}

static void add_quoted(struct buffer *sql, struct text name)
{
	buffer_add_byte(sql, '"');
	for (size_t i = 0; i < name.size; i++)
		for (int copies = name.data[i] == '"' ? 2 : 1; copies; copies--)
			buffer_add_byte(sql, name.data[i]);
	buffer_add_byte(sql, '"');
}

/* What a table stores. A generated column would be computed, at any cost. */
struct layout {
	struct names stored;
	size_t keys;
	uint32_t rowid; /* the column that is the rowid, plus 1; or 0 */
};

static int read_layout(struct layout *layout, struct database *database, const char *table)
{
	enum {
		NAME,
		TYPE,
		KEY = 4,
		HIDDEN
	};
	struct query info = { .database = database };
	struct buffer sql = { 0 };
	uint32_t number;

	buffer_add_string(&sql, "PRAGMA table_xinfo(");
	add_quoted(&sql, text_of(table));
	buffer_add_byte(&sql, ')');

	int status = prepare(&info, &sql);

	while (status >= 0 && (status = step(&info)) > 0) {
		struct text name = query_text(&info, NAME);
		struct text type = query_text(&info, TYPE);

		if (query_number(&info, HIDDEN) > 0 || text_ends_in_any_case(name, TEXT("_rowid_")))
			status =
				fail(database->trace->error,
				     "the table %s has a computed column, which no profiler writes",
				     table);
		else
			status = names_intern(&layout->stored, name, &number,
					      database->trace->error);
		if (status >= 0 && query_number(&info, KEY) > 0)
			layout->rowid = !layout->keys++ && type.size == strlen("integer") &&
							text_ends_in_any_case(type, TEXT("integer"))
						? number + 1
						: 0;
	}
	query_close(&info);
	return status;
}

static int spell_select(struct buffer *sql, const struct layout *layout, const char *table,
			const char *columns, struct error *error)
{
	struct text name;

	buffer_add_string(sql, "SELECT _rowid_");
	for (struct text rest = text_of(columns); text_split(&rest, ' ', &name);) {
		bool is_needed = text_ends(name, "!");

		name.size -= is_needed;
		buffer_add_byte(sql, ',');
		if (names_find(&layout->stored, name, &(uint32_t){ 0 }))
			add_quoted(sql, name);
		else if (is_needed)
			return fail(
				error,
				"the table %s has no column %.*s, so its schema is not one that is known",
				table, TEXT_ARGS(name));
		else
			buffer_add_string(sql, "NULL");
	}
	buffer_add_string(sql, " FROM ");
	add_quoted(sql, text_of(table));
	buffer_add_string(sql, " NOT INDEXED");
	return 0;
}

/* `key_is_rowid` is NULL for a query of all rows. */
static int open_query(struct query *query, const char *table, const char *columns,
		      bool *key_is_rowid)
{
	struct database *database = query->database;
	struct error *error = database->trace->error;
	struct layout layout = { 0 };
	struct buffer sql = { 0 };
	uint32_t number;

	if (!names_find(&database->names, text_of(table), &number))
		return 0;
	if (database->pages.items[number] <= 0)
		return fail(error,
			    "%s is a view or a virtual table, where a profiler writes a real one",
			    table);
	query->offset = (uint64_t)(number + 1) << 36;

	int status = read_layout(&layout, database, table) < 0
			     ? -1
			     : spell_select(&sql, &layout, table, columns, error);

	if (key_is_rowid) {
		buffer_add_string(&sql, " WHERE _rowid_ = ?");
		*key_is_rowid =
			names_find(&layout.stored, (struct text){ columns, strcspn(columns, "! ") },
				   &number) &&
			layout.rowid == number + 1;
	}
	if (!status)
		status = prepare(query, &sql);
	buffer_release(&sql);
	names_release(&layout.stored);
	return status;
}

int database_each_row(struct database *database, const char *table, const char *columns,
		      row_visitor *visit, void *context)
{
	struct query query = { .database = database };
	int status = open_query(&query, table, columns, NULL) < 0
			     ? -1
			     : visit_rows(&query, visit, context);

	query_close(&query);
	return status;
}

static int index_row(void *context, struct query *row)
{
	struct query *query = context;
	uint64_t *rowid = map_insert(&query->rowids, (uint64_t)query_number(row, 0));

	if (!rowid)
		return fail_memory(query->database->trace->error);
	*rowid = (uint64_t)row->rowid;
	return 0;
}

int query_open_keyed(struct query *query, struct database *database, const char *table,
		     const char *columns)
{
	bool key_is_rowid = true;

	*query = (struct query){ .database = database };
	if (open_query(query, table, columns, &key_is_rowid) < 0)
		return -1;
	query->is_indexed = !key_is_rowid;
	return key_is_rowid ? 0 : database_each_row(database, table, columns, index_row, query);
}

int query_find(struct query *query, int64_t key)
{
	const uint64_t *rowid = query->is_indexed ? map_find(&query->rowids, (uint64_t)key)
						  : &(uint64_t){ (uint64_t)key };

	if (!query->statement || !rowid || key == NO_NUMBER)
		return 0;
	query->database->library.sqlite3_reset(query->statement);
	query->database->library.sqlite3_bind_int64(query->statement, 1, (int64_t)*rowid);
	return step(query);
}

void query_close(struct query *query)
{
	if (query->statement)
		query->database->library.sqlite3_finalize(query->statement);
	map_release(&query->rowids);
	*query = (struct query){ 0 };
}

struct text query_text(const struct query *query, int column)
{
	const struct libsqlite *library = &query->database->library;
	const char *text = (const char *)library->sqlite3_column_text(query->statement, column + 1);

	return text ? (struct text){ text, (size_t)library->sqlite3_column_bytes(query->statement,
										 column + 1) }
		    : TEXT("");
}
