/*
 * Paddle's protobuf dump. One thread, or one node of it, can be the whole file, so only the
 * messages of single events are ever in memory.
 */
#include "read/facts/decoding.h"
#include "read/format.h"
#include "read/paddle/deliver.h"
#include "read/window.h"
#include "trace/session.h"

enum {
	REACH = 256 << 10,
	MESSAGE_LIMIT = 16 << 20,
	PROGRESS_STRIDE = 4 << 20,

	TREES_VERSION = WIRE_TAG(1, WIRE_BYTES),
	TREES_SPAN_INDEX = WIRE_TAG(2, WIRE_VARINT),
	TREES_THREAD = WIRE_TAG(3, WIRE_BYTES),
	TREES_EXTRA_INFO = WIRE_TAG(4, WIRE_BYTES),
	TREES_DEVICE = WIRE_TAG(5, WIRE_BYTES),
	THREAD_NODE = WIRE_TAG(2, WIRE_BYTES),
	NODE_PARENT = WIRE_TAG(2, WIRE_VARINT),
	NODE_EVENT = WIRE_TAG(3, WIRE_BYTES),
	NODE_CALL = WIRE_TAG(4, WIRE_BYTES),
	NODE_MEMORY = WIRE_TAG(5, WIRE_BYTES),
	NODE_SUPPLEMENT = WIRE_TAG(6, WIRE_BYTES),
	WRAPPED_EVENT = WIRE_TAG(1, WIRE_BYTES), /* in every other kind of node */
	CALL_WORK = WIRE_TAG(2, WIRE_BYTES),
};

static const struct cause cause_cut = { SEVERITY_PARTIAL,
					"the Paddle dump is cut short, so totals may be too low" };

struct walk {
	struct paddle_delivery delivery;
	struct trace *trace;
	struct window window;
	struct buffer supplement;
	struct buffer header;
	uint64_t next_progress;
};

/* window_next(), noting damage. A field that is cut is given, for what it holds whole. */
static int next_field(struct walk *walk, struct extent *message, struct located_field *field)
{
	int status = window_next(&walk->window, message, field, walk->trace->error);
	bool ends_file = message->end == stream_size(walk->window.stream);

	if (status > 0 && field->payload.cut && !message->cut)
		trace_note(walk->trace, ends_file ? &cause_cut : &paddle_cause_damaged,
			   field->offset, TEXT(""));
	else if (!status && message->broken && !message->cut)
		trace_note(walk->trace, &paddle_cause_damaged, message->at, TEXT(""));
	return status;
}

static int view(struct walk *walk, const struct located_field *field, struct text *bytes)
{
	return window_payload(&walk->window, field, MESSAGE_LIMIT, bytes, walk->trace->error);
}

static int take_event(struct walk *walk, const struct located_field *field, enum record_type type)
{
	struct paddle_record record = { .type = type,
					.supplement = buffer_text(&walk->supplement) };
	struct text message;

	if (field->payload.cut)
		return 0;
	if (view(walk, field, &message) < 0)
		return -1;
	return paddle_deliver(&walk->delivery, &record, message, field->offset);
}

static int walk_wrapper(struct walk *walk, struct extent node, enum record_type type)
{
	struct located_field field;
	int status;

	while ((status = next_field(walk, &node, &field)) > 0)
		if (field.tag == WRAPPED_EVENT && take_event(walk, &field, type) < 0)
			return -1;
	return status;
}

static int walk_call(struct walk *walk, struct extent node)
{
	struct located_field field;
	int status;

	while ((status = next_field(walk, &node, &field)) > 0)
		if ((field.tag == WRAPPED_EVENT && take_event(walk, &field, RECORD_CALL) < 0) ||
		    (field.tag == CALL_WORK &&
		     walk_wrapper(walk, field.payload, RECORD_DEVICE) < 0))
			return -1;
	return status;
}

/* An operator's shapes come at the end of its node, after the event that they belong to. */
static int find_supplement(struct walk *walk, struct extent rest)
{
	struct located_field field;
	struct text bytes;
	int status;

	walk->supplement.size = 0;
	if (!walk->delivery.feed.sink->reads_args)
		return 0;
	while ((status = window_next(&walk->window, &rest, &field, walk->trace->error)) > 0) {
		if (field.tag != NODE_SUPPLEMENT || field.payload.cut)
			continue;
		if (view(walk, &field, &bytes) < 0)
			return -1;
		buffer_add_text(&walk->supplement, bytes);
		return walk->supplement.failed ? fail_memory(walk->trace->error) : 0;
	}
	return status;
}

