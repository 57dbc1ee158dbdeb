#include "trace/sink.h"

#include <stdlib.h>

#include "base/hash.h"
#include "input/listing.h"
#include "trace/session.h"

#define BATCH_EVENTS 2048

static int make_thread_memory(struct trace *trace)
{
	if (trace->thread_memory)
		return 0;
	/* For all of the session's threads, since a trace's share of them can grow. */
	trace->thread_memory = calloc(trace->session->input.threads, sizeof(*trace->thread_memory));
	if (!trace->thread_memory)
		return fail_memory(trace->error);
	trace->thread_memories = trace->session->input.threads;
	return 0;
}

int trace_glance(struct trace *trace, const struct sink *sink)
{
	struct stream *stream = trace->stream;

	if (make_thread_memory(trace) < 0 || trace_rewind(trace, sink->again) < 0 ||
	    trace->format->scan(trace, stream, sink) < 0)
		return -1;
	if (!trace->origin.file_hash)
		trace->origin.file_hash =
			hash_text(name_without_compression(trace->file_name),
				  hash_text(stream_head(stream), stream_extent(stream)));
	return 0;
}

int trace_scan(struct trace *trace, const struct sink *sink)
{
	struct sink pass = *sink;

	pass.checks_all |= trace->session->input.strict && !trace->passes;
	if (pass.reads_setting)
		setting_release(&trace->setting);
	for (size_t i = 0; i < trace->notes.count; i++)
		trace->notes.items[i].count_in_pass = 0;
	if (trace_glance(trace, &pass) < 0)
		return -1;
	trace->passes++;
	return trace_check_strictly(trace);
}

int feed_open(struct feed *feed, struct error *error)
{
	feed->part = calloc(1, feed->sink->part_size);
	return feed->part ? 0 : fail_memory(error);
}

int feed_commit(struct feed *feed)
{
	size_t count = feed->count;

	feed->count = 0;
	return count ? feed->sink->commit(feed->sink->context, feed->part) : 0;
}

int feed_commit_if_full(struct feed *feed)
{
	return feed->count < BATCH_EVENTS ? 0 : feed_commit(feed);
}

void feed_release(struct feed *feed)
{
	if (feed->part)
		feed->sink->release(feed->part);
	free(feed->part);
}
