/* The Chrome reader against jansson, on valid traces spelt in every way that JSON allows. */
#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#include "scan.h"

enum {
	TRACES = 60,
	EVENTS_MAX = 200,
	DEPTH_MAX = 4,
};

struct writer {
	struct buffer out;
	struct dice dice;
	/* The odds against white space between tokens, and against a needless escape. */
	uint64_t space_odds;
	uint64_t escape_odds;
};

static const struct sort {
	const char *phase;
	const char *category;
	enum kind kind;
} sorts[] = {
	{ "X", "kernel", KIND_KERNEL },
	{ "X", "gpu_memcpy", KIND_MEMCPY },
	{ "X", "cpu_op", KIND_OP },
	{ "X", "cuda_runtime", KIND_LAUNCH },
	{ "X", "python_function", KIND_PYTHON },
	{ "i", "cpu_instant_event", KIND_INSTANT },
	{ "f", "ac2g", KIND_FLOW },
};

static void put(struct writer *writer, const char *token)
{
	static const char *const spaces[] = { " ", "\n  ", "\t", "\r\n", "                  " };

	while (dice_one_in(&writer->dice, writer->space_odds))
		buffer_add_string(&writer->out, PICK(&writer->dice, spaces));
	buffer_add_string(&writer->out, token);
}

/* ASCII that needs no escapes, though it may get some. */
static void put_word(struct writer *writer, const char *word)
{
	put(writer, "\"");
	for (; *word; word++)
		buffer_printf(&writer->out,
			      dice_one_in(&writer->dice, writer->escape_odds) ? "\\u%04X" : "%c",
			      *word);
	buffer_add_byte(&writer->out, '"');
}

static void put_key(struct writer *writer, size_t place, const char *key)
{
	put(writer, place ? "," : "");
	put_word(writer, key);
	put(writer, ":");
}

static void put_any_string(struct writer *writer, bool is_key)
{
	/* clang-format off */
	static const char *const pieces[] = {
		"\\u0000", "a", "gemm_", "void at::native::vectorized_elementwise_kernel<4, float>(int)",
		"{", "}", "[", "]", ",", ":", " ", "},{", "\\\"", "\\\\", "\\/", "\\b\\f\\n\\r\\t",
		"\\u00e9", "\\uD83D\\ude00", "\xC3\xA9", "\xE2\x82\xAC", "\xF0\x9F\x98\x80", "\x7F",
		"\\\", \\\"pid\\\": 1", "}, {\\\"ph\\\": \\\"X\\\", \\\"cat\\\": \\\"kernel\\\"",
	};
	/* clang-format on */

	put(writer, "\"");
	/* jansson cannot hold a NUL in a key. */
	for (size_t count = dice_below(&writer->dice, 6); count; count--)
		buffer_add_string(
			&writer->out,
			pieces[is_key + dice_below(&writer->dice, COUNT_OF(pieces) - is_key)]);
	buffer_add_byte(&writer->out, '"');
}

/* Microseconds, few enough that jansson's double still tells the picoseconds. */
static void put_time(struct writer *writer)
{
	uint64_t ps = 1 + dice_bits(&writer->dice, 44);
	uint64_t us = ps / PICOS_PER_US;
	uint64_t rest = ps % PICOS_PER_US;
	struct buffer *out = &writer->out;

	put(writer, "");
	switch (dice_below(&writer->dice, 7)) {
	case 0:
		buffer_add_u64(out, us + 1);
		break;
	case 1:
		buffer_printf(out, "%" PRIu64 ".%03" PRIu64, us + 1, rest / 1000);
		break;
	case 2:
		buffer_printf(out, "%" PRIu64 ".%06" PRIu64 "0000000000000000000", us, rest);
		break;
	case 3:
		buffer_printf(out, "%" PRIu64 "e-6", ps);
		break;
	case 4:
		buffer_printf(out, "0.%015" PRIu64 "E+09", ps);
		break;
	default:
		buffer_printf(out, "%.17g", (double)ps / 1e6);
	}
}

static void put_object(struct writer *writer, unsigned depth);
static void put_event(struct writer *writer, unsigned depth);

