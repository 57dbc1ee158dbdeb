/* rocprofv3's database. Each process has tables of its own, whose names end alike. */
#include <jansson.h>
#include <stdio.h>

#include "read/rocprof/rocprof.h"
#include "read/sqlite/schemas.h"
#include "read/sqlite/strings.h"

#define FIRST_TABLE "rocpd_metadata"

enum {
	NAME_SIZE = 160
};

struct rocpd {
	struct database *database;
	struct rocprof rocprof;
	const char *suffix;
	char table[NAME_SIZE];
	struct strings strings;
	struct strings kernel_names;
	struct query registers;
	struct query events;
	struct query tracks;
	bool reads_links;
	bool reads_resources;
};

#define EVENT_COLUMNS "id! stack_id category_id extdata"

enum {
	EVENT_LINK = 1,
	EVENT_CATEGORY,
	EVENT_DETAILS
};

/* It lasts until the next call. */
static const char *table(struct rocpd *rocpd, const char *name)
{
	snprintf(rocpd->table, sizeof(rocpd->table), "rocpd_%s%s", name, rocpd->suffix);
	return rocpd->table;
}

static int read_agent(void *context, struct query *row)
{
	enum {
		ID,
		TYPE,
		DEVICE,
		PRODUCT
	};
	struct agent agent = { .id = query_number(row, ID),
			       .is_gpu = text_is(query_text(row, TYPE), "GPU"),
			       .device = query_number(row, DEVICE),
			       .product = query_text(row, PRODUCT) };

	return rocprof_add_agent(&((struct rocpd *)context)->rocprof, &agent);
}

#define TASK_COLUMNS "start! end! event_id stream_id queue_id "

enum {
	START,
	END,
	EVENT,
	STREAM,
	QUEUE,
	NAME,
	AGENT,
	FIRST_OWN
};

static int read_task(struct rocpd *rocpd, struct query *row, struct strings *names,
		     struct item *item, struct device_task *task)
{
	struct string *name = strings_find(names, query_number(row, NAME));
	int is_linked =
		rocpd->reads_links ? query_find(&rocpd->events, query_number(row, EVENT)) : 0;

	if (!name || is_linked < 0)
		return -1;
	item_begin(item, NULL, row->offset);
	item->name = name->text;
	item->name_number = &name->number;
	item->start_ns = query_number(row, START);
	item->end_ns = query_number(row, END);
	*task = (struct device_task){ query_number(row, AGENT), query_number(row, STREAM),
				      query_number(row, QUEUE),
				      is_linked ? query_number(&rocpd->events, EVENT_LINK)
						: NO_NUMBER };
	return 0;
}

#define DISPATCH_COLUMNS                                                                           \
	TASK_COLUMNS                                                                               \
	"kernel_id! agent_id grid_size_x grid_size_y grid_size_z workgroup_size_x workgroup_size_y workgroup_size_z group_segment_size"

static int read_dispatch(void *context, struct query *row)
{
	enum {
		GRID = FIRST_OWN,
		BLOCK = GRID + 3,
		SHARED_MEMORY = BLOCK + 3
	};
	struct rocpd *rocpd = context;
	int has_symbol =
		rocpd->reads_resources ? query_find(&rocpd->registers, query_number(row, NAME)) : 0;
	struct dispatch dispatch = { .shared_memory = query_number(row, SHARED_MEMORY),
				     .registers = has_symbol > 0
							  ? query_number(&rocpd->registers, 1)
							  : NO_NUMBER };
	struct item item;

	if (has_symbol < 0 ||
	    read_task(rocpd, row, &rocpd->kernel_names, &item, &dispatch.task) < 0)
		return -1;
	for (int i = 0; i < 3; i++) {
		dispatch.grid[i] = query_number(row, GRID + i);
		dispatch.block[i] = query_number(row, BLOCK + i);
	}
	return rocprof_add_dispatch(&rocpd->rocprof, &item, &dispatch);
}

#define COPY_COLUMNS TASK_COLUMNS "name_id! dst_agent_id src_agent_id size"

static int read_copy(void *context, struct query *row)
{
	enum {
		SOURCE = FIRST_OWN,
		BYTES
	};
	struct rocpd *rocpd = context;
	struct device_task task;
	struct item item;

	if (read_task(rocpd, row, &rocpd->strings, &item, &task) < 0)
		return -1;
	return rocprof_add_copy(&rocpd->rocprof, &item, &task, query_number(row, SOURCE),
				query_number(row, BYTES));
}

/* A marker is named after the call that made it, and has its text in its event. */
static int add_call(struct rocpd *rocpd, struct item *item, struct host_call *call, int64_t event)
{
	int has_event = query_find(&rocpd->events, event);

	if (!has_event)
		trace_note(rocpd->database->trace, &cause_bad_record, item->offset, item->name);
	if (has_event <= 0)
		return has_event;

	const struct string *domain =
		strings_find(&rocpd->strings, query_number(&rocpd->events, EVENT_CATEGORY));

	if (!domain)
		return -1;

	struct text json = query_text(&rocpd->events, EVENT_DETAILS);
	json_t *details = rocprof_is_marker(domain->text)
				  ? json_loadb(json.data, json.size, JSON_ALLOW_NUL, NULL)
				  : NULL;
	const json_t *message = json_object_get(details, "message");

	if (json_is_string(message))
		item->name =
			(struct text){ json_string_value(message), json_string_length(message) };
	call->domain = domain->text;
	call->correlation = query_number(&rocpd->events, EVENT_LINK);

	int status = rocprof_add_call(&rocpd->rocprof, item, call);

	json_decref(details);
	return status;
}

