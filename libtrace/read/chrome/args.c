#include "read/chrome/args.h"

#include "read/chrome/record.h"
#include "read/json/lex.h"

static int visit_member(const struct event *event, const struct json_member *member, bool as_json,
			arg_visitor *visit, void *context)
{
	struct arg arg = { .key = member->key, .type = ARG_JSON, .text = member->value };

	if (!as_json && member->value.data[0] == '"') {
		arg.type = ARG_STRING;
		arg.text = json_content(member->value);
	}
	if (!((member->key_traits | member->value_traits) & JSON_ESCAPES))
		return visit(context, &arg);

	char *room = malloc(arg.key.size + arg.text.size);

	if (!room)
		return fail_memory(event->trace->error);
	arg.key = json_unescape(arg.key, room);
	if (arg.type == ARG_STRING)
		arg.text = json_unescape(arg.text, room + arg.key.size);

	int status = visit(context, &arg);

	free(room);
	return status;
}

static int visit_args(const struct event *event, struct text args, arg_visitor *visit,
		      void *context)
{
	struct json_member member;
	int status = 0;

	if (text_starts(args, "{"))
		while (!status && json_next_member(&args.data, &member))
			status = visit_member(event, &member, false, visit, context);
	return status;
}

int chrome_each_arg(const struct event *event, arg_visitor *visit, void *context)
{
	const struct text *closing_args = ((const struct arg_places *)event->source)->closing_args;
	int status = visit_args(event, event->args, visit, context);

	return status || !closing_args ? status : visit_args(event, *closing_args, visit, context);
}

int chrome_each_extra(const struct event *event, arg_visitor *visit, void *context)
{
	const char *at = event->raw.data;
	struct json_member member;
	int status = 0;

	while (!status && json_next_member(&at, &member))
		if (member_of(member.key) == MEMBER_OTHER)
			status = visit_member(event, &member, true, visit, context);
	return status;
}

struct told {
	struct decoding decoding;
	const struct spelling *spelling;
};

static int see_told(void *context, const struct arg *arg)
{
	struct told *told = context;

	decoding_see(&told->decoding, told->spelling, arg);
	return 0;
}

int chrome_read_facts(struct facts *facts, const struct event *event, uint64_t wanted)
{
	const struct arg_places *places = event->source;
	struct told told;

	if (wanted & ~places->told)
		return facts_from_args(facts, event, wanted);
	decoding_begin(&told.decoding, facts, event, wanted);
	for (size_t i = 0; i < places->telling_count; i++) {
		const struct telling_arg *telling = &places->tellings[i];
		struct json_member member = { telling->spelling->key, telling->value, 0, 0 };

		told.spelling = telling->spelling;
		if (member.value.data[0] == '"' &&
		    memchr(member.value.data, '\\', member.value.size))
			member.value_traits = JSON_ESCAPES;
		if ((told.spelling->facts & wanted) &&
		    visit_member(event, &member, false, see_told, &told) < 0)
			return -1;
	}
	return decoding_end(&told.decoding);
}
