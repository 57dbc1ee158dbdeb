#include "edit/filter/amended.h"

#include "base/wire_write.h"
#include "base/xplane_tags.h"
#include "write/privacy/words.h"

/* Producers count from 1, and give an id to every string that a stat refers to. */
#define OP_KEY_ID 0xFFFFFFF

static void add_value(struct buffer *out, const struct event *event, struct text key,
		      struct text value, bool is_end)
{
	const char *brace = text_is(key, "\"args\"") ? text_find(value, "{") : NULL;
	bool is_retimed = event->flags & EVENT_RETIMED;

	if (is_retimed && text_is(key, "\"ts\"")) {
		picos_write_us(out, is_end ? event_end(event) : event->start);
	} else if (is_retimed && text_is(key, "\"dur\"")) {
		picos_write_us(out, event->duration);
	} else if (brace && (event->flags & EVENT_GRID_IN_THREADS) && text_find(value, "\"") &&
		   !text_find(value, "\"grid_unit\"")) {
		buffer_add_string(out, "{\"grid_unit\":\"threads\",");
		buffer_add_text(out, text_between(brace + 1, text_end(value)));
	} else {
		buffer_add_text(out, value);
	}
}

void amended_json(struct buffer *out, const struct event *event, struct text record, bool is_end)
{
	for (const char *quote; (quote = text_find(record, "\""));) {
		struct text member = text_between(quote, text_end(record));
		struct text key = { quote, json_string_size(member) };
		const char *colon = text_find(text_from(member, key.size), ":");

		if (!colon)
			break;

		struct text value = text_between(colon + 1, text_end(record));

		value.size = json_value_size(value);
		buffer_add_text(out, text_between(record.data, value.data));
		add_value(out, event, key, value, is_end);
		record = text_between(text_end(value), text_end(record));
	}
	buffer_add_text(out, record);
}

static void add_retimed(struct buffer *out, struct text payload, const struct amendment *amendment)
{
	struct wire wire = wire_over(payload);
	struct wire_field field;
	uint64_t offset = 0;
	uint64_t duration = 0;

	for (const char *at = wire.at; wire_next(&wire, &field); at = wire.at) {
		if (field.tag == XEVENT_OFFSET_PS)
			offset = field.value;
		else if (field.tag == XEVENT_DURATION_PS)
			duration = field.value;
		else
			buffer_add_text(out, text_between(at, wire.at));
	}
	wire_put_uint(out, XEVENT_OFFSET_PS >> 3, offset + (uint64_t)amendment->shift);
	wire_put_uint(out, XEVENT_DURATION_PS >> 3, duration - (uint64_t)amendment->cut);
}

void amended_xevent(struct buffer *out, struct text payload, const struct amendment *amendment,
		    struct text op)
{
	size_t event = wire_open(out, XLINE_EVENT >> 3);

	if (amendment)
		add_retimed(out, payload, amendment);
	else
		buffer_add_text(out, payload);
	if (op.size) {
		size_t stat = wire_open(out, XEVENT_STAT >> 3);

		wire_put_uint(out, XSTAT_METADATA_ID >> 3, OP_KEY_ID);
		wire_put_bytes(out, XSTAT_STRING >> 3, op);
		wire_close(out, stat);
	}
	wire_close(out, event);
}

void amended_add_op_key(struct buffer *plane)
{
	size_t entry = wire_open(plane, XPLANE_STAT_METADATA >> 3);

	wire_put_uint(plane, XENTRY_KEY >> 3, OP_KEY_ID);

	size_t metadata = wire_open(plane, XENTRY_VALUE >> 3);

	wire_put_uint(plane, XMETADATA_ID >> 3, OP_KEY_ID);
	wire_put_bytes(plane, XMETADATA_NAME >> 3, TEXT("framework_op"));
	wire_close(plane, metadata);
	wire_close(plane, entry);
}
