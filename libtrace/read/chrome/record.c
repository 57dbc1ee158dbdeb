#include "read/chrome/record.h"

#include "read/dialect_paddle.h"
#include "read/json/lex.h"

#define MICROSECONDS 6

struct parser {
	struct record *record;
	const struct record_filter *filter;
	struct arena *arena;
	const char **reached;
	struct text values[MEMBER_OTHER];
	unsigned traits;
	bool may_skip;
	bool out_of_memory;
};

enum member member_of(struct text key)
{
	static const struct text names[MEMBER_OTHER] = { TEXT_INIT("ph"),   TEXT_INIT("cat"),
							 TEXT_INIT("name"), TEXT_INIT("pid"),
							 TEXT_INIT("tid"),  TEXT_INIT("ts"),
							 TEXT_INIT("dur"),  TEXT_INIT("args") };
	enum member member = 0;

	while (member < MEMBER_OTHER && !text_equal(key, names[member]))
		member++;
	return member;
}

enum kind kind_of_phase(char phase)
{
	switch (phase) {
	case 's':
	case 't':
	case 'f':
		return KIND_FLOW;
	case 'i':
	case 'I':
	case 'R':
		return KIND_INSTANT;
	case 'C':
		return KIND_COUNTER;
	case 'M':
		return KIND_METADATA;
	default:
		return KIND_OTHER;
	}
}

struct track_id track_id_of(struct text value)
{
	struct track_id id = { NO_NUMBER, { 0 } };

	if (text_to_i64(value, &id.number) && id.number != NO_NUMBER)
		return id;

	struct text digits = text_trim_zero_fraction(paddle_trim_tid(value));

	if (!text_to_i64(digits, &id.number) || id.number == NO_NUMBER)
		id = (struct track_id){ NO_NUMBER, value };
	return id;
}

static struct text unescape(struct parser *parser, struct text content)
{
	if (!(parser->traits & JSON_ESCAPES) || !content.size ||
	    !memchr(content.data, '\\', content.size))
		return content;

	char *room = arena_alloc(parser->arena, content.size);

	parser->out_of_memory |= !room;
	return room ? json_unescape(content, room) : content;
}

/* A string's text, or the spelling of any other value. */
static struct text text_of_member(struct parser *parser, enum member member)
{
	struct text value = parser->values[member];

	if (!(parser->record->members & MEMBER_BIT(member)))
		return TEXT("");
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): `members` says that it is set. */
	return value.data[0] == '"' ? unescape(parser, json_content(value)) : value;
}

#define IS_KEY(at, key) (!memcmp(at, "\"" key "\"", sizeof(key) + 1))

static ALWAYS_INLINE enum member member_at(const char *at)
{
	return IS_KEY(at, "ph")     ? MEMBER_PH
	       : IS_KEY(at, "cat")  ? MEMBER_CAT
	       : IS_KEY(at, "name") ? MEMBER_NAME
	       : IS_KEY(at, "pid")  ? MEMBER_PID
	       : IS_KEY(at, "tid")  ? MEMBER_TID
	       : IS_KEY(at, "ts")   ? MEMBER_TS
	       : IS_KEY(at, "dur")  ? MEMBER_DUR
	       : IS_KEY(at, "args") ? MEMBER_ARGS
				    : MEMBER_OTHER;
}

/* Past the key at `at`; NULL if there is none. */
static ALWAYS_INLINE const char *parse_key(struct parser *parser, const char *at,
					   enum member *member)
{
	*member = member_at(at);
	if (*member != MEMBER_OTHER)
		return at + (at[3] == '"' ? 4 : at[4] == '"' ? 5 : 6);

	const char *end = *at == '"' ? json_string(at, &parser->traits) : NULL;

	if (end && (parser->traits & JSON_ESCAPES))
		*member = member_of(unescape(parser, text_between(at + 1, end - 1)));
	return end;
}

static unsigned mark_of(const struct json_member *arg)
{
	unsigned mark = dialect_mark(arg->key);
	struct text value = json_content(arg->value);

	return mark == MARK_EAGER && (text_is(value, "0") || text_is(value, "false")) ? 0 : mark;
}

static const char *check_args(struct parser *parser, const char *at)
{
	const struct category *known = parser->record->known;
	struct json_member arg;

	if (*at != '{' || (known && !(known->flags & EVENT_XLA)))
		return json_value(at, JSON_DEPTH_LIMIT - 1, &parser->traits);
	while (json_next_member(&at, &arg)) {
		parser->traits |= arg.key_traits | arg.value_traits;
		parser->record->marks |= (uint16_t)mark_of(&arg);
	}
	return at;
}

