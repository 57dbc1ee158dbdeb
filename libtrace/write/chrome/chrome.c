#include "write/chrome/chrome.h"

#include "write/chrome/chrome_derived.h"
#include "write/escape.h"
#include "write/export.h"
#include "write/privacy/environment.h"

/* The comma of the last record is taken back at the end. */
#define RECORD_END "},\n"

/* Arguments come from the event's reader, or from `list` if that is not NULL. */
struct arg_source {
	const struct arg *list;
	size_t count;
};

void chrome_open(struct chrome_writer *writer, struct output *output, struct error *error)
{
	*writer = (struct chrome_writer){ .output = output, .error = error };
	writer->args.out = &output->buffer;
	buffer_add_string(&output->buffer, "{\"displayTimeUnit\":\"ns\"");
}

void chrome_release(struct chrome_writer *writer)
{
	chrome_header_release(&writer->header);
	chrome_tracks_release(&writer->tracks);
	launches_release(&writer->launches);
	json_args_release(&writer->args);
	buffer_release(&writer->step_name);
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
	writer->tracks = (struct chrome_tracks){ .trace = trace,
						 .out = &writer->output->buffer,
						 .shown = layout->merged };
	writer->args.as_strings = !strcmp(trace->format, "xplane");
	writer->args.ids = is_nested(writer) ? &writer->ids : NULL;
	if (is_nested(writer))
		return chrome_header_nest(&writer->header, trace, is_first, writer->error);
	if (writer->args.as_strings)
		buffer_add_string(&writer->output->buffer,
				  ",\"metadata\":{\"highres-ticks\":true}");
	return 0;
}

/* Makes way for a record of the array. */
static int prepare_record(struct chrome_writer *writer)
{
	struct output *output = writer->output;

	if (writer->described) {
		json_args_close(&writer->args);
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
		if (prepare_record(writer) < 0 ||
		    chrome_tracks_name_process(&writer->tracks, process) < 0)
			return -1;
		chrome_tracks_begin_record(&writer->tracks, process, "process_stats");
		json_args_open(&writer->args);
		writer->described = process;
	}
	return json_args_add(&writer->args, arg) < 0 ? fail_memory(writer->error) : 0;
}

int chrome_add_header(void *context, const struct process *process, const struct arg *arg)
{
	struct header_place place = { context, process };

	return copied_arg(SUBJECT_JOB, arg, add_header, &place, place.writer->error);
}

static int add_extra(void *context, const struct arg *extra)
{
	struct chrome_writer *writer = context;
	struct buffer *out = &writer->output->buffer;

	buffer_add_byte(out, ',');
	escape_json(out, extra->key);
	buffer_add_byte(out, ':');
	if (writer->keeps_ids)
		escape_json_arg(out, extra);
	else
		renumber_extra(&writer->ids, extra, out);
	return 0;
}

static int add_arg(void *context, const struct arg *arg)
{
	struct chrome_writer *writer = context;

	if (writer->to_pair)
		details_see(&writer->launches.details, writer->to_pair, arg);
	if (writer->seeks_step_name && arg->type == ARG_STRING && text_is(arg->key, "step_name")) {
		writer->step_name.size = 0;
		buffer_add_text(&writer->step_name, arg->text);
	}
	return json_args_add(&writer->args, arg);
}

static int add_args(struct chrome_writer *writer, const struct event *event,
		    struct arg_source source)
{
	struct buffer *out = &writer->output->buffer;
	size_t before = out->size;

	buffer_add_text(out, TEXT(",\"args\":"));
	json_args_open(&writer->args);
	for (size_t i = 0; i < source.count; i++)
		add_arg(writer, &source.list[i]);
	if (!source.list && copied_each_arg(event, add_arg, writer) < 0)
		return -1;
	json_args_add_implied(&writer->args, event);
	json_args_close(&writer->args);
	if (!writer->args.count)
		out->size = before;
	return 0;
}

static void add_times(struct chrome_writer *writer, const struct event *event)
{
	struct buffer *out = &writer->output->buffer;

	if (event->kind == KIND_METADATA)
		return;
	buffer_add_text(out, TEXT(",\"ts\":"));
	picos_write_us(out,
		       event->start + (event->flags & EVENT_UNTIMED ? 0 : writer->layout.shift));
	if (event->phase != 'X')
		return;
	buffer_add_text(out, TEXT(",\"dur\":"));
	picos_write_us(out, event->duration || !writer->args.as_strings ? event->duration : 1);
}

static int add_record(struct chrome_writer *writer, const struct event *event, struct text name,
		      struct text address, struct arg_source source)
{
	struct buffer *out = &writer->output->buffer;
	struct text category = event_portable_category(event);

	if (event->phase == 'X') {
		buffer_add_text(out, TEXT("{\"ph\":\"X\""));
	} else {
		buffer_add_text(out, TEXT("{\"ph\":"));
		escape_json(out, (struct text){ &event->phase, event->phase != '\0' });
	}
	if (category.size) {
		buffer_add_text(out, TEXT(",\"cat\":"));
		escape_json(out, category);
	}
	buffer_add_text(out, TEXT(",\"name\":"));
	escape_json(out, name);
	buffer_add_byte(out, ',');
	buffer_add_text(out, address);
	add_times(writer, event);
	writer->keeps_ids = !is_nested(writer) || event->kind == KIND_COUNTER;
	if ((!source.list && copied_each_extra(event, add_extra, writer) < 0) ||
	    add_args(writer, event, source) < 0 || writer->step_name.failed)
		return fail_memory(writer->error);
	buffer_add_text(out, TEXT(RECORD_END));
	return 0;
}

