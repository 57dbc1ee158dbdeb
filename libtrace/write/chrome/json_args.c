#include "write/chrome/json_args.h"

#include <stdio.h>

#include "trace/trace.h"
#include "write/escape.h"

void json_args_release(struct json_args *args)
{
	buffer_release(&args->id);
}

void json_args_open(struct json_args *args)
{
	args->count = 0;
	args->key_marks = 0;
	buffer_add_byte(args->out, '{');
}

/* Each member has a comma after it, until now. */
void json_args_close(struct json_args *args)
{
	if (args->count && !args->out->failed)
		args->out->size--;
	buffer_add_byte(args->out, '}');
}

static void add_real(struct json_args *args, double real)
{
	struct buffer *out = args->out;
	size_t start = out->size;
	uint64_t bits;

	memcpy(&bits, &real, sizeof(bits));

	struct spelt_real *known = &args->reals[bits * 0x9E3779B97F4A7C15U >> 56];

	if (known->text[0] && known->bits == bits) {
		buffer_add_string(out, known->text);
		return;
	}
	buffer_printf(out, "%g", real);
	known->bits = bits;
	snprintf(known->text, sizeof(known->text), "%.*s",
		 TEXT_ARGS(text_from(buffer_text(out), start)));
}

static void add_as_string(struct json_args *args, const struct arg *arg)
{
	if (arg->type == ARG_STRING || arg->type == ARG_JSON) {
		escape_json(args->out, arg->text);
		return;
	}
	buffer_add_byte(args->out, '"');
	if (arg->type == ARG_INT)
		buffer_add_i64(args->out, arg->integer);
	else if (arg->type == ARG_UINT)
		buffer_add_u64(args->out, arg->natural);
	else if (arg->type == ARG_DOUBLE)
		add_real(args, arg->real);
	else
		buffer_add_text(args->out, TEXT("<opaque bytes>"));
	buffer_add_byte(args->out, '"');
}

/* Cuts out the earlier member with the key of `latest`, if there is one. */
static void drop_repeated(struct json_args *args, struct json_member *latest)
{
	char *data = args->out->data;
	size_t known = args->count < JSON_ARGS_COMPARED ? args->count : JSON_ARGS_COMPARED;

	for (size_t i = 0; i < known; i++) {
		struct json_member old = args->members[i];

		if (old.key_size != latest->key_size ||
		    memcmp(data + old.start, data + latest->start, old.key_size) != 0)
			continue;
		args->out->size -= old.size;
		memmove(data + old.start, data + old.start + old.size, args->out->size - old.start);
		for (; i + 1 < known; i++) {
			args->members[i] = args->members[i + 1];
			args->members[i].start -= old.size;
		}
		latest->start -= old.size;
		args->count = known - 1;
		return;
	}
}

int json_args_add(void *context, const struct arg *arg)
{
	struct json_args *args = context;
	struct buffer *out = args->out;
	struct json_member member = { .start = out->size };
	struct arg changed;

	if (args->ids) {
		changed = *arg;
		renumber_arg(args->ids, &changed, &args->id);
		arg = &changed;
	}
	escape_json(out, arg->key);
	member.key_size = out->size - member.start;
	buffer_add_byte(out, ':');
	if (args->as_strings)
		add_as_string(args, arg);
	else
		escape_json_arg(out, arg);
	buffer_add_byte(out, ',');
	if (out->failed || args->id.failed)
		return -1;
	member.size = out->size - member.start;

	unsigned char last = (unsigned char)out->data[member.start + member.key_size - 2];
	uint64_t mark = (uint64_t)1 << (member.key_size * 5 + last) % 64;

	if (args->key_marks & mark)
		drop_repeated(args, &member);
	args->key_marks |= mark;
	if (args->count < JSON_ARGS_COMPARED)
		args->members[args->count] = member;
	args->count++;
	return 0;
}

static bool is_aggregate(const struct event *event)
{
	unsigned aggregate = EVENT_XLA | EVENT_UNTIMED;

	return event->occurrences > 1 || (event->flags & aggregate) == aggregate;
}

static bool is_step_of_file(const struct event *event)
{
	return event->kind == KIND_STEP && event->trace->file_step != NO_NUMBER;
}

bool json_args_has_implied(const struct event *event)
{
	return is_aggregate(event) || is_step_of_file(event);
}

void json_args_add_implied(struct json_args *args, const struct event *event)
{
	if (is_aggregate(event))
		json_args_add(args, &(struct arg){ .key = TEXT("num_occurrences"),
						   .type = ARG_UINT,
						   .natural = event->occurrences });
	if (is_step_of_file(event))
		json_args_add(args, &(struct arg){ .key = TEXT("step_num"),
						   .type = ARG_INT,
						   .integer = event->trace->file_step });
}
