#include "read/chrome/shapes.h"

#include "read/json/lex.h"

/* Beyond these, the shapes are forgotten, or the rarest is. */
#define PARTS_MAX 4096
#define ALTERNATIVES_MAX 16
#define LITERAL_MAX 256
#define WORD sizeof(uint64_t)
#define DECIMALS 6

/* What follows a part's bytes. */
enum slot {
	SLOT_VALUE,
	SLOT_TELLING_VALUE,
	SLOT_NAME,
	SLOT_START,
	SLOT_DURATION,
	SLOT_SKIMMED_ARGS,
	SLOT_END,
};

/* An end of the args that lies within a part's bytes. */
enum edge {
	EDGE_NONE,
	EDGE_ARGS_BEGIN,
	EDGE_ARGS_END,
	EDGES,
};

struct shape_part {
	struct shape_part *next; /* the first of those that can follow the slot */
	struct shape_part *alternative;
	const struct spelling *spelling; /* for SLOT_TELLING_VALUE */
	const struct record *record;     /* for SLOT_END: all that the bytes of the shape say */
	enum slot slot;
	enum edge edge;
	size_t edge_at;
	size_t size;
	uint64_t last_mask; /* of the last word's bytes */
	uint64_t words[];
};

struct learner {
	struct shapes *shapes;
	const struct record *record;
	const struct record_filter *filter;
	struct shape_part *
		*place;      /* the alternatives for the next part; NULL once it has given up */
	const char *literal; /* where that begins */
	enum edge edge;
	const char *edge_at;
	size_t values;
	unsigned members; /* so far */
	uint8_t tellings;
	bool is_skimmed;
	uint64_t facts; /* that its arguments bear on */
};

static ALWAYS_INLINE bool matches(const struct shape_part *part, const char *at)
{
	const uint64_t *word = part->words;

	for (const char *last = at + (part->size - 1) / WORD * WORD; at < last; at += WORD)
		if (load_word(at) != *word++)
			return false;
	return (load_word(at) & part->last_mask) == *word;
}

/* It puts the one that matches first, since the next event is likely to be alike. */
static struct shape_part *find_alternative(struct shape_part **first, const char *at)
{
	struct shape_part *before = *first;

	for (size_t tried = 1; before && before->alternative; tried++) {
		struct shape_part *part = before->alternative;

		if (matches(part, at)) {
			before->alternative = part->alternative;
			part->alternative = *first;
			return *first = part;
		}
		if (tried == ALTERNATIVES_MAX)
			part->alternative = NULL;
		before = part;
	}
	return NULL;
}

/* How many of the eight bytes at `at` are digits, from the first. */
static ALWAYS_INLINE size_t count_digits(const char *at)
{
	uint64_t word = load_word(at) ^ EACH_BYTE('0');
	uint64_t others = (word | (word + EACH_BYTE(0x76))) & EACH_BYTE(0x80);

	return others ? (size_t)__builtin_ctzll(others) / 8 : WORD;
}

/* From one to eight digits, all at once: neighbours are joined into twos, fours and one number. */
static ALWAYS_INLINE uint64_t value_of_digits(const char *at, size_t count)
{
	uint64_t word = (load_word(at) & EACH_BYTE(0x0F)) << 8 * (WORD - count);

	word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
	word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
	return (word * 10000 + (word >> 32)) & 0xFFFFFFFF;
}

static const char *read_any_time(const char *at, wide_picos *time)
{
	const char *end = *at <= '9' ? json_scalar(at) : NULL;

	if (!end || picos_parse(text_between(at, end), DECIMALS, time) != end)
		return NULL;
	return *time == INSTANT_MAX || *time == -INSTANT_MAX ? NULL : end;
}

static ALWAYS_INLINE const char *read_time(const char *first, wide_picos *time)
{
	static const uint64_t tens[] = { 1,      10,      100,      1000,     10000,
					 100000, 1000000, 10000000, 100000000 };
	size_t count = count_digits(first);
	const char *at = first + count;
	uint64_t fraction = 0;

	if (!count || (*first == '0' && count > 1))
		return read_any_time(first, time);

	uint64_t whole = value_of_digits(first, count);

	if (count == WORD && (count = count_digits(at))) {
		whole = whole * tens[count] + value_of_digits(at, count);
		at += count;
	}
	if (*at == '.' && (count = count_digits(at + 1)) && count <= DECIMALS) {
		fraction = value_of_digits(at + 1, count) * tens[DECIMALS - count];
		at += 1 + count;
	}
	if (*at > ',' && *at != '}')
		return read_any_time(first, time);
	*time = (wide_picos)whole * PICOS_PER_US + fraction;
	return at;
}

