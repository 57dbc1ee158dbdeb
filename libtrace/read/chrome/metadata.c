#include "read/chrome/metadata.h"

#include "read/json/lex.h"

/* Leaves `number` alone unless the object has such a member. */
static void take_number(struct text object, const char *key, int64_t *number)
{
	json_to_i64(json_find_member(object, key), number);
}

/* It lasts until `scratch` is next used. */
static struct text string_member(struct text object, const char *key, struct buffer *scratch)
{
	struct text content = json_content(json_find_member(object, key));

	scratch->size = 0;

	char *room = buffer_room(scratch, content.size);

	return room ? json_unescape(content, room) : TEXT("");
}

static int name_process(struct trace *trace, struct process *process, struct text args,
			struct buffer *scratch)
{
	take_number(args, "rank", &process->rank);
	take_number(args, "device", &process->device);
	take_number(args, "stream", &process->stream);
	if (dialect_name_producer(trace, process, string_member(args, "producer", scratch)) < 0)
		return -1;
	return dialect_name_process(trace, process, string_member(args, "name", scratch));
}

static int name_track(struct trace *trace, struct track *track, struct text args,
		      struct buffer *scratch)
{
	if (json_find_member(args, "lane_of").size) {
		struct track *first =
			trace_track(trace, track->process,
				    track_id_of(string_member(args, "lane_of", scratch)));

		if (!first)
			return -1;
		if (first != track)
			track->lane_of = first;
	}
	return dialect_name_track(trace, track, string_member(args, "name", scratch));
}

int metadata_apply(const struct record *record, struct track *track, struct trace *trace,
		   struct buffer *scratch)
{
	struct process *process = track->process;
	int status = 0;

	if (text_is(record->name, "process_name"))
		status = name_process(trace, process, record->args, scratch);
	else if (text_is(record->name, "thread_name"))
		status = name_track(trace, track, record->args, scratch);
	else if (text_is(record->name, "process_labels"))
		status = dialect_label_process(trace, process,
					       string_member(record->args, "labels", scratch));
	else if (text_is(record->name, "process_sort_index"))
		take_number(record->args, "sort_index", &process->sort_index);
	else if (text_is(record->name, "thread_sort_index"))
		take_number(record->args, "sort_index", &track->sort_index);
	return scratch->failed ? fail_memory(trace->error) : status;
}
