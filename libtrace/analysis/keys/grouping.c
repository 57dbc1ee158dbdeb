/* From the names in --by to keys, columns and groups. */

#include "analysis/keys/keys.h"

#define ARG_PREFIX "arg:"
/* A question may add keys of its own. */
#define CHOSEN_KEYS_MAX (GROUP_KEYS_MAX - 6)

static const struct key *key_named(unsigned subject, const char *name)
{
	const struct key *key;

	for (size_t i = 0; (key = key_at(subject, i)) && strcmp(key->column.name, name) != 0;)
		i++;
	return key;
}

static bool is_listed(struct tool_columns tool, const char *name)
{
	for (size_t i = 0; i < tool.count; i++)
		if (!strcmp(tool.own[i].name, name))
			return true;
	return false;
}

const struct mltrace_column *tool_column(struct tool_columns tool, size_t index)
{
	const struct key *key;

	if (index < tool.count)
		return &tool.own[index];
	for (size_t i = 0; (key = key_at(tool.subject, i)); i++)
		if (!is_listed(tool, key->column.name) && index-- == tool.count)
			return &key->column;
	return NULL;
}

/* Gives each "arg:" in the list a column of its own, from `*count` on. */
static int add_arg_columns(struct grouping *grouping, struct text by, size_t *count,
			   struct error *error)
{
	size_t args = 0;

	for (struct text name; text_split(&by, ',', &name);) {
		if (!text_starts(name, ARG_PREFIX))
			continue;
		if (args == ARG_KEYS_MAX)
			return fail_usage(error, "--by: at most %d keys can be arguments",
					  ARG_KEYS_MAX);
		if (name.size == strlen(ARG_PREFIX) ||
		    name.size >= sizeof(grouping->arg_names[args]))
			return fail_usage(error,
					  "--by '%.*s': name an argument, as in arg:hlo_category",
					  TEXT_ARGS(name));

		char *kept = memcpy(grouping->arg_names[args], name.data, name.size);

		grouping->arg_keys[args++] = text_of(kept + strlen(ARG_PREFIX));
		grouping->columns[*count] = key_named(ROWS_OF_WORK, ARG_PREFIX "KEY")->column;
		grouping->columns[(*count)++].name = kept;
	}
	return 0;
}

static int64_t left_to_the_tool(const struct keying *keying, const struct key *key,
				const int64_t *facts, const struct span *span)
{
	(void)keying;
	(void)key;
	(void)facts;
	(void)span;
	return NO_NUMBER;
}

static struct key key_of_column(const struct grouping *grouping, struct tool_columns tool,
				const struct mltrace_column *column)
{
	bool is_arg = text_starts(text_of(column->name), ARG_PREFIX);
	const struct key *given = tool.given;

	while (given && given->column.name && strcmp(given->column.name, column->name) != 0)
		given++;

	struct key key =
		given && given->column.name
			? *given
			: *key_named(tool.subject, is_arg ? ARG_PREFIX "KEY" : column->name);

	key.column = *column;
	key.of = key.of ? key.of : left_to_the_tool;
	for (size_t i = 0; is_arg && strcmp(grouping->arg_names[i], column->name) != 0; i++)
		key.facts = key.outer_facts <<= 1;
	return key;
}

int grouping_choose(struct grouping *grouping, struct tool_columns tool, const char *by,
		    const char *columns, struct error *error)
{
	size_t count = 0;

	for (const struct mltrace_column *column; (column = tool_column(tool, count));)
		grouping->columns[count++] = *column;
	if (add_arg_columns(grouping, text_of(by ? by : ""), &count, error) < 0 ||
	    columns_choose(&grouping->choice, grouping->columns, count, by, columns, error) < 0)
		return -1;
	if (grouping->choice.key_count > CHOSEN_KEYS_MAX)
		return fail_usage(error, "--by: give at most %d keys", CHOSEN_KEYS_MAX);
	for (size_t i = 0; i < grouping->choice.key_count; i++)
		grouping->keys[grouping->count++] = key_of_column(
			grouping, tool, &grouping->columns[grouping->choice.index[i]]);
	return 0;
}

int grouping_place(const struct grouping *grouping, const char *name)
{
	for (size_t i = 0; i < grouping->count; i++)
		if (!strcmp(grouping->keys[i].column.name, name))
			return (int)i;
	return -1;
}

