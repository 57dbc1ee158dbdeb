/* A table of texts by id. Only those in use are read, since the others may hold the job's
 * environment. */
#ifndef READ_SQLITE_STRINGS_H
#define READ_SQLITE_STRINGS_H

#include "read/sqlite/database.h"

struct string {
	struct text text;
	name_number number;
};

/* All zeros is closed. */
struct strings {
	struct query query;
	struct map known; /* by id: the address of a struct string */
	struct arena arena;
};

/* `columns` names the id and the text. Close them even if this fails. */
int strings_open(struct strings *strings, struct database *database, const char *table,
		 const char *columns);
void strings_close(struct strings *strings);

/* It lasts until they are closed. An id that the table lacks is damage, and NULL a failure. */
struct string *strings_find(struct strings *strings, int64_t id);

#endif
