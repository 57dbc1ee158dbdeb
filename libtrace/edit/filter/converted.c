/* Any other format to Chrome JSON. */
#include "edit/filter/filter.h"
#include "trace/losses.h"
#include "write/chrome/chrome.h"

struct copy {
	struct filter *filter;
	struct chrome_writer writer;
	struct buffer written;
};

static int take_member(void *context, const struct process *process, const struct arg *arg)
{
	struct copy *copy = context;

	if (copy->filter->options.scrub && (process || !scrub_keeps_header(arg->key)))
		return 0;
	return chrome_add_header(&copy->writer, process, arg);
}

/* The writer flushes only before a record, so all that it wrote since `start` is still at hand. */
static void scrub_since(struct copy *copy, uint64_t start)
{
	struct output *output = copy->writer.output;
	size_t kept = start > output->flushed ? (size_t)(start - output->flushed) : 0;

	copy->written.size = 0;
	buffer_add_text(&copy->written, text_from(buffer_text(&output->buffer), kept));
	output->buffer.size = kept;
	output->buffer.failed |= copy->written.failed;
	scrub_json(&copy->filter->scrubber, &output->buffer, buffer_text(&copy->written));
}

static int take_event(void *context, const struct event *event)
{
	struct copy *copy = context;
	const struct output *output = copy->writer.output;
	uint64_t start = output->flushed + output->buffer.size;
	int verdict = filter_judge(copy->filter, event);

	if (verdict <= 0)
		return verdict;
	if (chrome_add_event(&copy->writer, event, 0) < 0)
		return -1;
	if (copy->filter->options.scrub)
		scrub_since(copy, start);
	return 0;
}

static int scrub_name(struct copy *copy, struct text *name)
{
	struct trace *trace = copy->filter->trace;

	copy->written.size = 0;
	scrub_text(&copy->filter->scrubber, &copy->written, *name);
	return copy->written.failed ? fail_memory(trace->error)
				    : trace_keep(trace, buffer_text(&copy->written), name);
}

/* Tracks that have no event left are named at the end, outside any event's record. */
static int scrub_track_names(struct copy *copy)
{
	const struct trace *trace = copy->filter->trace;

	for (size_t i = 0; i < trace->processes.count; i++)
		if (scrub_name(copy, &trace->processes.items[i]->name) < 0)
			return -1;
	for (size_t i = 0; i < trace->tracks.count; i++)
		if (scrub_name(copy, &trace->tracks.items[i]->name) < 0)
			return -1;
	return 0;
}

static int add_losses(struct copy *copy)
{
	for (enum loss loss = 0; loss < LOSS_COUNT; loss++) {
		struct arg warning = { .key = TEXT("warnings"),
				       .type = ARG_STRING,
				       .text = loss_line(loss) };

		if ((filter_losses(copy->filter) & LOSS_BIT(loss)) &&
		    chrome_add_header(&copy->writer, NULL, &warning) < 0)
			return -1;
	}
	return 0;
}

int filter_write_converted(struct filter *filter, struct output *output)
{
	struct trace *trace = filter->trace;
	struct copy copy = { .filter = filter };
	struct chrome_layout layout = { .adds_flows =
						!(filter->dropped_kinds & KIND_BIT(KIND_FLOW)) };
	struct sink sink = { .context = &copy, .event = take_event, .header = take_member };
	int status = 0;

	/* Tracks must have their names, and verdicts be final, before the first record. */
	if (!trace->passes && filter_preview(filter) < 0)
		return -1;
	chrome_open(&copy.writer, output, trace->error);
	if (chrome_begin_trace(&copy.writer, trace, &layout) < 0 || filter_scan(filter, sink) < 0 ||
	    (filter->options.scrub && scrub_track_names(&copy) < 0) || add_losses(&copy) < 0 ||
	    chrome_end_trace(&copy.writer) < 0 || chrome_finish(&copy.writer, trace->base_ns) < 0)
		status = -1;
	chrome_release(&copy.writer);
	buffer_release(&copy.written);
	return status;
}