int grouping_add(struct grouping *grouping, unsigned subject, const char *name)
{
	if (grouping_place(grouping, name) < 0)
		grouping->keys[grouping->count++] = *key_named(subject, name);
	return grouping_place(grouping, name);
}

bool grouping_to_calls(struct grouping *calls, const struct grouping *work)
{
	*calls = *work;
	for (size_t i = 0; i < work->count; i++) {
		const char *name = work->keys[i].column.name;
		const struct key *key =
			key_named(ROWS_OF_CALLS, strcmp(name, "op") != 0 ? name : "name");

		if (work->keys[i].subjects & ROWS_OF_CALLS)
			continue;
		if (!key)
			return false;
		calls->keys[i] = *key;
	}
	return true;
}

void grouping_drop_first(struct grouping *grouping)
{
	struct column_choice *choice = &grouping->choice;

	memmove(grouping->keys, grouping->keys + 1, --grouping->count * sizeof(*grouping->keys));
	choice->mask &= ~((uint64_t)1 << choice->index[0]);
	memmove(choice->index, choice->index + 1, --choice->count * sizeof(*choice->index));
	choice->key_count--;
}

struct groups grouping_groups(const struct grouping *grouping, struct row_type type)
{
	struct groups groups = { .type = type, .key_count = grouping->count };

	for (size_t i = 0; i < grouping->count; i++)
		groups.keys[i] =
			(struct group_key){ grouping->keys[i].column.name,
					    grouping->keys[i].column.type == MLTRACE_TEXT };
	return groups;
}

void grouping_set_cells(const struct grouping *grouping, const struct groups *groups, size_t row,
			struct mltrace_table *table)
{
	for (size_t i = 0; i < grouping->choice.key_count && i < groups->key_count; i++) {
		int64_t value = groups_key(groups, row)[i];
		size_t column = grouping->choice.index[i];

		if (groups->keys[i].is_text && (value != NO_NUMBER || grouping->keys[i].null_text))
			table_set_text(table, column, groups_text(groups, value));
		else if (value != NO_NUMBER)
			table_set_integer(table, column, value);
	}
}

int grouping_warn_of_nulls(const struct grouping *grouping, const struct groups *groups,
			   struct mltrace *session)
{
	for (size_t i = 0; i < groups->key_count && i < grouping->count && groups->count; i++) {
		const struct key *key = &grouping->keys[i];
		size_t row = 0;

		while (row < groups->count && groups_key(groups, row)[i] == NO_NUMBER)
			row++;
		if (key->advice && row == groups->count &&
		    session_warn(session, "no row has a value for %s; %s", key->column.name,
				 session_advice(session, key->advice)) < 0)
			return -1;
	}
	return 0;
}

void grouping_save(const struct grouping *grouping, struct buffer *out)
{
	state_put_number(out, grouping->options.short_names);
	state_put_number(out, grouping->options.stack_depth);
	state_put_number(out, grouping->options.layer_depth);
}

struct key_options key_options_take(struct state_reader *reader)
{
	struct key_options options;

	options.short_names = state_take_number(reader, 1);
	options.stack_depth = (unsigned)state_take_number(reader, UINT32_MAX);
	options.layer_depth = state_take_number(reader, SIZE_MAX);
	return options;
}

static unsigned stack_depth_of(struct key_options options)
{
	return options.stack_depth ? options.stack_depth : STACK_DEPTH_USUAL;
}

int grouping_check_saved(const struct grouping *grouping, struct key_options saved,
			 struct state_reader *reader)
{
	struct key_options own = grouping->options;

	if ((grouping_place(grouping, "name") >= 0 || grouping_place(grouping, "kernel") >= 0) &&
	    own.short_names != saved.short_names)
		return state_refuse(reader, own.short_names ? "without --short" : "with --short");
	if (grouping_place(grouping, "stack") >= 0 && stack_depth_of(own) != stack_depth_of(saved))
		return state_refuse(reader, "with another --stack-depth");
	if (grouping_place(grouping, "layer") >= 0 && own.layer_depth != saved.layer_depth)
		return state_refuse(reader, "with another --layer-depth");
	return 0;
}