bool record_is_torch_call(const struct record *record)
{
	const struct category *category = record->phase == 'X' ? record->known : NULL;
	unsigned kinds = KIND_BIT(KIND_OP) | KIND_BIT(KIND_ANNOTATION) | KIND_BIT(KIND_PYTHON);

	return category && (KIND_BIT(category->kind) & kinds) && category->producer &&
	       !strcmp(category->producer, "Kineto");
}

/* A name that comes after the args may yet be one of the few. */
static bool may_have_facts(struct parser *parser)
{
	uint64_t facts = parser->filter->facts & FACTS_OF_FEW_OPS;

	return facts && (!(parser->record->members & MEMBER_BIT(MEMBER_NAME)) ||
			 facts_of_op(text_of_member(parser, MEMBER_NAME), facts));
}

/* Whether the args can go unread: nobody asks for them, and the event is classified without. */
static bool can_skip_args(struct parser *parser)
{
	const struct record *record = parser->record;

	if (!parser->filter->skip || record->phase != 'X' || !record->known)
		return false;
	if (parser->filter->checks_args)
		return parser->filter->skims_torch_args && record_is_torch_call(record) &&
		       !may_have_facts(parser);
	return !(record->known->flags & EVENT_XLA);
}

static inline void reach(struct parser *parser, const char *at)
{
	if (at > *parser->reached)
		*parser->reached = at;
}

/* Past the closing brace of the object that `at` is in; NULL if that takes a real parser. */
static ALWAYS_INLINE const char *skip_object(struct parser *parser, const char *at)
{
	bool skipped = parser->filter->skip(&at);

	reach(parser, at);
	return skipped ? at + 1 : NULL;
}

/* A skip is trusted only if it ends the event, so that no failure comes after unchecked bytes. */
static ALWAYS_INLINE const char *skip_args(struct parser *parser, const char *at)
{
	const char *end = skip_object(parser, at + 1);

	if (!end)
		return NULL;
	at = json_space(end);
	reach(parser, at);
	return *at == '}' ? end : NULL;
}

static ALWAYS_INLINE const char *parse_value(struct parser *parser, const char *at,
					     enum member member)
{
	if (*at == '"')
		return json_string(at, &parser->traits);
	if (member != MEMBER_ARGS)
		return json_value(at, JSON_DEPTH_LIMIT - 1, &parser->traits);

	const char *end = *at == '{' && can_skip_args(parser) ? skip_args(parser, at) : NULL;

	return end ? end : check_args(parser, at);
}

static ALWAYS_INLINE bool is_unwanted(const struct record *record, unsigned kinds)
{

	if (record->phase == 'X')
		return record->known && !(category_kinds(record->known) & kinds);
	/* Names of tracks are always needed, and so is every end, to find its beginning. */
	if (record->phase < 'A' || record->phase == 'M' || record->phase == 'B' ||
	    record->phase == 'E')
		return false;
	return !(KIND_BIT(kind_of_phase(record->phase)) & kinds);
}

bool record_is_unwanted(const struct record *record, const struct record_filter *filter)
{
	return is_unwanted(record, filter->kinds);
}

/* A skip is trusted only if another event follows: a name can hold a quote and then braces. */
static ALWAYS_INLINE const char *skip_event(struct parser *parser, const char *at)
{
	const char *end = skip_object(parser, at);

	if (!end || !memcmp(end, ",{\"ph\":", strlen(",{\"ph\":")))
		return end;
	at = json_space(end);
	if (*at == ',') {
		at = json_indent(at + 1);
		if (*at == '{' && member_at(at = json_indent(at + 1)) != MEMBER_OTHER)
			return end;
	}
	reach(parser, at + strlen("\"name"));
	return NULL;
}

const char *record_skip_rest(const char *at, const struct record_filter *filter)
{
	const char *reached = at;
	struct parser parser; /* a skip uses only these two */

	parser.filter = filter;
	parser.reached = &reached;
	return skip_event(&parser, at);
}

