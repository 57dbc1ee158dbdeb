#include "read/nsight/nsight.h"

#include "read/sqlite/schemas.h"

enum {
	ID_BITS = 24,
	ID_MASK = (1 << ID_BITS) - 1,
};

/* Empty if the table has no name for it. */
static int find_thread_name(struct nsight *nsight, int64_t global_tid, struct text *name)
{
	int is_named = query_find(&nsight->threads, global_tid);
	const struct string *string =
		is_named > 0 ? strings_find(&nsight->strings, query_number(&nsight->threads, 1))
			     : NULL;

	*name = string ? string->text : TEXT("");
	return is_named && !string ? -1 : 0;
}

static int name_thread(struct nsight *nsight, struct track *track, int64_t global_tid)
{
	struct trace *trace = nsight->relay->trace;
	int is_known = query_find(&nsight->processes, global_tid & ~(int64_t)ID_MASK);
	struct text name;

	if (is_known < 0 ||
	    trace_keep(trace, is_known ? query_text(&nsight->processes, 1) : TEXT(""),
		       &track->process->name) < 0 ||
	    find_thread_name(nsight, global_tid, &name) < 0)
		return -1;
	track->role = TRACK_PLAIN;
	return trace_keep(trace, name, &track->name);
}

struct track *nsight_thread(struct nsight *nsight, int64_t global_tid)
{
	int64_t owner = nsight_owner(global_tid);

	if (!nsight->has_machine)
		nsight->machine = owner & ~(int64_t)ID_MASK;
	nsight->has_machine = true;

	struct track *track =
		relay_thread(nsight->relay, owner, owner ^ nsight->machine, global_tid & ID_MASK);

	return track && track->role == TRACK_UNNAMED && name_thread(nsight, track, global_tid) < 0
		       ? NULL
		       : track;
}

int nsight_range_text(struct nsight *nsight, const struct query *row, int column, struct text *text)
{
	int64_t id = query_number(row, column + 1);

	*text = query_text(row, column);
	if (text->size || id == NO_NUMBER)
		return 0;

	const struct string *string = strings_find(&nsight->strings, id);

	if (string)
		*text = string->text;
	return string ? 0 : -1;
}

static int read_origin(void *context, struct query *row)
{
	struct nsight *nsight = context;

	nsight->relay->trace->base_ns = query_number(row, 0) > 0 ? query_number(row, 0) : NO_NUMBER;
	return 0;
}

static int read_length(void *context, struct query *row)
{
	struct nsight *nsight = context;

	if (query_number(row, 0) > nsight->session_ns)
		nsight->session_ns = query_number(row, 0);
	return 0;
}

/* An export with --ts-normalize has Unix times already. */
static int check_origin(void *context, struct query *row)
{
	struct nsight *nsight = context;
	struct trace *trace = nsight->relay->trace;

	if (trace->base_ns != NO_NUMBER && query_number(row, 0) > trace->base_ns / 2) {
		if (nsight->session_ns != NO_NUMBER &&
		    __builtin_add_overflow(nsight->session_ns, trace->base_ns, &nsight->session_ns))
			nsight->session_ns = NO_NUMBER;
		trace->base_ns = NO_NUMBER;
	}
	return ROWS_ENOUGH;
}

static int read_clock(struct nsight *nsight)
{
	static const char *const timed_tables[] = { CUPTI "RUNTIME", CUPTI "KERNEL",
						    "NVTX_EVENTS" };
	struct database *database = nsight->database;
	int status = 0;

	if (database_each_row(database, "TARGET_INFO_SESSION_START_TIME", "utcEpochNs", read_origin,
			      nsight) < 0 ||
	    database_each_row(database, "ANALYSIS_DETAILS", "duration", read_length, nsight) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(timed_tables) && !status; i++)
		status =
			database_each_row(database, timed_tables[i], "start", check_origin, nsight);
	return status;
}

struct gpus {
	struct relay *relay;
	struct query numbers; /* CUDA's, which are not the table's */
};

static int read_gpu(void *context, struct query *row)
{
	enum {
		ID,
		NAME,
		MAJOR,
		MINOR,
		CORES,
		MEMORY
	};
	struct gpus *gpus = context;
	int is_numbered = query_find(&gpus->numbers, query_number(row, ID));

	if (is_numbered < 0 || (!is_numbered && gpus->numbers.statement))
		return is_numbered;
	return relay_describe_device(
		gpus->relay,
		&(struct hardware){ .device = is_numbered ? query_number(&gpus->numbers, 1)
							  : query_number(row, ID),
				    .name = query_text(row, NAME),
				    .major = query_number(row, MAJOR),
				    .minor = query_number(row, MINOR),
				    .cores = query_number(row, CORES),
				    .memory_bytes = query_number(row, MEMORY) });
}

static int read_gpus(struct nsight *nsight)
{
	struct gpus gpus = { .relay = nsight->relay };
	int status = query_open_keyed(&gpus.numbers, nsight->database, "TARGET_INFO_CUDA_DEVICE",
				      "gpuId cudaId");

	if (!status)
		status = database_each_row(nsight->database, "TARGET_INFO_GPU",
					   "id name computeMajor computeMinor smCount totalMemory",
					   read_gpu, &gpus);
	query_close(&gpus.numbers);
	return status;
}

static int check_version(struct database *database)
{
	const char *table = database_has(database, "EXPORT_META_DATA") ? "EXPORT_META_DATA"
								       : "META_DATA_EXPORT";

	return schema_check_version(database, table, "name value", "EXPORT_SCHEMA_VERSION", 2, 3);
}

static int read_nsight(struct database *database, struct relay *relay)
{
	const struct sink *sink = relay->feed.sink;
	struct nsight nsight = { .database = database, .relay = relay, .session_ns = NO_NUMBER };
	/* A kernel's mode is asked only along with launches. */
	bool needs_xla = (sink->kinds & KIND_BIT(KIND_KERNEL)) &&
			 ((sink->kinds & KIND_BIT(KIND_LAUNCH)) ||
			  sink_may_read(sink, FACT(MODULE) | FACT(HLO_OP) | FACT(SCOPE)));
	bool failed =
		check_version(database) < 0 ||
		strings_open(&nsight.strings, database, "StringIds", "id! value!") < 0 ||
		query_open_keyed(&nsight.threads, database, "ThreadNames", "globalTid nameId") <
			0 ||
		query_open_keyed(&nsight.processes, database, "PROCESSES", "globalPid name") < 0 ||
		read_clock(&nsight) < 0 || read_gpus(&nsight) < 0 ||
		(needs_xla && nsight_find_xla_ranges(&nsight) < 0) ||
		nsight_read_work(&nsight) < 0 || nsight_read_host(&nsight) < 0;

	strings_close(&nsight.strings);
	query_close(&nsight.threads);
	query_close(&nsight.processes);
	map_release(&nsight.workers);
	xla_ranges_release(&nsight.xla);
	return -failed;
}

static bool is_nsight(const struct database *database)
{
	return database_has(database, "StringIds");
}

const struct schema schema_nsight = { "Nsight Systems", is_nsight, read_nsight };