static int add_event(struct chrome_writer *writer, const struct event *event, uint32_t lane,
		     struct arg_source source)
{
	struct text address;

	if (prepare_record(writer) < 0 ||
	    chrome_tracks_address(&writer->tracks, event->track, lane, &address) < 0)
		return -1;

	size_t start = writer->output->buffer.size;

	writer->step_name.size = 0;
	writer->seeks_step_name = writer->args.as_strings;
	if (add_record(writer, event, event->name, address, source) < 0)
		return -1;
	if (!writer->step_name.size)
		return 0;
	/* jax.profiler shows a step under that name, which is too rare to look for beforehand. */
	writer->output->buffer.size = start;
	writer->seeks_step_name = false;
	return add_record(writer, event, buffer_text(&writer->step_name), address, source);
}

int chrome_add_event(struct chrome_writer *writer, const struct event *event, uint32_t lane)
{
	if (event->kind == KIND_METADATA && chrome_tracks_covers(event))
		return 0;
	if (!writer->layout.adds_flows || !launches_want(event))
		return add_event(writer, event, lane, (struct arg_source){ 0 });
	details_begin(&writer->launches.details, DETAIL_BIT(DETAIL_CORRELATION));
	writer->to_pair = event;

	int status = add_event(writer, event, lane, (struct arg_source){ 0 });

	writer->to_pair = NULL;
	return status < 0 ? -1 : launches_add(&writer->launches, event, lane);
}

int chrome_add_made_event(struct chrome_writer *writer, const struct event *event, uint32_t lane,
			  const struct arg *args, size_t count)
{
	static const struct arg none;

	return add_event(writer, event, lane, (struct arg_source){ count ? args : &none, count });
}

static int add_flow_end(struct chrome_writer *writer, struct text opening, uint64_t id,
			const struct launch_end *end)
{
	struct buffer *out = &writer->output->buffer;
	const struct track *track = writer->tracks.trace->tracks.items[end->track];
	struct text address;

	if (prepare_record(writer) < 0 ||
	    chrome_tracks_address(&writer->tracks, track, end->lane, &address) < 0)
		return -1;
	buffer_add_text(out, opening);
	buffer_add_text(out, TEXT(",\"cat\":\"launch_flow\",\"name\":\"launch\","));
	buffer_add_text(out, address);
	buffer_add_text(out, TEXT(",\"ts\":"));
	picos_write_us(out, end->start + writer->layout.shift);
	buffer_add_text(out, TEXT(",\"id\":"));
	buffer_add_u64(out, id);
	buffer_add_text(out, TEXT(RECORD_END));
	return 0;
}

static int add_flow(void *context, const struct launch_end *launch, const struct launch_end *work)
{
	struct chrome_writer *writer = context;
	uint64_t id = renumber_fresh(&writer->ids);

	if (add_flow_end(writer, TEXT("{\"ph\":\"s\""), id, launch) < 0)
		return -1;
	return add_flow_end(writer, TEXT("{\"ph\":\"f\",\"bp\":\"e\""), id, work);
}

static int name_idle_tracks(struct chrome_writer *writer)
{
	const struct trace *trace = writer->tracks.trace;
	struct text address;

	for (size_t i = 0; i < trace->processes.count; i++)
		if (prepare_record(writer) < 0 ||
		    chrome_tracks_name_process(&writer->tracks, trace->processes.items[i]) < 0)
			return -1;
	for (size_t i = 0; i < trace->tracks.count; i++) {
		const struct track *track = trace->tracks.items[i];

		if (!track->lane_of &&
		    (prepare_record(writer) < 0 ||
		     chrome_tracks_address(&writer->tracks, track, 0, &address) < 0))
			return -1;
	}
	return 0;
}

int chrome_end_trace(struct chrome_writer *writer)
{
	if (prepare_record(writer) < 0 || name_idle_tracks(writer) < 0 ||
	    launches_each_pair(&writer->launches, add_flow, writer, writer->error) < 0)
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

static int add_seated(void *context, const struct event *event, const struct seat *seat)
{
	return chrome_add_event(context, event, seat->lane);
}

int export_as_chrome(struct export *export)
{
	struct chrome_layout layout = { export->shift, export_adds_flows(export), NULL };
	struct chrome_writer writer;
	struct export_sink sink = { &writer, add_seated, chrome_add_header };
	int status = 0;

	chrome_open(&writer, export->output, export->trace->error);
	if (chrome_begin_trace(&writer, export->trace, &layout) < 0 ||
	    export_scan(export, &sink) < 0 ||
	    chrome_add_derived(&writer, &export->derived, export->lanes != NULL) < 0 ||
	    chrome_end_trace(&writer) < 0 || chrome_finish(&writer, export_base_ns(export)) < 0)
		status = -1;
	chrome_release(&writer);
	return status;
}