/* Keeps a member's value. Of two with one name, the first counts, as it may have led to a skip. */
static ALWAYS_INLINE void keep(struct parser *parser, enum member member, struct text value)
{
	struct record *record = parser->record;

	if (record->members & MEMBER_BIT(member)) {
		record->faults |= FAULT_REPEATED_MEMBER;
		return;
	}
	if (value.data[0] == 'n')
		return;
	record->members |= (uint16_t)MEMBER_BIT(member);
	parser->values[member] = value;
	if (member == MEMBER_PH) {
		struct text phase = text_of_member(parser, member);

		record->phase = (char)(phase.size == 1 ? phase.data[0] : phase.size ? '?' : 0);
	} else if (member == MEMBER_CAT) {
		record->category = text_of_member(parser, member);
		record->known = dialect_category(record->category);
	}
}

static bool parse_time(struct parser *parser, enum member member, wide_picos *time)
{
	struct text digits = text_of_member(parser, member);

	if (picos_parse(digits, MICROSECONDS, time) == text_end(digits))
		return true;
	if (text_find(digits, ","))
		parser->record->faults |= FAULT_COMMA_IN_TIME;
	*time = 0;
	return false;
}

static void finish(struct parser *parser)
{
	struct record *record = parser->record;

	if (!record->members && text_find(record->raw, ":"))
		record->members = MEMBER_BIT(MEMBER_OTHER);
	record->name = text_of_member(parser, MEMBER_NAME);
	record->args = TEXT("");
	if (record->members & MEMBER_BIT(MEMBER_ARGS))
		record->args = parser->values[MEMBER_ARGS];
	/* As in Perfetto, a missing pid is 0 and a missing tid is the pid. */
	record->pid = (struct track_id){ 0 };
	if (record->members & MEMBER_BIT(MEMBER_PID))
		record->pid = track_id_of(text_of_member(parser, MEMBER_PID));
	record->tid = record->pid;
	if (record->members & MEMBER_BIT(MEMBER_TID))
		record->tid = track_id_of(text_of_member(parser, MEMBER_TID));
	if (!parse_time(parser, MEMBER_TS, &record->start) || record->start == INSTANT_MAX ||
	    record->start == -INSTANT_MAX)
		record->faults |= FAULT_NO_START;
	if (!parse_time(parser, MEMBER_DUR, &record->duration))
		record->faults |= FAULT_NO_DURATION;
	if (parser->traits & JSON_BAD_UTF8)
		record->faults |= FAULT_BAD_UTF8;
}

/* Past the event, or NULL. `*skipped` says whether the rest of it went unread. */
static ALWAYS_INLINE const char *parse_members(struct parser *parser, const char *at, bool *skipped)
{
	at = json_space(at + 1);
	if (*at == '}')
		return at + 1;
	for (;; at = json_space(at + 1)) {
		enum member member;

		at = parse_key(parser, at, &member);
		if (!at || *(at = json_space(at)) != ':')
			return NULL;

		const char *value = json_space(at + 1);

		at = parse_value(parser, value, member);
		if (!at)
			return NULL;
		if (member != MEMBER_OTHER)
			keep(parser, member, text_between(value, at));
		at = json_space(at);
		if (*at != ',')
			return *at == '}' ? at + 1 : NULL;
		if (member <= MEMBER_CAT && parser->may_skip &&
		    is_unwanted(parser->record, parser->filter->kinds)) {
			const char *end = skip_event(parser, at);

			*skipped = end;
			parser->record->rest = at;
			if (end)
				return end;
			parser->may_skip = false;
		}
	}
}

enum record_status record_parse(struct record *record, const char *at,
				const struct record_filter *filter, struct arena *arena,
				const char **reached)
{
	struct parser parser; /* not zeroed: `members` says which values are set */
	bool skipped = false;

	parser.record = record;
	parser.filter = filter;
	parser.arena = arena;
	parser.reached = reached;
	parser.traits = 0;
	parser.may_skip = filter->skip;
	parser.out_of_memory = false;
	record->category = TEXT("");
	record->known = NULL;
	record->members = record->marks = 0;
	record->faults = record->repairs = 0;
	record->phase = 0;
	record->is_shaped = record->lacks_extras = false;
	record->lacks = 0;

	const char *end = parse_members(&parser, at, &skipped);

	if (end) {
		record->raw = text_between(at, end);
		if (!skipped)
			finish(&parser);
	}
	if (parser.out_of_memory)
		return RECORD_NO_MEMORY;
	return !end ? RECORD_INVALID : skipped ? RECORD_SKIPPED : RECORD_READ;
}
