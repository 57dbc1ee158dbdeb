/*
 * Reads Chrome JSON on several threads. Each takes a chunk, guesses where its first event begins,
 * and parses from there. The chunks are then joined in order: the document reads across each seam,
 * and takes a thread's records only if it arrives at the very byte that the thread began at. Plain
 * batches then go back to the threads, to become events.
 */
#include "base/pipeline.h"
#include "base/utf8.h"
#include "read/chrome/args.h"
#include "read/chrome/document.h"
#include "read/chrome/plain.h"
#include "read/chunks.h"
#include "read/format.h"
#include "read/json/lex.h"
#include "read/tuning.h"
#include "trace/session.h"

/* To be sure of one event, the document looks at the first key of the next. */
#define SEAM_OVERLAP 128

struct job {
	struct chunk chunk;
	struct batch batch;
	const char *first; /* where the batch begins, or NULL */
	const char *rest;  /* and ends */
	struct plain plain;
	bool is_left_for_work;
	struct feed feed; /* it gets the events of the seam before the chunk too */
	wide_picos latest_start;
};

struct scan {
	struct trace *trace;
	struct chunks chunks;
	struct record_filter filter;
	const struct sink *sink;
	wide_picos latest_start; /* of the plain batches; the commits' own */

	/* For joining the chunks. */
	struct document document;
	struct buffer seam; /* what the document has yet to read */
	uint64_t seam_offset;
	size_t seam_wanted; /* it doubles, so that a long event is not parsed once for each chunk */
};

static struct piece padded_piece(char *bytes, size_t size, uint64_t offset)
{
	memset(bytes + size, 0, JSON_PADDING);
	return (struct piece){ bytes, bytes + size, offset, false };
}

static int claim_chunk(void *context, void *job, struct error *error)
{
	return chunks_claim(&((struct scan *)context)->chunks, &((struct job *)job)->chunk, error);
}

static int parse_chunk(void *context, void *memory, struct turn *turn)
{
	const struct scan *scan = context;
	struct job *job = memory;
	struct chunk *chunk = &job->chunk;

	if (chunks_fill(&scan->chunks, chunk, turn->error) < 0)
		return -1;

	struct piece piece = { chunk->bytes, chunk->bytes + chunk->size, chunk->offset, false };

	job->first = batch_guess_start(&piece);
	if (!job->first)
		return 0;
	job->rest = batch_read(&job->batch, &piece, job->first, piece.end, &scan->filter);
	if (scan->sink->take)
		plain_judge(&job->plain, &job->batch);
	return 0;
}

/* Gives the seam to the document, which stops at an event `overlap` bytes before its end. */
static int read_seam(struct scan *scan, size_t overlap, bool is_last)
{
	struct buffer *seam = &scan->seam;
	const char *rest;

	if (!buffer_room(seam, JSON_PADDING) || seam->failed)
		return fail_memory(scan->trace->error);

	struct piece piece = padded_piece(seam->data, seam->size, scan->seam_offset);

	piece.is_last = is_last;

	int status = document_read(&scan->document, &piece, piece.end - overlap, &rest);

	scan->seam_offset = piece_offset(&piece, rest);
	seam->size = (size_t)(piece.end - rest);
	memmove(seam->data, rest, seam->size);
	scan->seam_wanted =
		seam->size > EVENT_SIZE_LIMIT / 2 ? EVENT_SIZE_LIMIT + 1 : 2 * seam->size;
	return status;
}

static int take_batch(struct scan *scan, struct job *job)
{
	struct document *document = &scan->document;
	int is_plain = document->is_trace ? plain_settle(&job->plain, &document->delivery) : 0;

	job->is_left_for_work = is_plain > 0;
	if (is_plain < 0)
		return -1;
	return is_plain ? document_pass(document, &job->batch)
			: document_take(document, &job->batch);
}

