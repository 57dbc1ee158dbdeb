/*
 * Rows from SQLite. Changed bytes would mostly test SQLite itself, so an input chooses one of the
 * databases in $MLTRACE_FUZZ_DATABASES and lists changes to its cells.
 */
#include <fcntl.h>
#include <glob.h>
#include <sqlite3.h>
#include <stdio.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/wire.h"
#include "fuzz.h"
#include "read/format.h"
#include "read/sqlite/schemas.h"
#include "trace/session.h"

enum {
	DATABASES_MAX = 8,
	CHANGES_MAX = 16,
	FILE_ONE_IN = 32
};

/* It has a statement for each column, which sets that in one row. */
struct template
{
	sqlite3 *database;
	ARRAY(sqlite3_stmt *) changes;
	struct stream *stream;
	struct database tables; /* as the library lists them, but with the connection above */
};

static struct template templates[DATABASES_MAX];
static size_t template_count;
static struct mltrace *session;

/*
 * SQLite allocates thousands of times for one input, which a sanitizer makes slow. So it watches
 * that memory for only a share of them.
 */
static bool is_watching;

struct block {
	int64_t size;
	int64_t is_watched;
};

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
 */
void *__libc_malloc(size_t size);
void __libc_free(void *block);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
 */

static void *allocate(int size)
{
	struct block *block = (is_watching ? malloc : __libc_malloc)(sizeof(*block) + (size_t)size);

	if (!block)
		abort();
	*block = (struct block){ size, is_watching };
	return block + 1;
}

static int size_of(void *memory)
{
	return (int)((struct block *)memory - 1)->size;
}

static void release(void *memory)
{
	struct block *block = (struct block *)memory - 1;

	(block->is_watched ? free : __libc_free)(block);
}

static void *resize(void *memory, int size)
{
	void *moved = memcpy(allocate(size), memory,
			     (size_t)(size < size_of(memory) ? size : size_of(memory)));

	release(memory);
	return moved;
}

static int round_up(int size)
{
	return (size + 7) / 8 * 8;
}

static int start_allocator(void *unused)
{
	(void)unused;
	return SQLITE_OK;
}

static void load(struct template *template, const char *path)
{
	sqlite3 *file;
	sqlite3_stmt *columns;
	sqlite3_stmt *change;

	if (sqlite3_open_v2(path, &file, SQLITE_OPEN_READONLY, NULL) ||
	    sqlite3_open(":memory:", &template->database))
		abort();

	sqlite3_backup *backup = sqlite3_backup_init(template->database, "main", file, "main");

	sqlite3_backup_step(backup, -1);
	if (sqlite3_backup_finish(backup) || sqlite3_close(file) ||
	    sqlite3_prepare_v2(
		    template->database,
		    "SELECT printf('UPDATE OR IGNORE \"%w\" SET \"%w\" = ?2 WHERE rowid = (SELECT rowid FROM \"%w\" LIMIT 1 OFFSET ?1)', t.name, c.name, t.name) FROM sqlite_master t, pragma_table_info(t.name) c",
		    -1, &columns, NULL))
		abort();
	while (sqlite3_step(columns) == SQLITE_ROW)
		if (sqlite3_prepare_v2(template->database,
				       (const char *)sqlite3_column_text(columns, 0), -1, &change,
				       NULL) ||
		    !array_push(&template->changes, change))
			abort();
	sqlite3_finalize(columns);

	struct trace trace = { .error = &session->error };

	template->stream = stream_open(open(path, O_RDONLY | O_CLOEXEC), trace.error);
	if (!template->stream || database_open(&template->tables, &trace, template->stream) < 0 ||
	    sqlite3_close(template->tables.handle))
		abort();
	template->tables.handle = template->database;
}

static void load_all(void)
{
	const char *folder = getenv("MLTRACE_FUZZ_DATABASES");
	char pattern[4096];
	glob_t found;

	sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, false);
	sqlite3_config(SQLITE_CONFIG_MALLOC,
		       &(sqlite3_mem_methods){ allocate, release, resize, size_of, round_up,
					       start_allocator });
	session = mltrace_new();
	snprintf(pattern, sizeof(pattern), "%s/*", folder ? folder : "build/fuzz/seeds/databases");
	if (glob(pattern, 0, NULL, &found))
		abort();
	for (; template_count < found.gl_pathc && template_count < DATABASES_MAX; template_count++)
		load(&templates[template_count], found.gl_pathv[template_count]);
	globfree(&found);
}

/* A change is a protobuf field: its number gives the column and the row, and its type the cell's.
 */
static void apply(const struct template *template, const struct wire_field *field)
{
	enum {
		ROWS = 8
	};
	sqlite3_stmt *change =
		template->changes.items[(field->tag >> 3) / ROWS % template->changes.count];

	sqlite3_bind_int(change, 1, (int)((field->tag >> 3) % ROWS));
	if ((field->tag & 7) == WIRE_BYTES)
		sqlite3_bind_text(change, 2, field->bytes.size ? field->bytes.data : NULL,
				  (int)field->bytes.size, SQLITE_STATIC);
	else if ((field->tag & 7) == WIRE_FIXED32)
		sqlite3_bind_double(change, 2, (double)field->value / 2);
	else
		sqlite3_bind_int64(change, 2, (int64_t)field->value);
	sqlite3_step(change);
	sqlite3_reset(change);
}

static struct template *template_at_hand;

static int scan_rows(struct trace *trace, struct stream *stream, const struct sink *sink)
{
	struct relay relay = { .trace = trace, .feed.sink = sink };
	struct database *tables = &template_at_hand->tables;
	const struct schema *schema = schema_of(tables);

	(void)stream;
	tables->trace = trace;
	trace->producer = schema->producer;

	int status = schema->read(tables, &relay) < 0 ? -1 : relay_finish(&relay);

	relay_release(&relay);
	return status;
}

/* To open a file costs more than to read these few rows, so most inputs skip that. */
static void read_in_place(struct template *template)
{
	struct format format = format_sqlite;
	struct trace trace;

	template_at_hand = template;
	format.scan = scan_rows;
	trace_init(&trace, session, "rows");
	trace.format = &format;
	trace.stream = template->stream;
	trace.file_name = "rows";
	fuzz_scan(&(uint64_t){ 0 }, &trace);
	trace_release(&trace);
}

static void read_as_file(const struct template *template)
{
	sqlite3_int64 size;
	unsigned char *file = sqlite3_serialize(template->database, "main", &size, 0);

	is_watching = true;
	fuzz_trace("sqlite", (struct text){ (const char *)file, (size_t)size });
	is_watching = false;
	sqlite3_free(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!template_count)
		load_all();
	if (!size || !template_count)
		return 0;

	struct template *template = &templates[data[0] % template_count];
	struct wire wire = wire_over((struct text){ (const char *)data + 1, size - 1 });
	struct wire_field field;

	sqlite3_exec(template->database, "BEGIN", NULL, NULL, NULL);
	for (int i = 0; i < CHANGES_MAX && wire_next(&wire, &field); i++)
		apply(template, &field);

	if (hash_text((struct text){ (const char *)data, size }, 0) % FILE_ONE_IN)
		read_in_place(template);
	else
		read_as_file(template);
	sqlite3_exec(template->database, "ROLLBACK", NULL, NULL, NULL);
	return 0;
}
