/* The XPlane reader against protobuf-c, on valid traces encoded in every way that protobuf allows.
 */
#include "base/wire_write.h"
#include "proto/xplane.pb-c.h"
#include "scan.h"

enum {
	TRACES = 150,
	FIELDS_MAX = 128,
	EVENTS_MAX = 100,
	EVENT_TYPES = 12,
};

static const char *const stat_names[] = { "kernel_details", "size", "shape", "", "caf\xC3\xA9" };
static const char *const words[] = {
	"", "gemm", "fusion.1", "\xE2\x82\xAC \"quoted\"\n",
	"void at::native::vectorized_elementwise_kernel<4, at::native::FillFunctor<float>, std::array<char*, 1ul> >(int, at::native::FillFunctor<float>, char*)"
};

struct writer {
	struct dice dice;
	/* Like real writers: fields in order, each once, and none that is unknown. */
	bool is_tidy;
	/* Added to every id of the plane in hand. */
	uint64_t id_base;
};

/* Its fields, encoded in the order of their numbers. */
struct message {
	struct writer *writer;
	struct buffer bytes;
	size_t ends[FIELDS_MAX];
	size_t count;
};

static void end_field(struct message *message)
{
	CHECK(message->count < FIELDS_MAX);
	message->ends[message->count++] = message->bytes.size;
}

static bool oddly(struct message *message)
{
	return !message->writer->is_tidy && dice_one_in(&message->writer->dice, 8);
}

static void add_uint(struct message *message, uint32_t number, uint64_t value)
{
	wire_put_uint(&message->bytes, number, value);
	/* A varint may be longer than it need be. */
	if (value >> 56 == 0 && oddly(message)) {
		message->bytes.data[message->bytes.size - 1] |= (char)0x80;
		buffer_add_byte(&message->bytes, 0);
	}
	end_field(message);
}

static void add_string(struct message *message, uint32_t number, const char *string)
{
	wire_put_bytes(&message->bytes, number, text_of(string));
	end_field(message);
}

/* None, one or, oddly, two values, of which the last counts. */
static void add_some_uint(struct message *message, uint32_t number, unsigned bits)
{
	struct dice *dice = &message->writer->dice;

	for (size_t count = !dice_one_in(dice, 6) + oddly(message); count; count--)
		add_uint(message, number, dice_bits(dice, bits));
}

static void add_unknown(struct message *message)
{
	struct dice *dice = &message->writer->dice;
	uint32_t number = 12 + dice_bits(dice, 28);

	if (dice_one_in(dice, 4)) {
		wire_add_varint(&message->bytes, WIRE_TAG(number, WIRE_FIXED32));
		buffer_add_string(&message->bytes, "\x22\x02\x08\x01");
	} else if (dice_one_in(dice, 3)) {
		wire_put_fixed64(&message->bytes, number, dice_roll(dice));
	} else if (dice_one_in(dice, 2)) {
		wire_put_uint(&message->bytes, number, dice_bits(dice, 64));
	} else {
		wire_put_bytes(&message->bytes, number, text_of(PICK(dice, words)));
	}
	end_field(message);
}

/* Makes `child` a field of `parent`, and releases it. */
static void add_message(struct message *parent, uint32_t number, struct message *child)
{
	struct writer *writer = parent->writer;
	size_t order[FIELDS_MAX];

	if (oddly(child))
		add_unknown(child);
	dice_shuffle(&writer->dice, order, child->count);
	wire_put_length(&parent->bytes, number, child->bytes.size);
	for (size_t i = 0; i < child->count; i++) {
		size_t field = writer->is_tidy ? i : order[i];
		size_t start = field ? child->ends[field - 1] : 0;

		buffer_add(&parent->bytes, child->bytes.data + start, child->ends[field] - start);
	}
	end_field(parent);
	buffer_release(&child->bytes);
}

/* One more than `count` is possible: an id that has no metadata. */
static uint64_t some_id(struct writer *writer, size_t count)
{
	return writer->id_base + dice_below(&writer->dice, count + 1);
}

static void add_stats(struct message *parent, uint32_t number)
{
	struct writer *writer = parent->writer;
	struct dice *dice = &writer->dice;

	for (size_t count = dice_below(dice, 4); count; count--) {
		struct message stat = { .writer = writer };

		add_uint(&stat, 1, some_id(writer, COUNT_OF(stat_names)));
		for (size_t values = 1 + oddly(&stat); values; values--) {
			uint32_t member = 2 + dice_below(dice, 6);

			if (member == 2) {
				wire_put_double(&stat.bytes, member,
						(double)dice_bits(dice, 60) / 7);
				end_field(&stat);
			} else if (member <= 4) {
				add_uint(&stat, member, dice_bits(dice, 64));
			} else if (member <= 6) {
				add_string(&stat, member, PICK(dice, words));
			} else {
				add_uint(&stat, member, some_id(writer, COUNT_OF(stat_names)));
			}
		}
		add_message(parent, number, &stat);
	}
}

