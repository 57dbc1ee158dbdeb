#include "base/order.h"
#include "result/table_cells.h"
#include "trace/session.h"

#define TOP_BIT ((uint64_t)1 << 63)

struct criterion {
	size_t column;
	const struct mltrace_column *about;
	bool descending;
};

struct order {
	const struct mltrace_table *table;
	struct criterion criteria[TABLE_COLUMNS_MAX];
	size_t count;
	uint64_t columns;
};

struct entry {
	uint64_t lead; /* decides most comparisons without a look at the row */
	size_t row_start;
	size_t place;
};

static void add_criterion(struct order *order, size_t column, bool descending)
{
	if (order->columns >> column & 1)
		return;
	order->columns |= (uint64_t)1 << column;
	order->criteria[order->count++] =
		(struct criterion){ column, mltrace_table_column(order->table, column),
				    descending };
}

static int parse_criterion(struct order *order, struct text given, struct error *error)
{
	const char *colon = given.size ? memrchr(given.data, ':', given.size) : NULL;
	struct error ignored = { 0 };
	/* The name of a key may have a colon of its own. */
	bool has_direction = colon && table_look_up(order->table, given, "", &ignored) < 0;
	struct text name = has_direction ? text_between(given.data, colon) : given;
	struct text direction = text_from(given, name.size + 1);

	int column = table_look_up(order->table, name, "--sort", error);

	if (column < 0)
		return -1;
	if (direction.size && !text_is(direction, "asc") && !text_is(direction, "desc"))
		return fail_usage(error, "--sort '%.*s': the direction is asc or desc",
				  TEXT_ARGS(given));

	const struct mltrace_column *about = mltrace_table_column(order->table, (size_t)column);
	bool is_figure = about->type != MLTRACE_TEXT && !(about->flags & MLTRACE_COLUMN_KEY);

	add_criterion(order, (size_t)column,
		      direction.size ? text_is(direction, "desc") : is_figure);
	return 0;
}

/* A number that ascends as the cells do; for text, as their first bytes do. */
static uint64_t rank_of(const struct mltrace_column *about, const union cell *cell)
{
	uint64_t bits = 0;

	if (about->type == MLTRACE_TEXT) {
		for (size_t i = 0; i < sizeof(bits); i++)
			bits = bits << 8 |
			       (i < cell->text->size ? (unsigned char)cell->text->data[i] : 0U);
		return bits;
	}
	bits = (uint64_t)cell->integer;
	return column_is_real(about) && (bits & TOP_BIT) ? -bits : bits ^ TOP_BIT;
}

static uint64_t lead_of(const struct order *order, size_t row_start)
{
	const struct criterion *first = &order->criteria[0];
	const union cell *cell = table_cell_at(order->table, row_start, first->column);

	if (!cell)
		return UINT64_MAX;
	return first->descending ? ~rank_of(first->about, cell) : rank_of(first->about, cell);
}

static int compare_cells(const struct mltrace_column *about, const union cell *a,
			 const union cell *b)
{
	if (about->type != MLTRACE_TEXT)
		return ORDER(rank_of(about, a), rank_of(about, b));
	return text_compare((struct text){ a->text->data, a->text->size },
			    (struct text){ b->text->data, b->text->size });
}

static int compare_entries(const void *left, const void *right, void *context)
{
	const struct order *order = context;
	const struct entry *a = left;
	const struct entry *b = right;
	int sign = ORDER(a->lead, b->lead);

	for (size_t i = 0; !sign && i < order->count; i++) {
		const struct criterion *by = &order->criteria[i];
		const union cell *x = table_cell_at(order->table, a->row_start, by->column);
		const union cell *y = table_cell_at(order->table, b->row_start, by->column);

		if (!x || !y)
			sign = !x - !y;
		else
			sign = compare_cells(by->about, by->descending ? y : x,
					     by->descending ? x : y);
	}
	return sign ? sign : ORDER(a->place, b->place);
}

static int sort_rows(struct mltrace_table *table, struct order *order, struct error *error)
{
	size_t *rows = table->rows.items;
	size_t count = table->rows.count;

	if (count < 2 || !order->count)
		return 0;

	struct entry *entries = calloc(count, sizeof(*entries));

	if (!entries)
		return fail_memory(error);
	for (size_t i = 0; i < count; i++)
		entries[i] = (struct entry){ lead_of(order, rows[i]), rows[i], i };
	qsort_r(entries, count, sizeof(*entries), compare_entries, order);
	for (size_t i = 0; i < count; i++)
		rows[i] = entries[i].row_start;
	free(entries);
	return 0;
}

int table_sort(struct mltrace_table *table, const char *order, bool ties_by_keys,
	       struct error *error)
{
	struct order parsed = { .table = table };
	struct text rest = text_of(order);

	for (struct text given; text_split(&rest, ',', &given);)
		if (parse_criterion(&parsed, given, error) < 0)
			return -1;
	table->sorted_by = parsed.columns;
	for (size_t i = 0; ties_by_keys && i < table->choice.key_count; i++)
		add_criterion(&parsed, i, false);
	return sort_rows(table, &parsed, error);
}

int mltrace_table_sort(struct mltrace *handle, struct mltrace_table *table, const char *column)
{
	return session_result(handle,
			      column ? table_sort(table, column, false, &handle->error) : 0);
}
