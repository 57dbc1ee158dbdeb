#include "capture/reply.h"

#include <inttypes.h>

#define RESPONSE_TOOL_DATA WIRE_TAG(6, WIRE_BYTES)
#define RESPONSE_EMPTY_TRACE WIRE_TAG(7, WIRE_VARINT)
#define RESPONSE_XSPACE WIRE_TAG(8, WIRE_BYTES)
#define TOOL_NAME WIRE_TAG(1, WIRE_BYTES)
#define TOOL_DATA WIRE_TAG(2, WIRE_BYTES)

#define MESSAGE_MAX UINT32_MAX

static int fail_malformed(const struct reply *reply, struct error *error)
{
	return fail(error,
		    "the reply is malformed at byte %" PRIu64
		    "; check that the port is the profiler's",
		    reply->offset);
}

static int offer_trace(struct reply *reply, enum reply_source source, struct error *error)
{
	if (source < reply->source)
		return 0;
	reply->payload = REPLY_PAYLOAD_TRACE;
	/* Protobuf merges the repeats of a message, and so does joining their bytes. */
	if (source == REPLY_XSPACE && reply->source == REPLY_XSPACE)
		return 0;
	reply->source = source;
	reply->trace_size = 0;
	return reply->begin(reply->context, error);
}

static int start_tool_field(struct reply *reply, uint32_t tag, struct error *error)
{
	struct text name = { reply->tool_name, reply->tool_name_size };

	if (reply->offset + reply->payload_left > reply->tool_end)
		return fail_malformed(reply, error);
	if (tag == TOOL_NAME) {
		reply->tool_name_size = 0;
		if (reply->payload_left <= sizeof(reply->tool_name))
			reply->payload = REPLY_PAYLOAD_TOOL_NAME;
	} else if (tag == TOOL_DATA && text_is(name, "xplane.pb")) {
		return offer_trace(reply, REPLY_TOOL_DATA, error);
	}
	return 0;
}

static int start_field(struct reply *reply, const struct wire_field *field, struct error *error)
{
	reply->payload = REPLY_PAYLOAD_SKIPPED;
	reply->payload_left = (field->tag & 7) == WIRE_BYTES ? field->value : 0;
	if (reply->payload_left > MESSAGE_MAX)
		return fail_malformed(reply, error);
	if (reply->tool_end)
		return start_tool_field(reply, field->tag, error);
	if (field->tag == RESPONSE_XSPACE)
		return offer_trace(reply, REPLY_XSPACE, error);
	if (field->tag == RESPONSE_EMPTY_TRACE) {
		reply->says_empty = field->value != 0;
	} else if (field->tag == RESPONSE_TOOL_DATA) {
		reply->tool_end = reply->offset + reply->payload_left;
		reply->payload_left = 0;
		reply->tool_name_size = 0;
	}
	return 0;
}

static int take_head_byte(struct reply *reply, char byte, struct error *error)
{
	struct wire_field field;

	reply->head[reply->head_size++] = byte;

	struct wire wire = wire_over((struct text){ reply->head, reply->head_size });

	if (!wire_head(&wire, &field))
		return reply->head_size < sizeof(reply->head) ? 0 : fail_malformed(reply, error);
	reply->head_size = 0;
	return start_field(reply, &field, error);
}

static int take_payload(struct reply *reply, struct text bytes, struct error *error)
{
	reply->payload_left -= bytes.size;
	if (reply->payload == REPLY_PAYLOAD_TOOL_NAME) {
		memcpy(reply->tool_name + reply->tool_name_size, bytes.data, bytes.size);
		reply->tool_name_size += bytes.size;
	} else if (reply->payload == REPLY_PAYLOAD_TRACE) {
		reply->trace_size += bytes.size;
		return reply->write(reply->context, bytes, error);
	}
	return 0;
}

int reply_feed(struct reply *reply, struct text bytes, struct error *error)
{
	while (bytes.size) {
		uint64_t wanted = reply->payload_left ? reply->payload_left : 1;
		struct text piece = { bytes.data, wanted < bytes.size ? wanted : bytes.size };

		reply->offset += piece.size;
		bytes = text_from(bytes, piece.size);
		if ((reply->payload_left ? take_payload(reply, piece, error)
					 : take_head_byte(reply, *piece.data, error)) < 0)
			return -1;
		if (reply->offset == reply->tool_end && !reply->head_size)
			reply->tool_end = 0;
	}
	return 0;
}

int reply_finish(const struct reply *reply, struct error *error)
{
	if (reply->head_size || reply->payload_left || reply->tool_end)
		return fail_malformed(reply, error);
	return 0;
}
