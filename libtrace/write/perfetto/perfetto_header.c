#include "write/perfetto/perfetto_header.h"

#include "write/escape.h"
#include "write/perfetto/perfetto_packet.h"
#include "write/privacy/environment.h"

/* Begins a packet whose JSON, of this size, the caller writes next. */
static void begin_packet(struct buffer *out, uint64_t process_uuid, uint64_t size)
{
	size_t inner = 1 + wire_varint_size(process_uuid) + 1 + wire_varint_size(size) + size;

	wire_put_length(out, TRACE_PACKET,
			wire_varint_size(BYTES_TAG(PACKET_OWN_HEADER)) + wire_varint_size(inner) +
				inner);
	wire_put_length(out, PACKET_OWN_HEADER, inner);
	wire_put_uint(out, OWN_HEADER_PROCESS_UUID, process_uuid);
	wire_put_length(out, OWN_HEADER_JSON, size);
}

static int add_copied(void *context, const struct arg *arg)
{
	struct perfetto_header *header = context;
	const struct export *export = header->tracks->export;
	bool has_text = arg->type == ARG_STRING || arg->type == ARG_JSON;
	size_t used = header->process ? 0 : (size_t)header->members.members.size;

	/* Escapes can make text six times as long. */
	if (arg->type == ARG_BYTES ||
	    (has_text &&
	     used + arg->text.size * (arg->type == ARG_STRING ? 6 : 1) > PERFETTO_PACKET_LIMIT / 2))
		return 0;
	if (!header->process)
		return chrome_header_add(&header->members, arg, export->trace->error);
	header->stat.size = 0;
	buffer_add_byte(&header->stat, '{');
	escape_json(&header->stat, arg->key);
	buffer_add_byte(&header->stat, ':');
	escape_json_arg(&header->stat, arg);
	buffer_add_byte(&header->stat, '}');
	if (header->stat.failed)
		return fail_memory(export->trace->error);
	if (perfetto_describe_process(header->tracks, header->process) < 0)
		return -1;
	begin_packet(&export->output->buffer, perfetto_process_uuid(header->process),
		     header->stat.size);
	return output_write(export->output, buffer_text(&header->stat));
}

int perfetto_header_add(struct perfetto_header *header, const struct process *process,
			const struct arg *arg)
{
	header->process = process;
	return copied_arg(SUBJECT_JOB, arg, add_copied, header,
			  header->tracks->export->trace->error);
}

int perfetto_header_add_record(struct perfetto_header *header, const struct event *event)
{
	header->process = event->track->process;
	return text_is(event->name, "process_stats") ? copied_each_arg(event, add_copied, header)
						     : 0;
}

int perfetto_header_write(struct perfetto_header *header)
{
	const struct export *export = header->tracks->export;
	struct buffer *out = &export->output->buffer;
	struct error *error = export->trace->error;
	/* Each of the others has a comma before it. */
	struct text first = TEXT("{\"displayTimeUnit\":\"ns\"");

	if (chrome_header_end_trace(&header->members, export->trace, false, error) < 0)
		return -1;
	if (!header->members.members.size)
		return 0;
	begin_packet(out, 0, first.size + header->members.members.size + 1);
	buffer_add_text(out, first);
	if (chrome_header_write(&header->members, export->output, error) < 0)
		return -1;
	buffer_add_byte(out, '}');
	return 0;
}

void perfetto_header_release(struct perfetto_header *header)
{
	chrome_header_release(&header->members);
	buffer_release(&header->stat);
}
