#include "write/chrome/chrome.h"

#include "base/sweep.h"
#include "write/privacy/environment.h"

#define PAIRS_AT_ONCE (1 << 15)
#define PAIRS_IN_JOB (1 << 10)

struct pair {
	struct launch_end launch;
	struct launch_end work;
	uint64_t id;
};

/* Pairs whose flows are yet to be written. */
struct flows {
	struct chrome_writer *writer;
	ARRAY(struct pair) pairs;
};

void chrome_open(struct chrome_writer *writer, struct output *output, struct error *error)
{
	*writer = (struct chrome_writer){ .output = output, .error = error };
	buffer_add_string(&output->buffer, "{\"displayTimeUnit\":\"ns\"");
}

void chrome_release(struct chrome_writer *writer)
{
	chrome_header_release(&writer->header);
	chrome_tracks_release(&writer->tracks);
	launches_release(&writer->launches);
	record_writer_release(&writer->records);
}

static bool is_nested(const struct chrome_writer *writer)
{
	return writer->layout.merged;
}

int chrome_begin_trace(struct chrome_writer *writer, struct trace *trace,
		       const struct chrome_layout *layout)
{
	bool is_first = !writer->tracks.trace;

	if (!is_first)
		renumber_next_trace(&writer->ids);
	chrome_tracks_release(&writer->tracks);
	writer->layout = *layout;
	writer->tracks = (struct chrome_tracks){ .trace = trace, .shown = layout->merged };
	record_writer_begin(&writer->records, &writer->output->buffer, trace, layout->shift,
			    is_nested(writer) ? &writer->ids : NULL);
	if (is_nested(writer))
		return chrome_header_nest(&writer->header, trace, is_first, writer->error);
	if (writer->records.args.as_strings)
		buffer_add_string(&writer->output->buffer,
				  ",\"metadata\":{\"highres-ticks\":true}");
	return 0;
}

/* Makes way for a record of the array, after those that name its track. */
static int prepare_record(struct chrome_writer *writer)
{
	struct output *output = writer->output;

	if (writer->described) {
		json_args_close(&writer->records.args);
		buffer_add_text(&output->buffer, TEXT(RECORD_END));
		writer->described = NULL;
	}
	if (!writer->has_events) {
		if (!is_nested(writer) &&
		    chrome_header_write(&writer->header, output, writer->error) < 0)
			return -1;
		buffer_add_string(&output->buffer, ",\"traceEvents\":[\n");
		writer->has_events = true;
	}
	buffer_add_text(&output->buffer, buffer_text(&writer->tracks.naming));
	output->buffer.failed |= writer->tracks.naming.failed;
	writer->tracks.naming.size = 0;
	if (output->buffer.size < OUTPUT_BUFFER_FULL || output->buffer.failed)
		return output_flush_if_full(output);

	/* The last comma stays behind, in case no record follows it. */
	char tail[2];

	output->buffer.size -= sizeof(tail);
	memcpy(tail, output->buffer.data + output->buffer.size, sizeof(tail));
	if (output_flush(output) < 0)
		return -1;
	buffer_add(&output->buffer, tail, sizeof(tail));
	return 0;
}

struct header_place {
	struct chrome_writer *writer;
	const struct process *process;
};

static int add_header(void *context, const struct arg *arg)
{
	struct chrome_writer *writer = ((struct header_place *)context)->writer;
	const struct process *process = ((struct header_place *)context)->process;

	if (!process)
		return chrome_header_add(&writer->header, arg, writer->error);
	if (writer->described != process || writer->output->buffer.size > 2 * OUTPUT_BUFFER_FULL) {
		if (chrome_tracks_name_process(&writer->tracks, process) < 0 ||
		    prepare_record(writer) < 0)
			return -1;
		chrome_tracks_begin_record(&writer->tracks, &writer->output->buffer, process,
					   "process_stats");
		json_args_open(&writer->records.args);
		writer->described = process;
	}
	return json_args_add(&writer->records.args, arg) < 0 ? fail_memory(writer->error) : 0;
}

int chrome_add_header(void *context, const struct process *process, const struct arg *arg)
{
	struct header_place place = { context, process };

	return copied_arg(SUBJECT_JOB, arg, add_header, &place, place.writer->error);
}

int chrome_add_event(struct chrome_writer *writer, const struct event *event, uint32_t lane)
{
	struct launch_note note;

	if (chrome_tracks_covers(event))
		return 0;

	int is_paired = writer->layout.adds_flows ? launch_note_of(&note, event, lane) : 0;

	if (is_paired < 0 ||
	    (is_paired && launches_add(&writer->launches, &note, writer->error) < 0) ||
	    chrome_tracks_name(&writer->tracks, event->track, lane) < 0 ||
	    prepare_record(writer) < 0)
		return -1;
	return record_write(&writer->records, event,
			    chrome_tracks_address(&writer->tracks, event->track->index, lane));
}

