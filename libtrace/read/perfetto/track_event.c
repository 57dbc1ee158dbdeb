#include "read/perfetto/track_event.h"

#include <jansson.h>

enum {
	NESTING_MAX = 32,
	CATEGORIES_SIZE_MAX = 1024
};

static bool is_flow_field(uint32_t number)
{
	return number == TRACK_EVENT_FLOW_IDS || number == TRACK_EVENT_TERMINATING_FLOW_IDS ||
	       number == TRACK_EVENT_OLD_FLOW_IDS || number == TRACK_EVENT_OLD_TERMINATING_FLOW_IDS;
}

static void decode_legacy(struct track_event *event, struct text legacy)
{
	uint64_t phase = wire_number(legacy, VARINT_TAG(LEGACY_PHASE));

	event->type = phase == 'B'   ? TYPE_SLICE_BEGIN
		      : phase == 'E' ? TYPE_SLICE_END
		      : phase == 'X' ? TYPE_WHOLE_SLICE
				     : TYPE_INSTANT;
	event->duration_us = wire_number(legacy, VARINT_TAG(LEGACY_DURATION_US));
	if (!event->name_iid)
		event->name_iid = wire_number(legacy, VARINT_TAG(LEGACY_NAME_IID));
}

bool track_event_decode(struct track_event *event, struct text bytes, uint32_t generation,
			bool skims)
{
	struct wire wire = wire_over(bytes);
	struct wire_field field;
	struct text legacy = { 0 };

	*event = (struct track_event){ bytes, generation, .name = TEXT(""), .category = TEXT("") };
	while (wire_next(&wire, &field)) {
		switch (field.tag) {
		case VARINT_TAG(TRACK_EVENT_TYPE):
			event->type = field.value <= TYPE_COUNTER ? (unsigned)field.value : 0;
			break;
		case VARINT_TAG(TRACK_EVENT_TRACK_UUID):
			event->track = field.value;
			event->has_track = true;
			break;
		case VARINT_TAG(TRACK_EVENT_NAME_IID):
			event->name_iid = field.value;
			break;
		case BYTES_TAG(TRACK_EVENT_NAME):
			event->name = field.bytes;
			break;
		case VARINT_TAG(TRACK_EVENT_CATEGORY_IIDS):
			event->category_iid = field.value;
			event->categories++;
			break;
		case BYTES_TAG(TRACK_EVENT_CATEGORY_IIDS): /* packed, so there may be several */
			event->categories += 2;
			break;
		case BYTES_TAG(TRACK_EVENT_CATEGORIES):
			event->category = field.bytes;
			event->categories++;
			break;
		case BYTES_TAG(TRACK_EVENT_ANNOTATIONS):
			if (skims && event->type && event->has_track && event->categories)
				return true;
			break;
		case BYTES_TAG(TRACK_EVENT_LEGACY):
			legacy = field.bytes;
			break;
		default:
			event->has_flows |= is_flow_field(field.tag >> 3);
		}
	}
	if (!event->type && legacy.size)
		decode_legacy(event, legacy);
	return !wire.broken;
}

/* False if it was lost. */
static bool add_category(const struct sequences *sequences, uint32_t generation, uint64_t iid,
			 struct buffer *list)
{
	const struct interned *category =
		sequences_find(sequences, generation, TABLE_OF_CATEGORIES, iid);

	if (category)
		buffer_add_text(list, category->text);
	buffer_add_byte(list, ',');
	return category;
}

static int join_categories(struct sequences *sequences, const struct track_event *event,
			   struct interned **category)
{
	struct wire wire = wire_over(event->bytes);
	struct buffer list = { 0 };
	struct wire_field field;
	int status = 1;