static void put_value(struct writer *writer, unsigned depth)
{
	static const char *const scalars[] = { "true", "false",  "null",  "0",
					       "-0",   "-12.50", "1E+30", "9223372036854775807" };

	switch (dice_below(&writer->dice, depth < DEPTH_MAX ? 9 : 5)) {
	case 0:
	case 1:
		put_any_string(writer, false);
		break;
	case 5:
	case 6:
		put(writer, "[");
		for (size_t count = dice_below(&writer->dice, 4); count; count--) {
			put_value(writer, depth + 1);
			put(writer, count > 1 ? "," : "");
		}
		put(writer, "]");
		break;
	case 7:
		put_object(writer, depth + 1);
		break;
	case 8:
		put_event(writer, depth + 2);
		break;
	default:
		put(writer, PICK(&writer->dice, scalars));
	}
}

static void put_object(struct writer *writer, unsigned depth)
{
	static const char *const keys[] = {
		"name", "cat", "ph", "dur", "args", "traceEvents", "x"
	};

	put(writer, "{");
	for (size_t i = 0, count = dice_below(&writer->dice, 4); i < count; i++) {
		if (dice_one_in(&writer->dice, 2)) {
			put_key(writer, i, PICK(&writer->dice, keys));
		} else {
			put(writer, i ? "," : "");
			put_any_string(writer, true);
			put(writer, ":");
		}
		put_value(writer, depth);
	}
	put(writer, "}");
}

static void put_member(struct writer *writer, const char *key, const struct sort *sort,
		       unsigned depth)
{
	static const char *const ids[] = { "0", "7", "-1", "4376751100" };

	if (!strcmp(key, "ph"))
		put_word(writer, sort->phase);
	else if (!strcmp(key, "cat"))
		put_word(writer, sort->category);
	else if (!strcmp(key, "name"))
		put_any_string(writer, false);
	else if (!strcmp(key, "ts") || !strcmp(key, "dur"))
		put_time(writer);
	else if (!strcmp(key, "args"))
		put_object(writer, depth);
	else if (!strcmp(key, "extra"))
		put_value(writer, depth);
	else
		put(writer, PICK(&writer->dice, ids));
}

/* Half have Kineto's order of keys, for which the reader may have a path of its own. */
static void put_event(struct writer *writer, unsigned depth)
{
	static const char *const keys[] = { "ph", "cat", "name", "pid",  "tid",
					    "ts", "dur", "args", "extra" };
	const struct sort *sort = &PICK(&writer->dice, sorts);
	size_t count = COUNT_OF(keys) - dice_below(&writer->dice, 3);
	bool shuffled = dice_one_in(&writer->dice, 2);
	size_t order[COUNT_OF(keys)];

	dice_shuffle(&writer->dice, order, count);
	put(writer, "{");
	for (size_t i = 0; i < count; i++) {
		const char *key = keys[shuffled ? order[i] : i];

		put_key(writer, i, key);
		put_member(writer, key, sort, depth);
	}
	put(writer, "}");
}

static void put_events(struct writer *writer)
{
	put(writer, "[");
	for (size_t count = 1 + dice_below(&writer->dice, EVENTS_MAX); count; count--) {
		put_event(writer, 0);
		put(writer, count > 1 ? "," : "]");
	}
}

static void put_trace(struct writer *writer)
{
	static const char *const keys[] = { "\"traceEvents\"", "\"otherData\"", "\"samples\"" };
	size_t order[COUNT_OF(keys)];

	if (dice_one_in(&writer->dice, 4)) {
		put_events(writer);
		return;
	}
	dice_shuffle(&writer->dice, order, COUNT_OF(keys));
	put(writer, "{");
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		/* The reader takes the outermost keys as they are spelt. */
		put(writer, i ? "," : "");
		put(writer, keys[order[i]]);
		put(writer, ":");
		if (order[i])
			put_value(writer, 0);
		else
			put_events(writer);
	}
	put(writer, "}");
	put(writer, "");
}

struct comparison {
	struct sink sink;
	json_t *events;
	size_t next;
};

static json_t *load(struct text text)
{
	json_t *value = json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);

	CHECK(value);
	return value;
}

