/* From the names that a user lists to columns. */
#include "result/table_cells.h"

static void include(struct column_choice *choice, size_t index)
{
	if (columns_include(choice, index))
		return;
	choice->mask |= (uint64_t)1 << index;
	choice->index[choice->count++] = (uint8_t)index;
}

/* The place of a name among the candidates. */
static int look_up(const struct mltrace_column *all, const struct column_choice *candidates,
		   struct text name, const char *option, struct error *error)
{
	struct buffer known = { 0 };

	for (size_t i = 0; i < candidates->count; i++)
		if (text_is(name, all[candidates->index[i]].name))
			return (int)i;
	for (size_t i = 0; i < candidates->count; i++)
		buffer_printf(&known, "%s%s", i ? ", " : "", all[candidates->index[i]].name);
	fail_usage(error, "%s '%.*s': choose from %s", option, TEXT_ARGS(name),
		   buffer_string(&known));
	buffer_release(&known);
	return -1;
}

static int choose_keys(struct column_choice *choice, const struct mltrace_column *all, size_t count,
		       struct text list, struct error *error)
{
	struct column_choice keys = { 0 };

	for (size_t i = 0; i < count; i++)
		if (all[i].flags & MLTRACE_COLUMN_KEY)
			include(&keys, i);
	for (struct text name; text_split(&list, ',', &name);) {
		int found = look_up(all, &keys, name, "--by", error);

		if (found < 0)
			return -1;
		include(choice, keys.index[found]);
	}
	choice->key_count = choice->count;
	return 0;
}

int columns_choose(struct column_choice *choice, const struct mltrace_column *all, size_t count,
		   const char *by, const char *columns, struct error *error)
{
	struct text list = text_of(columns ? columns : "");
	struct column_choice every = { 0 };
	struct column_choice requested = { 0 };

	*choice = (struct column_choice){ 0 };
	if (choose_keys(choice, all, count, text_of(by ? by : ""), error) < 0)
		return -1;
	for (size_t i = 0; i < count; i++)
		include(&every, i);
	for (struct text name; text_split(&list, ',', &name);) {
		int found = look_up(all, &every, name, "--columns", error);

		if (found < 0)
			return -1;
		if ((all[found].flags & MLTRACE_COLUMN_KEY) &&
		    !columns_include(choice, (size_t)found))
			return fail_usage(error,
					  "'%s' is a column only if the rows are split by it",
					  all[found].name);
		include(&requested, (size_t)found);
	}
	for (size_t i = 0; i < count; i++)
		if (columns_include(&requested, i) ||
		    !(all[i].flags & (MLTRACE_COLUMN_KEY | MLTRACE_COLUMN_ON_REQUEST)))
			include(choice, i);
	return 0;
}

int table_look_up(const struct mltrace_table *table, struct text name, const char *option,
		  struct error *error)
{
	return look_up(table->all, &table->choice, name, option, error);
}

int table_pick_columns(const struct mltrace_table *table, const char *list,
		       struct column_choice *picked, struct error *error)
{
	struct text rest = text_of(list ? list : "");

	*picked = (struct column_choice){ 0 };
	for (size_t i = 0; !rest.size && i < table->choice.count; i++)
		include(picked, i);
	for (struct text name; text_split(&rest, ',', &name);) {
		int found = table_look_up(table, name, "--columns", error);

		if (found < 0)
			return -1;
		include(picked, (size_t)found);
	}
	return 0;
}