static ALWAYS_INLINE const char *pass_value(const char *at, unsigned *traits)
{
	if (*at == '"')
		return json_string(at, traits);

	size_t count = count_digits(at);

	if (count && at[count] <= ',' && (*at != '0' || count == 1))
		return at + count;
	return json_value(at, JSON_DEPTH_LIMIT - 2, traits);
}

/* As record_parse() passes them. */
static ALWAYS_INLINE const char *skim_args(const char *at, const struct record_filter *filter,
					   struct text name, uint64_t *lacks, unsigned *traits)
{
	uint64_t few = filter->facts & FACTS_OF_FEW_OPS;

	if (few && facts_of_op(name, few))
		return json_value(at - 1, JSON_DEPTH_LIMIT - 1, traits);
	*lacks = few;
	return filter->skip(&at) ? at + 1 : NULL;
}

bool shapes_read(struct shapes *shapes, const char *at, const struct record_filter *filter,
		 struct record *record, struct telling_arg *tellings)
{
	const char *first = at;
	const char *edges[EDGES] = { "", "", NULL };
	struct text name = TEXT("");
	wide_picos start = 0;
	wide_picos duration = 0;
	uint64_t lacks = 0;
	unsigned traits = 0;

	for (struct shape_part **place = &shapes->first; at;) {
		struct shape_part *part = *place;

		if ((!part || !matches(part, at)) && !(part = find_alternative(place, at)))
			return false;
		edges[part->edge] = at + part->edge_at;
		place = &part->next;

		const char *value = at + part->size;

		switch (part->slot) {
		case SLOT_VALUE:
			at = pass_value(value, &traits);
			break;
		case SLOT_TELLING_VALUE:
			at = pass_value(value, &traits);
			*tellings++ = (struct telling_arg){ part->spelling,
							    text_between(value, at ? at : value) };
			break;
		case SLOT_NAME:
			at = json_plain_end(value);
			name = text_between(value, at);
			break;
		case SLOT_START:
			at = read_time(value, &start);
			break;
		case SLOT_DURATION:
			at = read_time(value, &duration);
			break;
		case SLOT_SKIMMED_ARGS:
			edges[EDGE_ARGS_BEGIN] = value - 1;
			at = edges[EDGE_ARGS_END] = skim_args(value, filter, name, &lacks, &traits);
			break;
		case SLOT_END:
			*record = *part->record;
			record->raw = text_between(first, value);
			record->name = name;
			record->start = start;
			record->duration = duration;
			record->lacks |= lacks;
			if (edges[EDGE_ARGS_END])
				record->args =
					text_between(edges[EDGE_ARGS_BEGIN], edges[EDGE_ARGS_END]);
			return !(traits & JSON_BAD_UTF8);
		}
	}
	return false;
}

static struct shape_part *new_part(struct learner *learner, struct text literal, enum slot slot)
{
	size_t words = (literal.size + WORD - 1) / WORD;
	struct shape_part *part =
		arena_alloc(&learner->shapes->arena, sizeof(*part) + words * WORD);
	char padded[LITERAL_MAX + WORD] = { 0 };

	if (!part)
		return NULL;
	*part = (struct shape_part){ .alternative = *learner->place,
				     .slot = slot,
				     .edge = learner->edge,
				     .edge_at = learner->edge
							? (size_t)(learner->edge_at - literal.data)
							: 0,
				     .size = literal.size,
				     .last_mask = UINT64_MAX >> 8 * (words * WORD - literal.size) };
	memcpy(padded, literal.data, literal.size);
	for (size_t i = 0; i < words; i++)
		part->words[i] = load_word(padded + i * WORD);
	learner->shapes->part_count++;
	return *learner->place = part;
}

/* Adds the bytes up to a slot, which `value` fills in this record. NULL if it gives up. */
static struct shape_part *add_part(struct learner *learner, enum slot slot, struct text value)
{
	struct text literal = text_between(learner->literal, value.data);
	struct shape_part *part = learner->place ? *learner->place : NULL;

	while (part &&
	       !(part->size == literal.size && part->slot == slot && matches(part, literal.data)))
		part = part->alternative;
	if (literal.size > LITERAL_MAX || ++learner->values > SHAPE_VALUES_MAX)
		part = NULL;
	else if (!part && learner->place)
		part = new_part(learner, literal, slot);
	learner->place = part ? &part->next : NULL;
	learner->literal = text_end(value);
	learner->edge = EDGE_NONE;
	return part;
}

static bool can_skim(const struct learner *learner, struct text args)
{
	const struct record_filter *filter = learner->filter;
	unsigned needed = MEMBER_BIT(MEMBER_PH) | MEMBER_BIT(MEMBER_CAT) | MEMBER_BIT(MEMBER_NAME);
	bool has_caller = learner->record->known && learner->record->known->kind == KIND_PYTHON &&
			  (filter->facts & FACT(CALLER));

	return filter->skip && (!filter->checks_args || filter->skims_torch_args) &&
	       record_is_torch_call(learner->record) && !has_caller &&
	       (learner->members & needed) == needed && *json_space(text_end(args)) == '}';
}

