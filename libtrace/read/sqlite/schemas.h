/* The profilers that write SQLite. Each reads its tables into the relay. */
#ifndef READ_SQLITE_SCHEMAS_H
#define READ_SQLITE_SCHEMAS_H

#include "read/relay/relay.h"
#include "read/sqlite/database.h"

struct schema {
	const char *producer;
	bool (*is_used_by)(const struct database *database);
	int (*read)(struct database *database, struct relay *relay);
};

extern const struct schema schema_nsight;
extern const struct schema schema_rocpd;
extern const struct schema schema_rpd;

/* NULL if it is no profiler's. */
const struct schema *schema_of(const struct database *database);

/*
 * Fails unless the version that a table of settings gives under `key` has a major number from
 * `oldest` to `newest`. It gives that number, 0 if the table does not say, or -1.
 */
int schema_check_version(struct database *database, const char *table, const char *columns,
			 const char *key, int oldest, int newest);

/* One pass over a database that need not be the trace's own stream. */
int schemas_scan(struct trace *trace, const struct stream *stream, const struct sink *sink);

#endif