	while (status && list.size < CATEGORIES_SIZE_MAX && wire_next(&wire, &field)) {
		struct wire packed = wire_over(
			field.tag == BYTES_TAG(TRACK_EVENT_CATEGORY_IIDS) ? field.bytes : TEXT(""));

		if (field.tag == VARINT_TAG(TRACK_EVENT_CATEGORY_IIDS))
			status = add_category(sequences, event->generation, field.value, &list);
		while (status && list.size < CATEGORIES_SIZE_MAX &&
		       wire_varint(&packed, &field.value))
			status = add_category(sequences, event->generation, field.value, &list);
		if (field.tag == BYTES_TAG(TRACK_EVENT_CATEGORIES)) {
			buffer_add_text(&list, field.bytes);
			buffer_add_byte(&list, ',');
		}
	}
	list.size -= list.size > 0;
	if (list.failed)
		status = fail_memory(sequences->trace->error);
	else if (status && !(*category = sequences_intern(sequences, buffer_text(&list))))
		status = -1;
	buffer_release(&list);
	return status;
}

int track_event_category(struct sequences *sequences, const struct track_event *event,
			 struct interned **category)
{
	if (event->categories > 1)
		return join_categories(sequences, event, category);
	if (event->category_iid) {
		*category = sequences_find(sequences, event->generation, TABLE_OF_CATEGORIES,
					   event->category_iid);
		return *category != NULL;
	}
	*category = sequences_intern(sequences, event->category);
	return *category ? 1 : -1;
}

int track_event_each_flow(struct text bytes, flow_visitor *visit, void *context)
{
	struct wire wire = wire_over(bytes);
	struct wire_field field;
	int status = 0;

	while (!status && wire_next(&wire, &field)) {
		uint32_t number = field.tag >> 3;
		bool is_last = number == TRACK_EVENT_TERMINATING_FLOW_IDS ||
			       number == TRACK_EVENT_OLD_TERMINATING_FLOW_IDS;
		struct wire packed =
			wire_over((field.tag & 7) == WIRE_BYTES ? field.bytes : TEXT(""));

		if (!is_flow_field(number))
			continue;
		if ((field.tag & 7) != WIRE_BYTES)
			status = visit(context, field.value, is_last);
		while (!status &&
		       (number >= TRACK_EVENT_FLOW_IDS ? wire_fixed(&packed, 8, &field.value)
						       : wire_varint(&packed, &field.value)))
			status = visit(context, field.value, is_last);
	}
	return status;
}

struct annotations {
	const struct sequences *sequences;
	uint32_t generation;
};

/* What was lost is empty. */
static struct text interned_text(const struct annotations *annotations, enum interned_table table,
				 uint64_t iid, name_number **number)
{
	struct interned *found =
		sequences_find(annotations->sequences, annotations->generation, table, iid);

	if (number)
		*number = found ? &found->number : NULL;
	return found ? found->text : TEXT("");
}

/* The field that has its value: ANNOTATION_MEMBERS, say. Unless that nests, `arg` then has it. */
static uint32_t read_annotation(const struct annotations *annotations, struct text bytes,
				struct arg *arg)
{
	struct wire wire = wire_over(bytes);
	struct wire_field field;
	uint32_t form = 0;

	*arg = (struct arg){ .key = TEXT(""), .type = ARG_JSON, .text = TEXT("null") };
	while (wire_next(&wire, &field)) {
		switch (field.tag) {
		case VARINT_TAG(ANNOTATION_NAME_IID):
			arg->key = interned_text(annotations, TABLE_OF_KEYS, field.value, NULL);
			continue;
		case BYTES_TAG(ANNOTATION_NAME):
			arg->key = field.bytes;
			continue;
		case VARINT_TAG(ANNOTATION_BOOL):
			*arg = (struct arg){ arg->key, ARG_JSON,
					     .text = text_of(field.value ? "true" : "false") };
			break;
		case VARINT_TAG(ANNOTATION_UINT):
		case VARINT_TAG(ANNOTATION_POINTER):
			*arg = (struct arg){ arg->key, ARG_UINT, .natural = field.value };
			break;
		case VARINT_TAG(ANNOTATION_INT):
			*arg = (struct arg){ arg->key, ARG_INT, .integer = (int64_t)field.value };
			break;
		case WIRE_TAG(ANNOTATION_DOUBLE, WIRE_FIXED64):
			*arg = (struct arg){ arg->key, ARG_DOUBLE, .natural = field.value };
			break;
		case BYTES_TAG(ANNOTATION_STRING):
		case BYTES_TAG(ANNOTATION_JSON):
			*arg = (struct arg){ arg->key, ARG_STRING, .text = field.bytes };
			break;
		case VARINT_TAG(ANNOTATION_STRING_IID):
			arg->type = ARG_STRING;
			arg->text = interned_text(annotations, TABLE_OF_VALUES, field.value,
						  &arg->text_number);
			break;
		case BYTES_TAG(ANNOTATION_MEMBERS):
		case BYTES_TAG(ANNOTATION_ELEMENTS):
			break;
		default:
			continue;
		}
		form = field.tag >> 3;
	}
	return form;
}