static struct text text_member(const json_t *object, const char *key)
{
	const json_t *string = json_object_get(object, key);

	return (struct text){ json_string_value(string), json_string_length(string) };
}

static int64_t time_member(const json_t *object, const char *key)
{
	return llround(json_number_value(json_object_get(object, key)) * 1e6);
}

static enum kind kind_of(const json_t *event)
{
	const struct sort *sort = sorts;

	while (!text_is(text_member(event, "cat"), sort->category))
		sort++;
	return sort->kind;
}

/* NULL after the last. */
static json_t *next_wanted(struct comparison *comparison)
{
	json_t *event;

	do
		event = json_array_get(comparison->events, comparison->next++);
	while (event && !(comparison->sink.kinds & KIND_BIT(kind_of(event))));
	return event;
}

static int collect(void *object, const struct arg *arg)
{
	json_t *value = arg->type == ARG_STRING
				? json_stringn(arg->text.size ? arg->text.data : "", arg->text.size)
				: load(arg->text);

	return json_object_setn_new(object, arg->key.size ? arg->key.data : "", arg->key.size,
				    value);
}

static void compare_args(const struct event *event, const json_t *wanted)
{
	json_t *wanted_args = json_object_get(wanted, "args");
	json_t *wanted_extra = json_object_get(wanted, "extra");
	json_t *args = json_object();
	json_t *extras = json_object();
	json_t *raw = load(event->raw);

	CHECK(json_equal(raw, wanted));
	CHECK_INT(event_each_arg(event, collect, args), 0);
	CHECK(wanted_args ? json_equal(args, wanted_args) : !json_object_size(args));
	CHECK_INT(event_each_extra(event, collect, extras), 0);
	CHECK(!wanted_extra || json_equal(json_object_get(extras, "extra"), wanted_extra));
	json_decref(raw);
	json_decref(extras);
	json_decref(args);
}

static int compare(void *context, const struct event *event)
{
	struct comparison *comparison = context;
	const json_t *wanted = next_wanted(comparison);

	CHECK(wanted);
	CHECK_INT(event->kind, kind_of(wanted));
	CHECK(text_equal((struct text){ &event->phase, 1 }, text_member(wanted, "ph")));
	CHECK(text_equal(event->name, text_member(wanted, "name")));
	CHECK(text_equal(event->category, text_member(wanted, "cat")));
	CHECK_INT(event->track->process->pid.number,
		  json_integer_value(json_object_get(wanted, "pid")));
	CHECK_INT(event->track->tid.number, json_integer_value(json_object_get(wanted, "tid")));
	CHECK_INT(event->start, time_member(wanted, "ts"));
	if (event->phase == 'X')
		CHECK_INT(event->duration, time_member(wanted, "dur"));
	if (comparison->sink.reads_args)
		compare_args(event, wanted);
	return 0;
}

static void test_trace(uint64_t seed)
{
	static const unsigned kind_sets[] = { KINDS_EVENTS, KIND_BIT(KIND_KERNEL),
					      KIND_BIT(KIND_OP) | KIND_BIT(KIND_FLOW) };
	static const uint64_t odds[] = { 3, 30, UINT64_MAX };
	struct writer writer = { .dice = { seed } };

	writer.space_odds = PICK(&writer.dice, odds);
	writer.escape_odds = PICK(&writer.dice, odds);
	put_trace(&writer);

	json_t *root = load(buffer_text(&writer.out));

	for (size_t i = 0; i < 2 * COUNT_OF(kind_sets); i++) {
		struct comparison comparison = {
			.sink = { .context = &comparison,
				  .kinds = kind_sets[i / 2],
				  .reads_args = i % 2,
				  .event = compare },
			.events = json_is_array(root) ? root : json_object_get(root, "traceEvents"),
		};

		scan_somehow(&writer.dice, buffer_text(&writer.out), &comparison.sink);
		CHECK(!next_wanted(&comparison));
	}
	json_decref(root);
	buffer_release(&writer.out);
}

int main(int argc, char **argv)
{
	return scan_seeds(argc, argv, TRACES, test_trace);
}
