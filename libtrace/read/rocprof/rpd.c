/* The database of AMD's rocmProfileData. A process has ids of its own, above their 32nd bit. */
#include "read/relay/ranges.h"
#include "read/sqlite/schemas.h"
#include "read/sqlite/strings.h"

struct rpd {
	struct relay *relay;
	struct strings strings;
	struct strings own_texts; /* of ranges, from version 3 on */
	struct strings *range_texts;
	/* These stay closed unless they are needed. */
	struct query links;
	struct query calls;
	struct query launches;
	struct query copies;
};

static int64_t owner_of(int64_t id)
{
	return (int64_t)((uint64_t)id >> 32);
}

static int add_launch_args(struct rpd *rpd, struct item *item, int64_t call)
{
	enum {
		GRID = 1,
		BLOCK = GRID + 3,
		SHARED_MEMORY = BLOCK + 3
	};
	int is_known = query_find(&rpd->launches, call);
	int64_t sizes[6];

	if (is_known > 0)
		is_known = query_find(&rpd->calls, call);
	if (is_known <= 0)
		return is_known;

	const struct string *name = strings_find(&rpd->strings, query_number(&rpd->calls, 1));

	if (!name)
		return -1;
	for (int i = 0; i < 6; i++)
		sizes[i] = query_number(&rpd->launches, GRID + i);
	item_add_grid(item, sizes, sizes + 3,
		      text_is(name->text, "hipExtModuleLaunchKernel") ||
			      text_is(name->text, "hipHccModuleLaunchKernel"));
	item_add_number(item, "shared memory", query_number(&rpd->launches, SHARED_MEMORY));
	return 0;
}

static int add_call_args(struct rpd *rpd, struct item *item, int64_t op)
{
	int is_known = query_find(&rpd->links, op);

	if (is_known <= 0)
		return is_known;

	int64_t call = query_number(&rpd->links, 1);

	item_add_number(item, "correlation", call);
	if (item->category->kind == KIND_KERNEL)
		return add_launch_args(rpd, item, call);
	is_known = query_find(&rpd->copies, call);
	if (is_known > 0)
		item_add_number(item, "bytes", query_number(&rpd->copies, 1));
	return is_known;
}

static unsigned category_of_type(struct text type)
{
	if (text_starts(type, "Copy"))
		return DEVICE_MEMCPY;
	if (text_is(type, "KernelExecution"))
		return DEVICE_KERNEL;
	return text_is(type, "FillBuffer") ? DEVICE_MEMSET : KIND_OTHER;
}

static int read_op(void *context, struct query *row)
{
	enum {
		ID,
		START,
		END,
		DEVICE,
		QUEUE,
		DESCRIPTION,
		TYPE
	};
	struct rpd *rpd = context;
	struct string *name = strings_find(&rpd->strings, query_number(row, DESCRIPTION));
	bool is_kernel = name && name->text.size;
	struct item item;

	if (name && !is_kernel)
		name = strings_find(&rpd->strings, query_number(row, TYPE));
	if (!name)
		return -1;
	item_begin(&item,
		   &inferred_categories[is_kernel ? DEVICE_KERNEL : category_of_type(name->text)],
		   row->offset);
	item.name = name->text;
	item.name_number = &name->number;
	item.track = relay_stream(rpd->relay, owner_of(query_number(row, ID)),
				  query_number(row, DEVICE), query_number(row, QUEUE));
	item.start_ns = query_number(row, START);
	item.end_ns = query_number(row, END);
	return add_call_args(rpd, &item, query_number(row, ID)) < 0 ? -1
								    : relay_item(rpd->relay, &item);
}

static int read_call(void *context, struct query *row)
{
	enum {
		ID,
		START,
		END,
		PID,
		TID,
		NAME,
		RANGE_TEXT
	};
	struct rpd *rpd = context;
	const struct string *name = strings_find(&rpd->strings, query_number(row, NAME));
	bool is_range = name && text_is(name->text, "UserMarker");
	struct item item;

	if (is_range)
		name = strings_find(rpd->range_texts, query_number(row, RANGE_TEXT));
	if (!name)
		return -1;

	bool is_launch =
		!is_range && (text_starts(name->text, "hip") || text_starts(name->text, "cu"));

	item_begin(&item, &inferred_categories[is_launch ? KIND_LAUNCH : KIND_OTHER], row->offset);
	item.name = name->text;
	item.track = relay_thread(rpd->relay, owner_of(query_number(row, ID)),
				  query_number(row, PID), query_number(row, TID));
	item.start_ns = query_number(row, START);
	item.end_ns = query_number(row, END);
	if (is_range)
		range_read(&item, name->text);
	if (is_launch)
		item_add_number(&item, "correlation", query_number(row, ID));
	return relay_item(rpd->relay, &item);
}

static bool open_links(struct rpd *rpd, struct database *database)
{
	return !query_open_keyed(&rpd->links, database, "rocpd_api_ops", "op_id! api_id!") &&
	       !query_open_keyed(&rpd->calls, database, "rocpd_api", "id! apiName_id!") &&
	       !query_open_keyed(
		       &rpd->launches, database, "rocpd_kernelapi",
		       "api_ptr_id! gridX gridY gridZ workgroupX workgroupY workgroupZ groupSegmentSize") &&
	       !query_open_keyed(&rpd->copies, database, "rocpd_copyapi", "api_ptr_id! size");
}

static int read_tables(struct rpd *rpd, struct database *database)
{
	uint64_t facts_of_calls = FACT(CORRELATION) | FACT(GRID) | FACT(BLOCK) | FACTS_RESOURCES;
	int version = schema_check_version(database, "rocpd_metadata", "tag value",
					   "schema_version", 1, 3);

	rpd->range_texts = version >= 3 ? &rpd->own_texts : &rpd->strings;
	if (version < 0 ||
	    strings_open(&rpd->strings, database, "rocpd_string", "id! string!") < 0 ||
	    strings_open(&rpd->own_texts, database, "rocpd_ustring", "id! string!") < 0 ||
	    (sink_may_read(rpd->relay->feed.sink, facts_of_calls) && !open_links(rpd, database)) ||
	    database_each_row(database, "rocpd_op",
			      "id! start! end! gpuId queueId description_id! opType_id!", read_op,
			      rpd) < 0)
		return -1;
	if (!relay_wants(rpd->relay, KINDS_HOST | KIND_BIT(KIND_OTHER)))
		return 0;
	return database_each_row(database, "rocpd_api",
				 "id! start! end! pid tid apiName_id! args_id", read_call, rpd);
}

static int read_rpd(struct database *database, struct relay *relay)
{
	struct rpd rpd = { .relay = relay };
	int status = read_tables(&rpd, database);

	strings_close(&rpd.strings);
	strings_close(&rpd.own_texts);
	query_close(&rpd.links);
	query_close(&rpd.calls);
	query_close(&rpd.launches);
	query_close(&rpd.copies);
	return status;
}

static bool is_rpd(const struct database *database)
{
	return database_has(database, "rocpd_op") && database_has(database, "rocpd_api");
}

const struct schema schema_rpd = { "rpd", is_rpd, read_rpd };
