#include "read/sqlite/schemas.h"

#include "read/facts/decoding.h"
#include "read/format.h"

struct version_check {
	const char *key;
	uint64_t oldest;
	uint64_t newest;
	uint64_t major;
};

static int check_setting(void *context, struct query *row)
{
	struct version_check *check = context;
	struct trace *trace = row->database->trace;

	if (!text_is(query_text(row, 0), check->key))
		return 0;

	struct text version = query_text(row, 1);

	if (text_leading_u64(version, &check->major) && check->major >= check->oldest &&
	    check->major <= check->newest)
		return 0;
	return fail(trace->error,
		    "version %.*s of %s's schema is not one that is known; the newest is %d",
		    TEXT_ARGS(version), trace->producer, (int)check->newest);
}

int schema_check_version(struct database *database, const char *table, const char *columns,
			 const char *key, int oldest, int newest)
{
	struct version_check check = { key, (uint64_t)oldest, (uint64_t)newest, 0 };

	return database_each_row(database, table, columns, check_setting, &check) < 0
		       ? -1
		       : (int)check.major;
}

const struct schema *schema_of(const struct database *database)
{
	static const struct schema *const schemas[] = { &schema_nsight, &schema_rpd,
							&schema_rocpd };

	for (size_t i = 0; i < COUNT_OF(schemas); i++)
		if (schemas[i]->is_used_by(database))
			return schemas[i];
	return NULL;
}

static int read_tables(struct database *database, struct relay *relay)
{
	const struct schema *schema = schema_of(database);
	struct trace *trace = relay->trace;

	trace->not_a_trace = !schema;
	if (!schema)
		return fail(trace->error, "not a trace");
	trace->producer = schema->producer;
	if (database_check_at_rest(database) < 0 || schema->read(database, relay) < 0)
		return -1;
	return relay_finish(relay);
}

int schemas_scan(struct trace *trace, const struct stream *stream, const struct sink *sink)
{
	struct relay relay = { .trace = trace, .feed.sink = sink };
	struct database database;
	int status =
		database_open(&database, trace, stream) < 0 ? -1 : read_tables(&database, &relay);

	database_close(&database);
	relay_release(&relay);
	return status;
}

static int sqlite_scan(struct trace *trace, struct stream *stream, const struct sink *sink)
{
	return trace_check_ending(trace, stream_size(stream)) < 0
		       ? -1
		       : schemas_scan(trace, stream, sink);
}

/* Only its tables tell whether a profiler wrote it. */
static int sqlite_bid(struct text head)
{
	return text_starts(head, SQLITE_MAGIC) ? SURE_BID - 1 : 0;
}

const struct format format_sqlite = {
	.name = "sqlite",
	.traits = FORMAT_SEEKS | FORMAT_HAS_ROWS,
	.bid = sqlite_bid,
	.scan = sqlite_scan,
	.read_facts = facts_from_args,
	.each_arg = item_each_arg,
};