static void add_line(struct message *plane, uint64_t id, const char *name)
{
	struct writer *writer = plane->writer;
	struct message line = { .writer = writer };

	add_uint(&line, 1, id);
	add_string(&line, 2, name);
	add_some_uint(&line, 3, 61);
	for (size_t count = dice_below(&writer->dice, EVENTS_MAX); count; count--) {
		struct message event = { .writer = writer };

		add_uint(&event, 1, some_id(writer, EVENT_TYPES));
		add_some_uint(&event, 2, 50);
		add_some_uint(&event, 3, 40);
		add_stats(&event, 4);
		add_message(&line, 4, &event);
	}
	if (dice_one_in(&writer->dice, 3))
		add_uint(&line, 10, id + 100);
	add_message(plane, 3, &line);
}

/* An entry of one of the plane's maps. The id is the key, and again the value's first field. */
static void add_entry(struct message *plane, uint32_t number, size_t place, const char *name)
{
	struct writer *writer = plane->writer;
	struct message entry = { .writer = writer };
	struct message value = { .writer = writer };

	add_uint(&entry, 1, writer->id_base + place);
	add_uint(&value, 1, writer->id_base + place);
	add_string(&value, 2, name);
	if (number == 4 && dice_one_in(&writer->dice, 3)) {
		add_string(&value, 4, PICK(&writer->dice, words));
		add_stats(&value, 5);
	}
	add_message(&entry, 2, &value);
	add_message(plane, number, &entry);
}

static void add_plane(struct message *space, uint64_t id, const char *name)
{
	static const uint64_t id_bases[] = { 0, 1, 120, 1ULL << 32, UINT64_MAX - 3 };
	struct writer *writer = space->writer;
	struct message plane = { .writer = writer };

	writer->id_base = PICK(&writer->dice, id_bases);
	add_uint(&plane, 1, id);
	add_string(&plane, 2, name);
	for (size_t line = 1, count = 1 + dice_below(&writer->dice, 4); line <= count; line++)
		add_line(&plane, line, line < 4 ? "Stream #7(Compute)" : "other");
	for (size_t i = 0; i < EVENT_TYPES; i++)
		add_entry(&plane, 4, i, PICK(&writer->dice, words));
	for (size_t i = 0; i < COUNT_OF(stat_names); i++)
		add_entry(&plane, 5, i, stat_names[i]);
	add_stats(&plane, 6);
	add_message(space, 1, &plane);
}

/* An event as protobuf-c read it. */
struct wanted {
	const Xplane__XPlane *plane;
	const Xplane__XLine *line;
	const Xplane__XEvent *event;
	const Xplane__XEventMetadata *metadata;
	size_t args_seen;
};

struct comparison {
	struct sink sink;
	ARRAY(struct wanted) events;
	size_t next;
};

static struct text text_in(ProtobufCBinaryData bytes)
{
	return (struct text){ (const char *)bytes.data, bytes.len };
}

static const Xplane__XEventMetadata *metadata_of(const Xplane__XPlane *plane, int64_t id)
{
	static const Xplane__XEventMetadata nameless = XPLANE__XEVENT_METADATA__INIT;

	for (size_t i = 0; i < plane->n_event_metadata; i++)
		if (plane->event_metadata[i]->key == id)
			return plane->event_metadata[i]->value;
	return &nameless;
}

static struct text stat_name(const Xplane__XPlane *plane, int64_t id)
{
	for (size_t i = 0; i < plane->n_stat_metadata; i++)
		if (plane->stat_metadata[i]->key == id)
			return text_in(plane->stat_metadata[i]->value->name);
	return TEXT("");
}

/* The metadata's stats, then the event's own; NULL after the last. */
static const Xplane__XStat *stat_at(const struct wanted *wanted, size_t place)
{
	if (place < wanted->metadata->n_stats)
		return wanted->metadata->stats[place];
	place -= wanted->metadata->n_stats;
	return place < wanted->event->n_stats ? wanted->event->stats[place] : NULL;
}

static bool is_kernel(const struct wanted *wanted)
{
	bool has_details = false;

	for (size_t i = 0; stat_at(wanted, i); i++)
		has_details |= text_is(stat_name(wanted->plane, stat_at(wanted, i)->metadata_id),
				       "kernel_details");
	return has_details && text_find(text_in(wanted->plane->name), "GPU") &&
	       text_find(text_in(wanted->line->name), "Stream");
}

