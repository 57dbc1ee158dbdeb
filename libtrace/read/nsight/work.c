/* Nsight's tables of device work. They are always gone through, since they tell the ranks. */
#include <stdio.h>

#include "read/nsight/nsight.h"

#define WORK_COLUMNS "start! end! deviceId streamId correlationId globalPid "

enum {
	START,
	END,
	DEVICE,
	STREAM,
	CORRELATION,
	PROCESS,
	FIRST_OWN
};

enum sync_type {
	SYNC_EVENT = 1,
	SYNC_STREAM_WAITS,
	SYNC_STREAM,
	SYNC_CONTEXT,
};

struct table {
	struct nsight *nsight;
	const struct category *category;
	int (*describe)(const struct table *table, const struct query *row, struct item *item);
	bool has_details;
	char *name; /* room for one */
};

enum {
	NAME_SIZE = 64
};

static int describe_kernel(const struct table *table, const struct query *row, struct item *item)
{
	enum {
		NAME = FIRST_OWN,
		GRID,
		BLOCK = GRID + 3,
		REGISTERS = BLOCK + 3,
		STATIC_MEMORY,
		DYNAMIC_MEMORY,
		GRAPH_NODE
	};
	struct string *name = strings_find(&table->nsight->strings, query_number(row, NAME));
	int64_t sizes[6];
	int64_t shared;

	if (!name)
		return -1;
	item->name = name->text;
	item->name_number = &name->number;
	if (table->nsight->xla.of_launch.count)
		nsight_add_xla_args(table->nsight, item, nsight_owner(query_number(row, PROCESS)),
				    query_number(row, CORRELATION));
	if (!table->has_details)
		return 0;
	for (int i = 0; i < 6; i++)
		sizes[i] = query_number(row, GRID + i);
	item_add_grid(item, sizes, sizes + 3, false);
	item_add_number(item, "registers per thread", query_number(row, REGISTERS));
	if (!__builtin_add_overflow(query_number(row, STATIC_MEMORY),
				    query_number(row, DYNAMIC_MEMORY), &shared) &&
	    shared >= 0)
		item_add_number(item, "shared memory", shared);
	item_add_number(item, "graph node id", query_number(row, GRAPH_NODE));
	return 0;
}

static const char *memory_word(int64_t kind)
{
	static const char *const words[] = { "Pageable", "Pinned",        "Device",        "Array",
					     "Managed",  "Device Static", "Managed Static" };

	return kind >= 0 && kind < (int64_t)COUNT_OF(words) ? words[kind] : "Unknown";
}

/* They have no names, and get Kineto's. */
static int describe_copy(const struct table *table, const struct query *row, struct item *item)
{
	enum {
		BYTES = FIRST_OWN,
		WAY,
		FROM,
		TO
	};
	static const char *const ways[] = { "Unknown", "HtoD", "DtoH", "HtoA", "AtoH",
					    "AtoA",    "AtoD", "DtoA", "DtoD", "HtoH",
					    "PtoP",    "HtoD", "DtoH", "DtoD" };
	int64_t way = query_number(row, WAY);

	snprintf(table->name, NAME_SIZE, "Memcpy %s (%s -> %s)",
		 ways[way >= 0 && way < (int64_t)COUNT_OF(ways) ? way : 0],
		 memory_word(query_number(row, FROM)), memory_word(query_number(row, TO)));
	item->name = text_of(table->name);
	item_add_number(item, "bytes", query_number(row, BYTES));
	return 0;
}

static int describe_fill(const struct table *table, const struct query *row, struct item *item)
{
	enum {
		BYTES = FIRST_OWN,
		MEMORY
	};

	snprintf(table->name, NAME_SIZE, "Memset (%s)", memory_word(query_number(row, MEMORY)));
	item->name = text_of(table->name);
	item_add_number(item, "bytes", query_number(row, BYTES));
	return 0;
}

