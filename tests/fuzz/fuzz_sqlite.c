/*
 * Rows from SQLite. Changed bytes would mostly test SQLite itself, so an input chooses one of the
 * databases in $MLTRACE_FUZZ_DATABASES and lists changes to its cells.
 */
#include <glob.h>
#include <sqlite3.h>
#include <stdio.h>

#include "base/array.h"
#include "base/wire.h"
#include "fuzz.h"

enum {
	DATABASES_MAX = 8,
	CHANGES_MAX = 16
};

/* It has a statement for each column, which sets that in one row. */
struct template
{
	sqlite3 *database;
	ARRAY(sqlite3_stmt *) changes;
};

static struct template templates[DATABASES_MAX];
static size_t template_count;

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
}

static void load_all(void)
{
	const char *folder = getenv("MLTRACE_FUZZ_DATABASES");
	char pattern[4096];
	glob_t found;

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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!template_count)
		load_all();
	if (!size || !template_count)
		return 0;

	const struct template *template = &templates[data[0] % template_count];
	struct wire wire = wire_over((struct text){ (const char *)data + 1, size - 1 });
	struct wire_field field;
	sqlite3_int64 file_size;

	sqlite3_exec(template->database, "BEGIN", NULL, NULL, NULL);
	for (int i = 0; i < CHANGES_MAX && wire_next(&wire, &field); i++)
		apply(template, &field);

	unsigned char *file = sqlite3_serialize(template->database, "main", &file_size, 0);

	fuzz_trace("sqlite", (struct text){ (const char *)file, (size_t)file_size });
	sqlite3_free(file);
	sqlite3_exec(template->database, "ROLLBACK", NULL, NULL, NULL);
	return 0;
}