static void list_events(struct comparison *comparison, const Xplane__XPlane *plane)
{
	for (size_t i = 0; i < plane->n_lines; i++)
		for (size_t j = 0; j < plane->lines[i]->n_events; j++) {
			struct wanted wanted = { plane, plane->lines[i], plane->lines[i]->events[j],
						 NULL, 0 };

			wanted.metadata = metadata_of(plane, wanted.event->metadata_id);
			if (comparison->sink.kinds == KINDS_EVENTS || is_kernel(&wanted))
				CHECK(array_push(&comparison->events, wanted));
		}
}

static bool has_value(const struct arg *arg, const Xplane__XPlane *plane, const Xplane__XStat *stat)
{
	switch (stat->value_case) {
	case XPLANE__XSTAT__VALUE_DOUBLE_VALUE:
		return arg->type == ARG_DOUBLE && arg->real == stat->double_value;
	case XPLANE__XSTAT__VALUE_UINT64_VALUE:
		return arg->type == ARG_UINT && arg->natural == stat->uint64_value;
	case XPLANE__XSTAT__VALUE_INT64_VALUE:
		return arg->type == ARG_INT && arg->integer == stat->int64_value;
	case XPLANE__XSTAT__VALUE_STR_VALUE:
		return arg->type == ARG_STRING && text_equal(arg->text, text_in(stat->str_value));
	case XPLANE__XSTAT__VALUE_BYTES_VALUE:
		return arg->type == ARG_BYTES && text_equal(arg->text, text_in(stat->bytes_value));
	default:
		return arg->type == ARG_STRING &&
		       text_equal(arg->text, stat_name(plane, (int64_t)stat->ref_value));
	}
}

static int compare_arg(void *context, const struct arg *arg)
{
	struct wanted *wanted = context;

	if (text_is(arg->key, "long_name")) {
		CHECK(wanted->metadata->display_name.len &&
		      text_equal(arg->text, text_in(wanted->metadata->name)));
		return 0;
	}

	const Xplane__XStat *stat = stat_at(wanted, wanted->args_seen);

	CHECK(stat);
	CHECK(text_equal(arg->key, stat_name(wanted->plane, stat->metadata_id)));
	CHECK(has_value(arg, wanted->plane, stat));
	CHECK_INT(arg->shared, wanted->args_seen++ < wanted->metadata->n_stats);
	return 0;
}

static int compare(void *context, const struct event *event)
{
	struct comparison *comparison = context;

	CHECK(comparison->next < comparison->events.count);

	struct wanted *wanted = &comparison->events.items[comparison->next++];
	const Xplane__XEventMetadata *metadata = wanted->metadata;
	const Xplane__XLine *line = wanted->line;

	CHECK(text_equal(event->name, text_in(metadata->display_name.len ? metadata->display_name
									 : metadata->name)));
	CHECK_INT(event->kind == KIND_KERNEL, is_kernel(wanted));
	CHECK(event->start ==
	      (wide_picos)line->timestamp_ns * PICOS_PER_NS + wanted->event->offset_ps);
	CHECK_INT(event->duration, wanted->event->duration_ps);
	CHECK(text_equal(event->track->process->name, text_in(wanted->plane->name)));
	CHECK(text_equal(event->track->name, text_in(line->name)));
	CHECK_INT(event->track->tid.number, line->display_id ? line->display_id : line->id);
	if (comparison->sink.reads_args) {
		CHECK_INT(event_each_arg(event, compare_arg, wanted), 0);
		CHECK(!stat_at(wanted, wanted->args_seen));
	}
	return 0;
}

static void test_trace(uint64_t seed)
{
	struct writer writer = { .dice = { seed }, .is_tidy = seed % 3 == 0 };
	struct message trace = { .writer = &writer };

	add_plane(&trace, 0, "/device:GPU:0");
	add_plane(&trace, 7, "/host:CPU");
	add_plane(&trace, 1, "/device:GPU:1");
	add_string(&trace, 4, "a host");

	Xplane__XSpace *space =
		xplane__xspace__unpack(NULL, trace.bytes.size, (const uint8_t *)trace.bytes.data);

	CHECK(space);
	for (size_t round = 0; round < 4; round++) {
		struct comparison comparison = {
			.sink = { .context = &comparison,
				  .kinds = round / 2 ? KINDS_EVENTS : KIND_BIT(KIND_KERNEL),
				  .reads_args = round % 2,
				  .event = compare },
		};

		for (size_t i = 0; i < space->n_planes; i++)
			list_events(&comparison, space->planes[i]);
		scan_somehow(&writer.dice, buffer_text(&trace.bytes), &comparison.sink);
		CHECK_INT(comparison.next, comparison.events.count);
		array_release(&comparison.events);
	}
	xplane__xspace__free_unpacked(space, NULL);
	buffer_release(&trace.bytes);
}

int main(int argc, char **argv)
{
	return scan_seeds(argc, argv, TRACES, test_trace);
}
