/* What PyTorch and our own writer keep of a Chrome trace's header. */
#include "read/json/lex.h"
#include "read/perfetto/reader.h"

/* A padded copy, until the next call. It is empty unless the text is valid JSON. */
static int copy_json(struct perfetto_reader *reader, struct text text, struct text *json)
{
	struct buffer *copy = &reader->relay.scratch;

	copy->size = 0;
	buffer_add_text(copy, text);

	char *padding = buffer_room(copy, JSON_PADDING);

	if (!padding || copy->failed)
		return fail_memory(reader->relay.trace->error);
	memset(padding, 0, JSON_PADDING);

	const char *start = json_space(copy->data);
	const char *end = json_value(start, JSON_DEPTH_LIMIT, &(unsigned){ 0 });

	*json = end && json_space(end) == padding ? text_between(start, end) : TEXT("");
	return 0;
}

static int deliver_metadata(struct perfetto_reader *reader, struct text bundle)
{
	struct wire wire = wire_over(bundle);
	struct text entry;
	int status = 0;

	while (!status && wire_next_member(&wire, BYTES_TAG(CHROME_METADATA), &entry)) {
		struct arg member = { wire_member(entry, BYTES_TAG(METADATA_NAME)), ARG_JSON,
				      .text = TEXT("") };

		/* The packets' times have no such origin. */
		if (text_is(member.key, "baseTimeNanoseconds") ||
		    text_is(member.key, "traceEvents") || text_find(member.key, "command"))
			continue;
		status = copy_json(reader, wire_member(entry, BYTES_TAG(METADATA_JSON)),
				   &member.text);
		if (!status && member.text.size)
			status = relay_header(&reader->relay, NULL, &member);
	}
	return status;
}

/* A process's stats are text or numbers, as in an XPlane. */
static int deliver_member(struct perfetto_reader *reader, const struct process *process,
			  const struct json_member *member)
{
	struct arg arg = { member->key, ARG_JSON, .text = member->value };
	char *room = malloc(member->key.size + member->value.size + 1);

	if (!room)
		return fail_memory(reader->relay.trace->error);
	arg.key = json_unescape(member->key, room);
	if (process && text_starts(member->value, "\""))
		arg = (struct arg){ arg.key, ARG_STRING,
				    .text = json_unescape(json_content(member->value),
							  room + member->key.size) };

	int status =
		text_is(arg.key, "traceEvents") ? 0 : relay_header(&reader->relay, process, &arg);

	free(room);
	return status;
}

int deliver_header(struct perfetto_reader *reader, const struct packet *packet)
{
	if (packet->subject == PACKET_CHROME_EVENTS)
		return deliver_metadata(reader, packet->payload);

	uint64_t uuid = wire_number(packet->payload, VARINT_TAG(OWN_HEADER_PROCESS_UUID));
	struct descriptor *descriptor = uuid ? descriptors_find(&reader->descriptors, uuid) : NULL;
	const struct process *process =
		descriptor ? descriptor_process(&reader->descriptors, descriptor) : NULL;
	struct json_member member;
	struct text object;
	int status = 0;

	if ((uuid && !process) ||
	    copy_json(reader, wire_member(packet->payload, BYTES_TAG(OWN_HEADER_JSON)), &object) <
		    0)
		return -1;
	if (!text_starts(object, "{"))
		packet_note(reader->relay.trace, &cause_bad_packet, packet->offset);
	for (const char *at = object.data;
	     !status && text_starts(object, "{") && json_next_member(&at, &member);)
		status = deliver_member(reader, process, &member);
	return status;
}
