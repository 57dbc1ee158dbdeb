#include "analysis/steps/memberships.h"

struct reading {
	struct memberships *memberships;
	int64_t sequence;
	bool has_one_size;
};

bool is_collective_call(struct text name)
{
	return text_starts(name, "nccl:") || text_starts(name, "gloo:") ||
	       text_is(name, "record_param_comms");
}

/* In an all-to-all, a gather or a scatter, each member brings a size of its own. */
static bool has_one_size(struct text collective)
{
	static const char *const words[] = { "reduce",    "Reduce",     "broadcast", "Broadcast",
					     "allgather", "all_gather", "AllGather" };

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (text_find(collective, words[i]))
			return true;
	return false;
}

/* A copy may spell a number or a list in another way, so only the digits and commas count. */
static void add_size(struct buffer *size, const struct arg *arg)
{
	uint64_t number;

	if (arg_to_u64(arg, &number)) {
		buffer_add_u64(size, number);
		return;
	}
	if (arg->type != ARG_STRING && arg->type != ARG_JSON)
		return;
	for (const char *at = arg->text.data; at < text_end(arg->text); at++)
		if ((*at >= '0' && *at <= '9') || (*at == ',' && size->size))
			buffer_add_byte(size, *at);
}

static int take_arg(void *context, const struct arg *arg)
{
	struct reading *reading = context;
	struct memberships *memberships = reading->memberships;
	bool is_text = arg->type == ARG_STRING || arg->type == ARG_JSON;
	bool is_name = is_text && text_is(arg->key, "Collective name");

	if (text_is(arg->key, "Seq") && !arg_to_i64(arg, &reading->sequence))
		reading->sequence = NO_NUMBER;
	if (is_name)
		reading->has_one_size = has_one_size(arg->text);
	if (is_name || (is_text && (text_is(arg->key, "Process Group Name") ||
				    text_is(arg->key, "Process Group Ranks")))) {
		buffer_add_text(&memberships->group, arg->text);
		buffer_add_byte(&memberships->group, '\n');
	}
	if (text_is(arg->key, "In msg nelems"))
		memberships->size.size = 0;
	if (text_is(arg->key, "In msg nelems") ||
	    (text_is(arg->key, "Input Dims") && !memberships->size.size))
		add_size(&memberships->size, arg);
	return 0;
}

int memberships_read(struct memberships *memberships, const struct event *event)
{
	struct error *error = event->trace->error;
	struct reading reading = { memberships, NO_NUMBER, has_one_size(event->name) };

	memberships->group.size = memberships->size.size = 0;
	if (event_each_arg(event, take_arg, &reading) < 0 || memberships->group.failed ||
	    memberships->size.failed)
		return fail_memory(error);
	if (!reading.has_one_size)
		memberships->size.size = 0;
	if (!memberships->group.size && !memberships->size.size)
		return 0;

	struct membership membership = { .sequence = reading.sequence };

	if (names_intern(&memberships->texts, buffer_text(&memberships->group), &membership.group,
			 error) < 0 ||
	    names_intern(&memberships->texts, buffer_text(&memberships->size), &membership.size,
			 error) < 0)
		return -1;
	return array_push(&memberships->list, membership) ? 1 : fail_memory(error);
}

void memberships_release(struct memberships *memberships)
{
	array_release(&memberships->list);
	names_release(&memberships->texts);
	buffer_release(&memberships->group);
	buffer_release(&memberships->size);
}

bool is_point_to_point(struct text group)
{
	for (struct text word; text_split(&group, '\n', &word);)
		if (text_is(word, "send") || text_is(word, "recv"))
			return true;
	return false;
}