static int walk_node(struct walk *walk, struct extent node)
{
	struct located_field field;
	bool is_root = false;
	int status = find_supplement(walk, node);

	while (status >= 0 && (status = next_field(walk, &node, &field)) > 0) {
		if (field.tag == NODE_PARENT)
			is_root = field.value == UINT64_MAX;
		else if (field.tag == NODE_EVENT && !is_root)
			status = take_event(walk, &field, RECORD_HOST);
		else if (field.tag == NODE_CALL)
			status = walk_call(walk, field.payload);
		else if (field.tag == NODE_MEMORY)
			status = walk_wrapper(walk, field.payload, RECORD_MEMORY);
	}
	return status;
}

static int walk_thread(struct walk *walk, struct extent thread)
{
	struct located_field field;
	int status;

	while ((status = next_field(walk, &thread, &field)) > 0) {
		if (field.tag == THREAD_NODE && walk_node(walk, field.payload) < 0)
			return -1;
		if (thread.at >= walk->next_progress) {
			session_progress(walk->trace, thread.at, stream_size(walk->window.stream));
			walk->next_progress = thread.at + PROGRESS_STRIDE;
		}
	}
	/* A cut can only spoil the last few bytes. */
	if (!status && thread.cut && extent_size(thread) > WIRE_HEAD_MAX)
		trace_note(walk->trace, &paddle_cause_damaged, thread.at, TEXT(""));
	return status;
}

/* Gives the sink what was spelt into `header`, as a member of the JSON's. */
static int give_header(struct walk *walk, const char *key)
{
	const struct sink *sink = walk->delivery.feed.sink;
	struct arg arg = { .key = text_of(key), .type = ARG_JSON };

	buffer_string(&walk->header);
	if (walk->header.failed)
		return fail_memory(walk->trace->error);
	arg.text = buffer_text(&walk->header);
	return sink->header(sink->context, NULL, &arg);
}

static int take_side_message(struct walk *walk, const struct located_field *field)
{
	struct buffer *devices = &walk->header;
	size_t size = devices->size;
	struct text bytes;

	if (field->payload.cut)
		return 0;
	if (view(walk, field, &bytes) < 0)
		return -1;
	if (field->tag == TREES_EXTRA_INFO)
		return paddle_deliver_extra_info(&walk->delivery, bytes);
	if (!walk->delivery.feed.sink->header || size > MESSAGE_LIMIT)
		return 0;
	buffer_add_byte(devices, size ? ',' : '[');
	if (!paddle_spell_device(devices, bytes)) {
		devices->size = size;
		trace_note(walk->trace, &paddle_cause_damaged, field->offset, TEXT(""));
	}
	return 0;
}

static int walk_trees(struct walk *walk, struct extent trees)
{
	struct located_field field;
	int status = 0;

	while (status >= 0 && (status = next_field(walk, &trees, &field)) > 0) {
		if (field.tag == TREES_THREAD)
			status = walk_thread(walk, field.payload);
		else if (field.tag == TREES_EXTRA_INFO || field.tag == TREES_DEVICE)
			status = take_side_message(walk, &field);
	}
	if (status >= 0)
		status = feed_commit(&walk->delivery.feed);
	if (status < 0 || !(walk->header.size || walk->header.failed))
		return status;
	buffer_add_byte(&walk->header, ']');
	return give_header(walk, "deviceProperties");
}

static int paddle_scan(struct trace *trace, struct stream *stream, const struct sink *sink)
{
	struct walk walk = { .delivery = { .trace = trace, .feed.sink = sink },
			     .trace = trace,
			     .window = { .stream = stream, .reach = REACH } };
	int status = trace_check_ending(trace, stream_size(stream));

	if (!status)
		status = walk_trees(&walk, (struct extent){ .end = stream_size(stream) });
	paddle_delivery_release(&walk.delivery);
	window_release(&walk.window);
	buffer_release(&walk.supplement);
	buffer_release(&walk.header);
	return status;
}

/* It opens with a version such as "1.0.2", then a number. */
static int paddle_bid(struct text head)
{
	struct wire wire = wire_over(head);
	struct wire_field field;
	struct text part;
	uint64_t number;
	int parts = 0;

	if (!wire_next(&wire, &field) || field.tag != TREES_VERSION)
		return 0;
	for (struct text rest = field.bytes; text_split(&rest, '.', &part); parts++)
		if (!text_to_u64(part, &number))
			return 0;
	return parts == 3 && wire_next(&wire, &field) && field.tag == TREES_SPAN_INDEX ? 100 : 0;
}

const struct format format_paddle = {
	.name = "paddle",
	.bid = paddle_bid,
	.traits = FORMAT_SEEKS,
	.scan = paddle_scan,
	.read_facts = facts_from_args,
	.each_arg = paddle_each_arg,
	.each_extra = paddle_each_extra,
};