static int join_chunk(void *context, void *memory, struct turn *turn)
{
	struct scan *scan = context;
	struct job *job = memory;
	const struct chunk *chunk = &job->chunk;
	struct text rest = { chunk->bytes, chunk->size };

	job->is_left_for_work = false;
	job->feed.sink = scan->sink;
	job->feed.thread = turn->thread;
	scan->document.delivery.feed = &job->feed;
	scan->document.delivery.turn = turn;
	session_progress(scan->trace, chunk->done, chunk->total);
	if (job->first && scan->seam_wanted <= 8 * scan->chunks.size) {
		size_t left = (size_t)(text_end(rest) - job->first);
		size_t overlap = left < SEAM_OVERLAP ? left : SEAM_OVERLAP;

		buffer_add_text(&scan->seam, text_between(rest.data, job->first + overlap));

		int arrived = read_seam(scan, overlap, false);

		if (arrived < 0)
			return -1;
		if (arrived) {
			scan->seam.size = 0;
			scan->seam_offset = chunk->offset + (uint64_t)(job->rest - rest.data);
			buffer_add_text(&scan->seam, text_between(job->rest, text_end(rest)));
			return take_batch(scan, job);
		}
		rest = text_between(job->first + overlap, text_end(rest));
	}
	buffer_add_text(&scan->seam, rest);
	return scan->seam.size >= scan->seam_wanted || scan->seam.failed ? read_seam(scan, 0, false)
									 : 0;
}

static int deliver_batch(void *context, void *memory, struct turn *turn)
{
	const struct scan *scan = context;
	struct job *job = memory;
	struct delivery delivery = { .trace = scan->trace, .feed = &job->feed };

	job->feed.thread = turn->thread;

	int status = job->is_left_for_work ? plain_deliver(&job->plain, &job->batch, &delivery) : 0;

	job->latest_start = delivery.latest_start;
	return status;
}

static int commit_batch(void *context, void *memory, struct turn *turn)
{
	struct scan *scan = context;
	struct job *job = memory;

	(void)turn;
	scan->latest_start = later(scan->latest_start, job->latest_start);
	return feed_commit(&job->feed);
}

static void release_job(void *memory)
{
	struct job *job = memory;

	buffer_release(&job->chunk.memory);
	batch_release(&job->batch);
	array_release(&job->plain.placings);
	feed_release(&job->feed);
}

static int read_all(struct scan *scan, struct feed *last_feed)
{
	struct trace *trace = scan->trace;
	struct delivery *delivery = &scan->document.delivery;
	struct pipeline pipeline = { .context = scan,
				     .job_size = sizeof(struct job),
				     .claim = claim_chunk,
				     .parse = parse_chunk,
				     .settle = join_chunk,
				     .work = deliver_batch,
				     .commit = commit_batch,
				     .release = release_job };

	if (pipeline_run(&pipeline, trace->threads, trace->error) < 0)
		return -1;
	delivery->feed = last_feed;
	delivery->turn = NULL;
	delivery->latest_start = later(delivery->latest_start, scan->latest_start);
	if (trace_check_ending(trace, scan->chunks.claimed) < 0 || read_seam(scan, 0, true) < 0 ||
	    document_finish(&scan->document, scan->chunks.claimed,
			    stream_ending(scan->chunks.stream) == STREAM_CUT) < 0)
		return -1;
	return feed_commit(last_feed);
}

static int chrome_scan(struct trace *trace, struct stream *stream, const struct sink *sink)
{
	struct scan scan = { .trace = trace, .chunks = chunks_of(stream), .sink = sink };
	struct feed feed = { .sink = sink };

	document_init(&scan.document, trace, &feed);
	scan.filter = scan.document.filter;

	int status = read_all(&scan, &feed);

	document_release(&scan.document);
	buffer_release(&scan.seam);
	feed_release(&feed);
	return status;
}

static struct text skip_space(struct text text)
{
	while (text.size && json_is_space(text.data[0]))
		text = text_from(text, 1);
	return text;
}

static int chrome_bid(struct text head)
{
	struct text text = skip_space(utf8_without_mark(head));
	struct text next = skip_space(text_from(text, 1));

	if (!text.size)
		return head.size == STREAM_HEAD_SIZE;
	/* A protobuf can begin with a line feed and a brace, but a tag follows. */
	if ((text.data[0] != '{' && text.data[0] != '[') ||
	    (next.size && (unsigned char)next.data[0] < ' '))
		return 0;
	return text_find(text, LIST_KEY) || text_find(text, "\"ph\"") ? 100 : 10;
}

const struct format format_chrome = {
	.name = "chrome",
	.traits = FORMAT_HAS_JSON_RECORDS,
	.bid = chrome_bid,
	.scan = chrome_scan,
	.read_facts = chrome_read_facts,
	.each_arg = chrome_each_arg,
	.each_extra = chrome_each_extra,
};
