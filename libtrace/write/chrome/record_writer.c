#include "write/chrome/record_writer.h"

#include "trace/trace.h"
#include "write/escape.h"
#include "write/privacy/environment.h"

void record_writer_begin(struct record_writer *writer, struct buffer *out,
			 const struct trace *trace, wide_picos shift, struct renumbering *ids)
{
	writer->shift = shift;
	writer->args.out = out;
	writer->args.as_strings = trace_format_is(trace, FORMAT_HAS_XEVENTS);
	writer->args.ids = ids;
}

void record_writer_release(struct record_writer *writer)
{
	json_args_release(&writer->args);
	buffer_release(&writer->step_name);
}

static int add_extra(void *context, const struct arg *extra)
{
	struct record_writer *writer = context;
	struct buffer *out = writer->args.out;

	buffer_add_byte(out, ',');
	escape_json(out, extra->key);
	buffer_add_byte(out, ':');
	if (writer->keeps_ids)
		escape_json_arg(out, extra);
	else
		renumber_extra(writer->args.ids, extra, out);
	return 0;
}

static int add_arg(void *context, const struct arg *arg)
{
	struct record_writer *writer = context;

	if (writer->seeks_step_name && arg->type == ARG_STRING && text_is(arg->key, "step_name")) {
		writer->step_name.size = 0;
		buffer_add_text(&writer->step_name, arg->text);
	}
	return json_args_add(&writer->args, arg);
}

static bool can_copy_args(const struct record_writer *writer, const struct event *event)
{
	struct text args = event->args;

	return trace_format_is(event->trace, FORMAT_HAS_JSON_RECORDS) && !writer->args.ids &&
	       event->kind != KIND_METADATA &&
	       !(event->flags & (EVENT_PAIRED | EVENT_BAD_UTF8 | EVENT_GRID_IN_THREADS)) &&
	       !json_args_has_implied(event) && text_starts(args, "{") &&
	       memchr(args.data, '"', args.size) && !memchr(args.data, '\\', args.size) &&
	       !may_name_environment(args);
}

/* A line of valid JSON never ends inside a string. */
static void add_as_one_line(struct buffer *out, struct text json)
{
	for (struct text line; text_split(&json, '\n', &line);) {
		while (json.size && json.data[0] == ' ')
			json = text_from(json, 1);
		buffer_add(out, line.data, line.size - text_ends(line, "\r"));
	}
}

static int add_args(struct record_writer *writer, const struct event *event)
{
	struct buffer *out = writer->args.out;
	size_t before = out->size;

	buffer_add_text(out, TEXT(",\"args\":"));
	if (can_copy_args(writer, event)) {
		add_as_one_line(out, event->args);
		return 0;
	}
	json_args_open(&writer->args);
	if (copied_each_arg(event, add_arg, writer) < 0)
		return -1;
	json_args_add_implied(&writer->args, event);
	json_args_close(&writer->args);
	if (!writer->args.count)
		out->size = before;
	return 0;
}

static void add_times(struct record_writer *writer, const struct event *event)
{
	struct buffer *out = writer->args.out;

	if (event->kind == KIND_METADATA)
		return;
	buffer_add_text(out, TEXT(",\"ts\":"));
	picos_write_us(out, event->start + (event->flags & EVENT_UNTIMED ? 0 : writer->shift));
	if (event->phase != 'X')
		return;
	buffer_add_text(out, TEXT(",\"dur\":"));
	picos_write_us(out, event->duration || !writer->args.as_strings ? event->duration : 1);
}

static int add_record(struct record_writer *writer, const struct event *event, struct text name,
		      struct text address)
{
	struct buffer *out = writer->args.out;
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
	writer->keeps_ids = !writer->args.ids || event->kind == KIND_COUNTER;
	if ((event->source &&
	     (copied_each_extra(event, add_extra, writer) < 0 || add_args(writer, event) < 0)) ||
	    writer->step_name.failed)
		return fail_memory(event->trace->error);
	buffer_add_text(out, TEXT(RECORD_END));
	return 0;
}

int record_write(struct record_writer *writer, const struct event *event, struct text address)
{
	struct buffer *out = writer->args.out;
	size_t start = out->size;

	writer->step_name.size = 0;
	writer->seeks_step_name = writer->args.as_strings;
	if (add_record(writer, event, event->name, address) < 0)
		return -1;
	if (!writer->step_name.size)
		return 0;
	/* jax.profiler shows a step under that name, which is too rare to look for beforehand. */
	out->size = start;
	writer->seeks_step_name = false;
	return add_record(writer, event, buffer_text(&writer->step_name), address);
}

void record_write_flow(struct record_writer *writer, struct text opening, struct text address,
		       wide_picos time, uint64_t id)
{
	struct buffer *out = writer->args.out;

	buffer_add_text(out, opening);
	buffer_add_text(out, TEXT(",\"cat\":\"launch_flow\",\"name\":\"launch\","));
	buffer_add_text(out, address);
	buffer_add_text(out, TEXT(",\"ts\":"));
	picos_write_us(out, time + writer->shift);
	buffer_add_text(out, TEXT(",\"id\":"));
	buffer_add_u64(out, id);
	buffer_add_text(out, TEXT(RECORD_END));
}