static int describe_graph(const struct table *table, const struct query *row, struct item *item)
{
	int64_t id = query_number(row, FIRST_OWN);

	snprintf(table->name, NAME_SIZE, "CUDA graph %lld", (long long)(id < 0 ? 0 : id));
	item->name = text_of(table->name);
	return 0;
}

/* Those that wait for an event do not say for which work, so the critical path infers that. */
static int describe_sync(const struct table *table, const struct query *row, struct item *item)
{
	static const char *const names[] = { "Unknown Sync", "Event Sync", "Stream Wait Event",
					     "Stream Sync", "Context Sync" };
	int64_t type = query_number(row, FIRST_OWN);

	(void)table;
	item->name = text_of(names[type >= SYNC_EVENT && type <= SYNC_CONTEXT ? type : 0]);
	if (type == SYNC_STREAM || type == SYNC_CONTEXT)
		item->category = dialect_category(TEXT("cuda_sync"));
	return 0;
}

static int read_row(void *context, struct query *row)
{
	const struct table *table = context;
	struct nsight *nsight = table->nsight;
	int64_t owner = nsight_owner(query_number(row, PROCESS));
	int64_t stream = query_number(row, STREAM);
	bool is_new_owner = !map_find(&nsight->workers, (uint64_t)owner);
	struct item item;

	if (is_new_owner && table->describe == describe_sync)
		return 0;
	if (is_new_owner && !map_insert(&nsight->workers, (uint64_t)owner))
		return fail_memory(nsight->relay->trace->error);
	stream = stream >= 0 && stream < UINT32_MAX ? stream : NO_STREAM;
	item_begin(&item, table->category, row->offset);
	item.track = relay_stream(nsight->relay, owner, query_number(row, DEVICE), stream);
	if (!item.track)
		return -1;
	trace_see_kinds(nsight->relay->trace, KIND_BIT(table->category->kind));
	if (!relay_wants(nsight->relay, category_kinds(table->category)))
		return 0;
	item.start_ns = query_number(row, START);
	item.end_ns = query_number(row, END);
	item_add_number(&item, "correlation", query_number(row, CORRELATION));
	if (stream != NO_STREAM && table->describe == describe_sync)
		item_add_number(&item, "stream", stream);
	return table->describe(table, row, &item) < 0 ? -1 : relay_item(nsight->relay, &item);
}

int nsight_read_work(struct nsight *nsight)
{
	bool has_details =
		sink_may_read(nsight->relay->feed.sink, FACT(GRID) | FACT(BLOCK) | FACTS_RESOURCES);
	const struct {
		const char *name;
		const char *columns;
		unsigned category;
		int (*describe)(const struct table *table, const struct query *row,
				struct item *item);
	} tables[] = {
		{ CUPTI "KERNEL",
		  has_details ? WORK_COLUMNS
			  "demangledName! gridX gridY gridZ blockX blockY blockZ registersPerThread staticSharedMemory dynamicSharedMemory graphNodeId"
			      : WORK_COLUMNS "demangledName!",
		  DEVICE_KERNEL, describe_kernel },
		{ CUPTI "MEMCPY", WORK_COLUMNS "bytes copyKind srcKind dstKind", DEVICE_MEMCPY,
		  describe_copy },
		{ CUPTI "MEMSET", WORK_COLUMNS "bytes memKind", DEVICE_MEMSET, describe_fill },
		{ CUPTI "GRAPH_TRACE", WORK_COLUMNS "graphId", DEVICE_GRAPH, describe_graph },
		{ CUPTI "SYNCHRONIZATION", WORK_COLUMNS "syncType", KIND_OTHER, describe_sync },
	};
	char name[NAME_SIZE];
	int status = 0;

	for (size_t i = 0; i < COUNT_OF(tables) && !status; i++) {
		struct table table = { nsight, &inferred_categories[tables[i].category],
				       tables[i].describe, has_details, name };

		if (table.describe != describe_sync ||
		    relay_wants(nsight->relay, KIND_BIT(KIND_OTHER)))
			status = database_each_row(nsight->database, tables[i].name,
						   tables[i].columns, read_row, &table);
	}
	return status;
}