static void learn_arg(struct learner *learner, const struct json_member *arg)
{
	const struct spelling *spelling = spelling_find(arg->key);
	bool is_telling = spelling && (spelling->facts & learner->filter->facts);

	if (arg->key_traits)
		learner->place = NULL;
	/* Its value bears on the record's marks, and so is part of the shape. */
	if (dialect_mark(arg->key) == MARK_EAGER)
		return;

	struct shape_part *part =
		add_part(learner, is_telling ? SLOT_TELLING_VALUE : SLOT_VALUE, arg->value);

	if (part && is_telling) {
		part->spelling = spelling;
		learner->facts |= spelling->facts;
		learner->tellings++;
	}
}

static void learn_args(struct learner *learner, struct text args)
{
	const char *at = text_starts(args, "{") ? args.data : NULL;
	struct json_member arg;

	if (at && can_skim(learner, args)) {
		add_part(learner, SLOT_SKIMMED_ARGS, text_from(args, 1));
		learner->is_skimmed = true;
		return;
	}
	learner->edge = EDGE_ARGS_BEGIN;
	learner->edge_at = args.data;
	while (at && json_next_member(&at, &arg))
		learn_arg(learner, &arg);
	/* The args are damaged, or have no slot to part their two edges. */
	if (!at || learner->edge)
		learner->place = NULL;
	learner->edge = EDGE_ARGS_END;
	learner->edge_at = at;
}

static void learn_member(struct learner *learner, const struct json_member *member)
{
	enum member which = member_of(member->key);
	struct text content = json_content(member->value);
	bool is_string = content.size < member->value.size;

	if (member->key_traits || (which != MEMBER_OTHER && member->value.data[0] == 'n') ||
	    (which == MEMBER_NAME &&
	     (!is_string || json_plain_end(content.data) != text_end(content))))
		learner->place = NULL;
	if (which == MEMBER_NAME)
		add_part(learner, SLOT_NAME, content);
	else if (which == MEMBER_TS || which == MEMBER_DUR)
		add_part(learner, which == MEMBER_TS ? SLOT_START : SLOT_DURATION, content);
	else if (which == MEMBER_OTHER)
		add_part(learner, SLOT_VALUE, member->value);
	else if (which == MEMBER_ARGS)
		learn_args(learner, member->value);
	learner->members |= MEMBER_BIT(which);
}

/* NULL if memory is short. */
static const struct record *keep_record(const struct learner *learner)
{
	struct arena *arena = &learner->shapes->arena;
	struct record *kept = arena_alloc(arena, sizeof(*kept));

	if (!kept)
		return NULL;
	*kept = *learner->record;
	kept->args = TEXT("");
	kept->category = arena_copy(arena, kept->category);
	kept->pid.word = arena_copy(arena, kept->pid.word);
	kept->tid.word = arena_copy(arena, kept->tid.word);
	kept->is_shaped = !learner->is_skimmed;
	kept->lacks_extras = !(learner->members & MEMBER_BIT(MEMBER_OTHER));
	kept->telling_count = learner->tellings;
	if (kept->is_shaped)
		kept->lacks =
			learner->filter->facts & ~(learner->facts | FACTS_IMPLIED | FACTS_ARGS);
	return kept->category.data && kept->pid.word.data && kept->tid.word.data ? kept : NULL;
}

static bool is_worth_learning(const struct record *record, const struct record_filter *filter)
{
	bool lacks_duration = !(record->members & MEMBER_BIT(MEMBER_DUR));

	return record_is_sound(record) && record->phase != 'M' && !record->repairs &&
	       record->faults == (lacks_duration ? FAULT_NO_DURATION : 0) &&
	       !(filter->skip && record_is_unwanted(record, filter));
}

void shapes_learn(struct shapes *shapes, const struct record *record,
		  const struct record_filter *filter)
{
	struct learner learner = { .shapes = shapes,
				   .record = record,
				   .filter = filter,
				   .place = &shapes->first,
				   .literal = record->raw.data };
	const char *at = record->raw.data;
	struct json_member member;

	if (!is_worth_learning(record, filter))
		return;
	if (shapes->part_count > PARTS_MAX)
		shapes_release(shapes);
	while (learner.place && json_next_member(&at, &member))
		learn_member(&learner, &member);

	const struct record *kept = learner.place && at ? keep_record(&learner) : NULL;
	struct shape_part *end = kept ? add_part(&learner, SLOT_END, (struct text){ at, 0 }) : NULL;

	if (end)
		end->record = kept;
	shapes->part_count++;
}

void shapes_release(struct shapes *shapes)
{
	arena_release(&shapes->arena);
	*shapes = (struct shapes){ 0 };
}
