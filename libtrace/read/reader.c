#include "read/reader.h"

#include "base/hash.h"
#include "read/dialect_paddle.h"
#include "trace/session.h"

/* Paddle's step profiler puts the step only in the name: step_003_time_...paddle_trace.json. */
static int64_t step_in_name(struct text name)
{
	struct text part;
	int64_t step;

	if (text_split(&name, '_', &part) && text_is(part, "step") &&
	    text_split(&name, '_', &part) && text_to_i64(part, &step) && step >= 0 &&
	    text_starts(name, "time_"))
		return step;
	return NO_NUMBER;
}

static int scan(struct trace *trace, const struct sink *sink)
{
	struct reader *reader = trace->reader;
	int status = 0;

	if (reader->format->needs_random_access)
		status = stream_unpack(reader->stream, trace->error);
	else if (sink->again)
		status = stream_hold(reader->stream, trace->error);
	if (status < 0 || stream_rewind(reader->stream, trace->error) < 0)
		return -1;
	if (reader->format->scan(trace, reader->stream, sink) < 0)
		return -1;
	if (!trace->origin.file_hash)
		trace->origin.file_hash = hash_text(
			name_without_compression(reader->name),
			hash_text(stream_head(reader->stream), stream_extent(reader->stream)));
	return 0;
}

static uint64_t byte_count(const struct trace *trace)
{
	return stream_size(((const struct reader *)trace->reader)->stream);
}

static int read_at(const struct trace *trace, uint64_t offset, void *bytes, size_t size)
{
	const struct reader *reader = trace->reader;

	return stream_read_at(reader->stream, offset, bytes, size, trace->error);
}

static bool begins_with_schema_version(struct text head)
{
	const char *key = text_find(head, "\"");

	return key && text_starts(text_between(key, text_end(head)), "\"schemaVersion\"");
}

void reader_init(struct reader *reader, struct mltrace *session, const struct found *file,
		 const struct format *format, size_t index)
{
	struct trace *trace = &reader->trace;

	reader->stream = file->stream;
	reader->format = format;
	reader->name = file->name;
	trace_init(trace, session, file->path, index);
	trace->origin.is_listed = file->is_listed;
	trace->format = format->name;
	trace->compression = stream_compression(file->stream);
	trace->file_step = step_in_name(text_of(file->name));
	if (format == &format_paddle || paddle_wrote(stream_head(file->stream)))
		trace->producer = "Paddle";
	trace->has_schema_version = begins_with_schema_version(stream_head(file->stream));
	trace->reader = reader;
	trace->scan = scan;
	trace->byte_count = byte_count;
	trace->read_at = read_at;
	trace->each_arg = format->each_arg;
	trace->each_extra = format->each_extra;
}
