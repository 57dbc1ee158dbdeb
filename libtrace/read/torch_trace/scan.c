/*
 * Reads a TORCH_TRACE log on several threads. Each parses the records that lie wholly in its chunk.
 * Those that cross from one chunk to the next are put together when the chunks are joined.
 */
#include "base/pipeline.h"
#include "base/utf8.h"
#include "read/chunks.h"
#include "read/facts/decoding.h"
#include "read/format.h"
#include "read/json/lex.h"
#include "read/torch_trace/events.h"
#include "read/tuning.h"
#include "trace/session.h"

struct job {
	struct chunk chunk;
	struct entries entries;
	const char *first; /* where the first record that begins here does, or the chunk's end */
	const char *last;  /* and the last */
};

struct scan {
	struct chunks chunks;
	struct record_filter filter;

	/* For joining the chunks. */
	struct feed feed;
	struct log_events events;
	struct entries entries;
	struct buffer seam; /* the record that the last chunk ended in */
	uint64_t seam_offset;
	bool seam_is_full; /* the rest is a payload of no use, which can have any size */
	char last_byte;
};

static int claim_chunk(void *context, void *job, struct error *error)
{
	return chunks_claim(&((struct scan *)context)->chunks, &((struct job *)job)->chunk, error);
}

static int parse_chunk(void *context, void *memory, struct turn *turn)
{
	const struct scan *scan = context;
	struct job *job = memory;
	const struct chunk *chunk = &job->chunk;

	if (chunks_fill(&scan->chunks, &job->chunk, turn->error) < 0)
		return -1;

	const char *end = chunk->bytes + chunk->size;
	const char *next = entry_next(text_between(chunk->bytes, end));

	job->entries.filter = &scan->filter;
	entries_clear(&job->entries);
	job->first = job->last = next ? next : end;
	while ((next = entry_next(text_between(job->last, end)))) {
		/* Logs that were joined can have a mark before any record. */
		entries_add(&job->entries, utf8_without_mark(text_between(job->last, next)),
			    chunk->offset + (uint64_t)(job->last - chunk->bytes));
		job->last = next;
	}
	return 0;
}

static int extend_seam(struct scan *scan, struct text more, struct error *error)
{
	struct text envelope;
	int64_t pid;

	if (scan->seam_is_full)
		return 0;
	buffer_add_text(&scan->seam, more);

	struct text seam = utf8_without_mark(buffer_text(&scan->seam));

	if (memchr(more.data, '\n', more.size) || (seam.size && !seam.data[0]))
		scan->seam_is_full =
			!entry_head(seam, &pid, &envelope) || !entry_has_use_for_payload(envelope);
	if (!scan->seam_is_full && seam.size > EVENT_SIZE_LIMIT)
		return fail(error, "the record at byte %llu is longer than %s, which is the limit",
			    (unsigned long long)scan->seam_offset, EVENT_SIZE_LIMIT_TEXT);
	return 0;
}

/* Reads the seam's record, and begins the next, which is at `offset`. */
static int close_seam(struct scan *scan, uint64_t offset, struct error *error)
{
	char *padding = buffer_room(&scan->seam, JSON_PADDING);

	if (!padding || scan->seam.failed)
		return fail_memory(error);
	memset(padding, 0, JSON_PADDING);
	entries_clear(&scan->entries);
	entries_add(&scan->entries, utf8_without_mark(buffer_text(&scan->seam)), scan->seam_offset);
	scan->seam.size = 0;
	scan->seam_offset = offset;
	scan->seam_is_full = false;
	return log_events_take(&scan->events, &scan->entries);
}

static int join_chunk(void *context, void *memory, struct turn *turn)
{
	struct scan *scan = context;
	const struct job *job = memory;
	const struct chunk *chunk = &job->chunk;
	const char *end = chunk->bytes + chunk->size;
	struct error *error = turn->error;

	session_progress(scan->events.delivery.trace, chunk->done, chunk->total);
	if (!chunk->size)
		return 0;
	if (chunk->offset && entry_begins(scan->last_byte, chunk->bytes[0]) &&
	    close_seam(scan, chunk->offset, error) < 0)
		return -1;
	scan->last_byte = end[-1];
	if (extend_seam(scan, text_between(chunk->bytes, job->first), error) < 0)
		return -1;
	if (job->first == end)
		return 0;
	if (close_seam(scan, chunk->offset + (uint64_t)(job->last - chunk->bytes), error) < 0 ||
	    log_events_take(&scan->events, &job->entries) < 0)
		return -1;
	return extend_seam(scan, text_between(job->last, end), error);
}

static void release_job(void *memory)
{
	struct job *job = memory;

	buffer_release(&job->chunk.memory);
	entries_release(&job->entries);
}

static int read_all(struct scan *scan, struct trace *trace)
{
	struct pipeline pipeline = { .context = scan,
				     .job_size = sizeof(struct job),
				     .claim = claim_chunk,
				     .parse = parse_chunk,
				     .settle = join_chunk,
				     .release = release_job };

	if (pipeline_run(&pipeline, trace->threads, trace->error) < 0 ||
	    trace_check_ending(trace, scan->chunks.claimed) < 0 ||
	    close_seam(scan, scan->chunks.claimed, trace->error) < 0)
		return -1;
	return log_events_finish(&scan->events) < 0 ? -1 : feed_commit(&scan->feed);
}

/* Under torchrun, the name has the rank even if the program never joins a process group. */
static int64_t rank_in_name(const char *path)
{
	static const char mark[] = "dedicated_log_torch_trace_rank_";
	const char *found = strstr(path, mark);
	uint64_t rank;

	return found && text_leading_u64(text_of(found + strlen(mark)), &rank) && rank <= INT32_MAX
		       ? (int64_t)rank
		       : NO_NUMBER;
}

static int torch_trace_scan(struct trace *trace, struct stream *stream, const struct sink *sink)
{
	struct scan scan = {
		.chunks = chunks_of(stream),
		.filter = { .kinds = KINDS_ALL,
			    .checks_args = sink->reads_args,
			    .skip = sink->checks_all ? NULL
						     : json_skipper_for(tuning_is_portable()) },
		.feed.sink = sink,
		.events.delivery = { .trace = trace, .feed = &scan.feed },
	};

	scan.entries.filter = &scan.filter;
	trace->producer = "TorchDynamo";
	trace->base_ns = 0;

	int status = read_all(&scan, trace);

	if (trace->rank == NO_NUMBER)
		trace->rank = rank_in_name(trace->path);
	if (!status)
		status = writers_rank(&scan.events.writers, trace);
	log_events_release(&scan.events);
	feed_release(&scan.feed);
	entries_release(&scan.entries);
	buffer_release(&scan.seam);
	return status;
}

/* A log that was cut from a longer one may begin anywhere in a record. */
static int torch_trace_bid(struct text head)
{
	struct text envelope;
	int64_t pid;

	for (struct text line; text_split(&head, '\n', &line);)
		if (entry_head(utf8_without_mark(line), &pid, &envelope))
			return 100;
	return 0;
}

const struct format format_torch_trace = {
	.name = "torch_trace",
	.traits = FORMAT_IS_COMPILE_LOG,
	.bid = torch_trace_bid,
	.scan = torch_trace_scan,
	.read_facts = facts_from_args,
	.each_arg = log_each_arg,
	.each_extra = log_each_extra,
};
