#include "read/reader.h"

#include "read/dialect_paddle.h"
#include "read/survey/look.h"
#include "read/tuning.h"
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

static bool begins_with_schema_version(struct text head)
{
	const char *key = text_find(head, "\"");

	return key && text_starts(text_between(key, text_end(head)), "\"schemaVersion\"");
}

void reader_open(struct trace *trace, struct mltrace *session, const struct found *file,
		 const struct format *format)
{
	trace_init(trace, session, file->path);
	trace->origin.is_listed = file->is_listed;
	trace->format = format;
	trace->stream = file->stream;
	trace->exported = &file->entry->look->exported;
	trace->parts = &file->entry->look->parts;
	trace->file_name = file->name;
	trace->grain = 8 + tuning_chunk_size() / 32;
	trace->compression = stream_compression(file->stream);
	trace->file_step = step_in_name(text_of(file->name));
	if (format == &format_paddle || paddle_wrote(stream_head(file->stream)))
		trace->producer = "Paddle";
	trace->has_schema_version = begins_with_schema_version(stream_head(file->stream));
}
