/* Nsight's CUDA calls and NVTX ranges. */
#include <ctype.h>

#include "read/nsight/nsight.h"
#include "read/relay/ranges.h"

static const struct cause cause_open_range = {
	SEVERITY_NOTICE, "an NVTX range never ended; it is counted, with no duration"
};

/* "cudaLaunchKernel" of "cudaLaunchKernel_v7000" */
static struct text without_version(struct text name)
{
	struct text bare = name;

	while (bare.size && isdigit((unsigned char)bare.data[bare.size - 1]))
		bare.size--;
	return bare.size < name.size && text_ends(bare, "_v")
		       ? (struct text){ bare.data, bare.size - 2 }
		       : name;
}

static int read_call(void *context, struct query *row)
{
	enum {
		START,
		END,
		THREAD,
		CORRELATION,
		NAME
	};
	struct nsight *nsight = context;
	int64_t thread = query_number(row, THREAD);
	const struct string *name = strings_find(&nsight->strings, query_number(row, NAME));
	struct item item;

	if (!name)
		return -1;
	item_begin(&item, &inferred_categories[KIND_LAUNCH], row->offset);
	item.name = without_version(name->text);
	item.track = nsight_thread(nsight, thread);
	item.start_ns = query_number(row, START);
	item.end_ns = query_number(row, END);
	/* A process with no work has no rank of its own, and its ids would pass for another's. */
	if (!nsight->workers.count || map_find(&nsight->workers, (uint64_t)nsight_owner(thread)))
		item_add_number(&item, "correlation", query_number(row, CORRELATION));
	return relay_item(nsight->relay, &item);
}

#define RANGE_COLUMNS                                                                              \
	"start! end eventType! globalTid text textId int64Value uint64Value int32Value uint32Value"

enum {
	RANGE_START,
	RANGE_END,
	RANGE_TYPE,
	RANGE_THREAD,
	RANGE_TEXT,
	RANGE_PAYLOADS = RANGE_TEXT + 2,
	RANGE_CELLS = RANGE_PAYLOADS + 4
};

/* Such a range has no end, or lies with no length far beyond the session. */
static bool is_open(const struct nsight *nsight, const struct item *range)
{
	return range->end_ns == NO_NUMBER ||
	       (range->start_ns == range->end_ns && nsight->session_ns != NO_NUMBER &&
		range->start_ns > nsight->session_ns);
}

static int read_range(void *context, struct query *row)
{
	struct nsight *nsight = context;
	struct trace *trace = nsight->relay->trace;
	int64_t type = query_number(row, RANGE_TYPE);
	struct item item;
	struct text text;

	if (type != NVTX_MARK && type != NVTX_PUSH_POP && type != NVTX_START_END &&
	    type != NVTX_THREAD_NAME)
		return 0;
	item_begin(&item, NULL, row->offset);
	item.track = nsight_thread(nsight, query_number(row, RANGE_THREAD));
	if (!item.track || nsight_range_text(nsight, row, RANGE_TEXT, &text) < 0)
		return -1;
	if (type == NVTX_THREAD_NAME)
		return trace_keep(trace, text, &item.track->name);
	range_read(&item, text);
	item.start_ns = query_number(row, RANGE_START);
	item.end_ns = type == NVTX_MARK ? item.start_ns : query_number(row, RANGE_END);
	if (type == NVTX_MARK) {
		item.category = NULL;
	} else if (is_open(nsight, &item)) {
		item.flags |= EVENT_UNTIMED;
		trace_note(trace, &cause_open_range, NO_OFFSET, item.name);
	}
	for (int cell = RANGE_PAYLOADS; cell < RANGE_CELLS; cell++)
		item_add_number(&item, "payload", query_number(row, cell));
	return relay_item(nsight->relay, &item);
}

int nsight_read_host(struct nsight *nsight)
{
	unsigned range_kinds = (KINDS_HOST & ~KIND_BIT(KIND_LAUNCH)) | KIND_BIT(KIND_INSTANT);

	if (relay_wants(nsight->relay, range_kinds) &&
	    database_each_row(nsight->database, "NVTX_EVENTS", RANGE_COLUMNS, read_range, nsight) <
		    0)
		return -1;
	if (!relay_wants(nsight->relay, KIND_BIT(KIND_LAUNCH)))
		return 0;
	return database_each_row(nsight->database, CUPTI "RUNTIME",
				 "start! end! globalTid correlationId nameId!", read_call, nsight);
}