/* NULL if JSON has no such value. */
static json_t *json_of_scalar(const struct arg *arg, uint32_t form)
{
	if (form == ANNOTATION_JSON || arg->type == ARG_JSON)
		return json_loadb(arg->text.data, arg->text.size, JSON_DECODE_ANY, NULL);
	if (arg->type == ARG_STRING)
		return json_stringn(arg->text.data, arg->text.size);
	if (arg->type == ARG_UINT && arg->natural > INT64_MAX)
		return json_real((double)arg->natural);
	return arg->type == ARG_DOUBLE ? json_real(arg->real) : json_integer(arg->integer);
}

/* `arg` gets its key. */
/* NOLINTNEXTLINE(misc-no-recursion): NESTING_MAX bounds it */
static json_t *json_of(const struct annotations *annotations, struct text bytes, struct arg *arg,
		       unsigned depth)
{
	uint32_t form = read_annotation(annotations, bytes, arg);

	if (form != ANNOTATION_MEMBERS && form != ANNOTATION_ELEMENTS)
		return json_of_scalar(arg, form);

	json_t *whole = form == ANNOTATION_MEMBERS ? json_object() : json_array();
	struct wire wire = wire_over(bytes);
	struct arg inner;

	while (depth < NESTING_MAX && wire_next_member(&wire, BYTES_TAG(form), &bytes)) {
		json_t *part = json_of(annotations, bytes, &inner, depth + 1);

		if (form == ANNOTATION_MEMBERS)
			json_object_setn_new(whole, inner.key.data, inner.key.size,
					     part ? part : json_null());
		else
			json_array_append_new(whole, part ? part : json_null());
	}
	return whole;
}

/* What claims to be JSON and is not stays text. */
static int visit_nested(const struct annotations *annotations, struct text bytes,
			arg_visitor *visit, void *context)
{
	struct arg arg;
	json_t *value = json_of(annotations, bytes, &arg, 0);
	char *json = value && !json_is_string(value)
			     ? json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY)
			     : NULL;

	if (json)
		arg = (struct arg){ arg.key, ARG_JSON, .text = text_of(json) };
	else if (json_is_string(value))
		arg = (struct arg){ arg.key, ARG_STRING,
				    .text = { json_string_value(value),
					      json_string_length(value) } };

	int status = value && !json && !json_is_string(value)
			     ? fail_memory(annotations->sequences->trace->error)
			     : visit(context, &arg);

	free(json);
	json_decref(value);
	return status;
}

int track_event_each_arg(const struct sequences *sequences, struct text bytes, uint32_t generation,
			 arg_visitor *visit, void *context)
{
	struct annotations annotations = { sequences, generation };
	struct wire wire = wire_over(bytes);
	int status = 0;

	while (!status && wire_next_member(&wire, BYTES_TAG(TRACK_EVENT_ANNOTATIONS), &bytes)) {
		struct arg arg;
		uint32_t form = read_annotation(&annotations, bytes, &arg);

		if (form == ANNOTATION_MEMBERS || form == ANNOTATION_ELEMENTS ||
		    form == ANNOTATION_JSON)
			status = visit_nested(&annotations, bytes, visit, context);
		else if (form)
			status = visit(context, &arg);
	}
	return status;
}