static int read_region(void *context, struct query *row)
{
	enum {
		PID = EVENT + 1,
		TID,
		REGION_NAME
	};
	struct rocpd *rocpd = context;
	const struct string *name = strings_find(&rocpd->strings, query_number(row, REGION_NAME));
	struct host_call call = { .pid = query_number(row, PID), .tid = query_number(row, TID) };
	struct item item;

	if (!name)
		return -1;
	item_begin(&item, NULL, row->offset);
	item.name = name->text;
	item.start_ns = query_number(row, START);
	item.end_ns = query_number(row, END);
	return add_call(rocpd, &item, &call, query_number(row, EVENT));
}

/* Counters are samples too. */
static int read_sample(void *context, struct query *row)
{
	enum {
		TIME,
		SAMPLE_EVENT,
		TRACK
	};
	struct rocpd *rocpd = context;
	int is_known = query_find(&rocpd->tracks, query_number(row, TRACK));
	struct item item;

	if (is_known > 0)
		is_known = query_find(&rocpd->events, query_number(row, SAMPLE_EVENT));
	if (is_known <= 0 || query_number(&rocpd->events, EVENT_CATEGORY) == NO_NUMBER)
		return is_known < 0 ? -1 : 0;

	const struct string *domain =
		strings_find(&rocpd->strings, query_number(&rocpd->events, EVENT_CATEGORY));
	struct host_call call = { .pid = query_number(&rocpd->tracks, 1),
				  .tid = query_number(&rocpd->tracks, 2) };

	if (!domain || !rocprof_is_marker(domain->text))
		return domain ? 0 : -1;
	item_begin(&item, NULL, row->offset);
	item.name = TEXT("mark");
	item.start_ns = item.end_ns = query_number(row, TIME);
	return add_call(rocpd, &item, &call, query_number(row, SAMPLE_EVENT));
}

static bool open_lookups(struct rocpd *rocpd)
{
	struct database *database = rocpd->database;

	return !strings_open(&rocpd->strings, database, table(rocpd, "string"), "id! string!") &&
	       !strings_open(&rocpd->kernel_names, database, table(rocpd, "info_kernel_symbol"),
			     "id! display_name!") &&
	       !query_open_keyed(&rocpd->registers, database, table(rocpd, "info_kernel_symbol"),
				 "id! arch_vgpr_count") &&
	       !query_open_keyed(&rocpd->events, database, table(rocpd, "event"), EVENT_COLUMNS) &&
	       !query_open_keyed(&rocpd->tracks, database, table(rocpd, "track"), "id! pid tid");
}

static int read_process(struct rocpd *rocpd)
{
	static const struct {
		const char *name;
		const char *columns;
		row_visitor *visit;
		unsigned kinds; /* 0 if it is always read */
	} tables[] = {
		{ "info_agent", "id! type type_index product_name", read_agent, 0 },
		{ "kernel_dispatch", DISPATCH_COLUMNS, read_dispatch, 0 },
		{ "memory_copy", COPY_COLUMNS, read_copy, 0 },
		{ "region", "start! end! event_id! pid tid name_id!", read_region,
		  ROCPROF_HOST_KINDS },
		{ "sample", "timestamp event_id track_id", read_sample, KIND_BIT(KIND_INSTANT) },
	};
	struct database *database = rocpd->database;
	int status = schema_check_version(database, table(rocpd, "metadata"), "tag value",
					  "schema_version", 3, 3) >= 0 &&
				     open_lookups(rocpd)
			     ? 0
			     : -1;

	for (size_t i = 0; i < COUNT_OF(tables) && !status; i++)
		if (!tables[i].kinds || relay_wants(rocpd->rocprof.relay, tables[i].kinds))
			status = database_each_row(database, table(rocpd, tables[i].name),
						   tables[i].columns, tables[i].visit, rocpd);
	strings_close(&rocpd->strings);
	strings_close(&rocpd->kernel_names);
	query_close(&rocpd->registers);
	query_close(&rocpd->events);
	query_close(&rocpd->tracks);
	return status;
}

/* NULL unless this table is the first of a process. The plain names are views of them all. */
static const char *suffix_of(const struct database *database, uint32_t table)
{
	struct text name = names_text(&database->names, table);
	bool is_first = text_starts(name, FIRST_TABLE) && name.size < NAME_SIZE / 2 &&
			database->pages.items[table] > 0;

	return is_first ? name.data + strlen(FIRST_TABLE) : NULL;
}

static int read_rocpd(struct database *database, struct relay *relay)
{
	const struct sink *sink = relay->feed.sink;
	struct rocpd rocpd = { .database = database,
			       .rocprof.relay = relay,
			       .reads_links = sink_may_read(sink, FACT(CORRELATION)),
			       .reads_resources = sink_may_read(sink, FACTS_RESOURCES) };
	int status = 0;

	for (uint32_t i = 0; i < names_count(&database->names) && !status; i++) {
		rocpd.suffix = suffix_of(database, i);
		if (!rocpd.suffix)
			continue;
		status = read_process(&rocpd);
		rocpd.rocprof.run++;
	}
	rocprof_release(&rocpd.rocprof);
	return status;
}

/* rocprof v1 and rocprof-compute have databases too, but none with these two tables. */
static bool is_rocpd(const struct database *database)
{
	char dispatches[NAME_SIZE];

	for (uint32_t i = 0; i < names_count(&database->names); i++) {
		if (!suffix_of(database, i))
			continue;
		snprintf(dispatches, sizeof(dispatches), "rocpd_kernel_dispatch%s",
			 suffix_of(database, i));
		if (database_has(database, dispatches))
			return true;
	}
	return false;
}

const struct schema schema_rocpd = { "rocprofv3", is_rocpd, read_rocpd };
