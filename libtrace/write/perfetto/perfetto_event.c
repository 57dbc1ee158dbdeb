#include "write/perfetto/perfetto_event.h"

#include "write/perfetto/perfetto_packet.h"
#include "write/privacy/environment.h"
#include "write/proto_string.h"
#include "write/typed_arg.h"

/* Once a table holds this much, new strings are written in place. */
#define TABLE_BYTES ((size_t)4 << 20)
#define ENTRY_OVERHEAD 48

enum string_use {
	AS_CATEGORY,
	AS_NAME,
	AS_KEY,
	AS_VALUE,
};

static const struct {
	uint32_t table;
	uint32_t by_iid;
	uint32_t in_place;
} field_numbers[] = {
	[AS_CATEGORY] = { INTERNED_CATEGORIES, TRACK_EVENT_CATEGORY_IIDS, TRACK_EVENT_CATEGORIES },
	[AS_NAME] = { INTERNED_EVENT_NAMES, TRACK_EVENT_NAME_IID, TRACK_EVENT_NAME },
	[AS_KEY] = { INTERNED_ANNOTATION_NAMES, ANNOTATION_NAME_IID, ANNOTATION_NAME },
	[AS_VALUE] = { INTERNED_ANNOTATION_STRINGS, ANNOTATION_STRING_IID, ANNOTATION_STRING },
};

void perfetto_encoder_release(struct perfetto_encoder *encoder)
{
	for (size_t i = 0; i < COUNT_OF(encoder->tables); i++)
		names_release(&encoder->tables[i].names);
}

static void define(struct buffer *out, enum string_use use, uint64_t iid, struct text text)
{
	size_t packet = perfetto_open_packet(out);

	wire_put_uint(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_USES_INTERNED);

	size_t data = wire_open(out, PACKET_INTERNED_DATA);
	size_t entry = wire_open(out, field_numbers[use].table);

	wire_put_uint(out, INTERNED_IID, iid);
	proto_put_string(out, INTERNED_TEXT, text);
	wire_close(out, entry);
	wire_close(out, data);
	wire_close(out, packet);
}

static int put_string(struct perfetto_encoder *encoder, enum string_use use, struct text text)
{
	struct intern_table *table = &encoder->tables[use];
	uint32_t id;

	if (!names_find(&table->names, text, &id)) {
		if (table->bytes + text.size > TABLE_BYTES) {
			proto_put_string(encoder->fields, field_numbers[use].in_place, text);
			return 0;
		}
		if (names_intern(&table->names, text, &id, encoder->error) < 0)
			return -1;
		table->bytes += text.size + ENTRY_OVERHEAD;
		define(encoder->packets, use, id + (uint64_t)1, text);
	}
	wire_put_uint(encoder->fields, field_numbers[use].by_iid, id + (uint64_t)1);
	return 0;
}

static int put_value(struct perfetto_encoder *encoder, struct arg arg)
{
	struct buffer *out = encoder->fields;

	switch (arg.type) {
	case ARG_STRING:
		return put_string(encoder, AS_VALUE, arg.text);
	case ARG_BYTES:
		return put_string(encoder, AS_VALUE, TEXT("<opaque bytes>"));
	case ARG_INT:
		wire_put_int(out, ANNOTATION_INT, arg.integer);
		break;
	case ARG_UINT:
		wire_put_uint(out, ANNOTATION_UINT, arg.natural);
		break;
	case ARG_DOUBLE:
		wire_put_double(out, ANNOTATION_DOUBLE, arg.real);
		break;
	case ARG_JSON:
		/* Perfetto has a field for JSON, but version 52 can crash on what it holds. */
		if (!text_is(arg.text, "true") && !text_is(arg.text, "false"))
			return put_string(encoder, AS_VALUE, arg.text);
		wire_put_uint(out, ANNOTATION_BOOL, arg.text.data[0] == 't');
		break;
	}
	return 0;
}

static int put_annotation(void *context, const struct arg *arg)
{
	struct perfetto_encoder *encoder = context;
	size_t annotation = wire_open(encoder->fields, TRACK_EVENT_ANNOTATIONS);

	if (put_string(encoder, AS_KEY, arg->key) < 0 || put_value(encoder, typed_arg(arg)) < 0)
		return -1;
	wire_close(encoder->fields, annotation);
	return 0;
}

static int put_number(struct perfetto_encoder *encoder, struct text key, uint64_t number)
{
	return put_annotation(encoder,
			      &(struct arg){ .key = key, .type = ARG_UINT, .natural = number });
}

int perfetto_encode(struct perfetto_encoder *encoder, const struct event *event)
{
	struct text category = event_portable_category(event);

	if (put_string(encoder, AS_NAME, event->name) < 0 ||
	    (category.size && put_string(encoder, AS_CATEGORY, category) < 0))
		return -1;
	if (copied_each_arg(event, put_annotation, encoder) < 0)
		return -1;
	if (event->occurrences > 1 &&
	    put_number(encoder, TEXT(UNTIMED_COUNT_KEY), event->occurrences) < 0)
		return -1;
	/* With no start it becomes an instant, and its length would be lost. */
	if (event->flags & EVENT_UNTIMED && event->phase == 'X')
		return put_number(encoder, TEXT(UNTIMED_DURATION_KEY), (uint64_t)event->duration);
	return 0;
}