void chrome_part_begin(struct chrome_part *part, const struct chrome_writer *writer)
{
	part->ids.offset = writer->ids.offset;
	part->ids.key = writer->ids.key;
	record_writer_begin(&part->records, &part->out, writer->tracks.trace, writer->layout.shift,
			    is_nested(writer) ? &part->ids : NULL);
}

int chrome_part_commit(struct chrome_writer *writer, struct chrome_part *part)
{
	struct text records = buffer_text(&part->out);

	if (part->out.failed)
		return fail_memory(writer->error);
	renumber_absorb(&writer->ids, &part->ids);
	for (size_t i = 0; i < part->notes.count; i++)
		if (launches_add(&writer->launches, &part->notes.items[i], writer->error) < 0)
			return -1;
	part->notes.count = part->out.size = 0;
	if (!records.size)
		return 0;
	/* The last comma goes to the buffer, from which it can be taken back. */
	records.size -= 2;
	if (prepare_record(writer) < 0 || output_write(writer->output, records) < 0)
		return -1;
	buffer_add_text(&writer->output->buffer, TEXT(",\n"));
	return 0;
}

void chrome_part_release(void *memory)
{
	struct chrome_part *part = memory;

	buffer_release(&part->out);
	record_writer_release(&part->records);
	array_release(&part->notes);
}

static int spell_flows(void *context, void *memory, uint32_t from, uint32_t to)
{
	const struct flows *flows = context;
	const struct chrome_tracks *tracks = &flows->writer->tracks;
	struct chrome_part *part = memory;

	chrome_part_begin(part, flows->writer);
	for (const struct pair *pair = flows->pairs.items + from; from++ < to; pair++) {
		record_write_flow(
			&part->records, TEXT("{\"ph\":\"s\""),
			chrome_tracks_address(tracks, pair->launch.track, pair->launch.lane),
			pair->launch.start, pair->id);
		record_write_flow(&part->records, TEXT("{\"ph\":\"f\",\"bp\":\"e\""),
				  chrome_tracks_address(tracks, pair->work.track, pair->work.lane),
				  pair->work.start, pair->id);
	}
	return 0;
}

static int commit_flows(void *flows, void *part)
{
	return chrome_part_commit(((struct flows *)flows)->writer, part);
}

static int write_flows(struct flows *flows)
{
	struct sweep sweep = { .context = flows,
			       .count = flows->pairs.count,
			       .step = PAIRS_IN_JOB,
			       .work = spell_flows,
			       .part_size = sizeof(struct chrome_part),
			       .commit = commit_flows,
			       .release = chrome_part_release };

	flows->pairs.count = 0;
	return sweep_run(&sweep, flows->writer->tracks.trace->threads, flows->writer->error);
}

static int add_pair(void *context, const struct launch_end *launch, const struct launch_end *work)
{
	struct flows *flows = context;

	if (!array_push(&flows->pairs,
			(struct pair){ *launch, *work, renumber_fresh(&flows->writer->ids) }))
		return fail_memory(flows->writer->error);
	return flows->pairs.count < PAIRS_AT_ONCE ? 0 : write_flows(flows);
}

int chrome_end_trace(struct chrome_writer *writer)
{
	struct flows flows = { .writer = writer };
	bool failed = chrome_tracks_name_all(&writer->tracks) < 0 || prepare_record(writer) < 0 ||
		      launches_each_pair(&writer->launches, add_pair, &flows, writer->error) < 0 ||
		      write_flows(&flows) < 0;

	array_release(&flows.pairs);
	if (failed)
		return -1;
	launches_release(&writer->launches);
	return chrome_header_end_trace(&writer->header, writer->tracks.trace, is_nested(writer),
				       writer->error);
}

int chrome_finish(struct chrome_writer *writer, int64_t base_ns)
{
	struct buffer *out = &writer->output->buffer;

	if (text_ends(buffer_text(out), ",\n"))
		out->size -= 2;
	buffer_add_string(out, "\n]");
	if (chrome_header_write(&writer->header, writer->output, writer->error) < 0)
		return -1;
	if (is_nested(writer))
		buffer_add_byte(out, ']');
	if (base_ns != NO_NUMBER)
		buffer_printf(out, ",\n\"baseTimeNanoseconds\":%lld", (long long)base_ns);
	buffer_add_string(out, "}\n");
	return 0;
}
