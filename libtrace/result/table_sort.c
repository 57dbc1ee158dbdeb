#include "base/order.h"
#include "base/platform.h"
#include "base/sort.h"
#include "result/table_cells.h"
#include "trace/session.h"

#define TOP_BIT ((uint64_t)1 << 63)
#define LEAD_BYTES 7
#define NULL_LEAD UINT64_MAX
/* Fewer rows than this, or deeper ones, are compared whole. */
#define FEW_ROWS 8
#define CALLS_MAX 64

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
	struct bulk bulk;
};

struct entry {
	uint64_t lead; /* a part of the row, as a number that ascends as the rows do */
	size_t row_start;
};

/* Which part: some bytes of a criterion's cell. Only text has more than the first. */
struct depth {
	size_t criterion;
	size_t byte;
	unsigned calls; /* of the recursion */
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
	const char *colon = find_last_byte(given.data, ':', given.size);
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

static uint64_t rank_of(const struct mltrace_column *about, const union cell *cell)
{
	uint64_t bits = (uint64_t)cell->integer;

	return column_is_real(about) && (bits & TOP_BIT) ? -bits : bits ^ TOP_BIT;
}

/* Seven bytes, and then how many of them the text has. */
static uint64_t rank_of_text(const struct cell_text *text, size_t from)
{
	size_t size = text->size - from < LEAD_BYTES ? text->size - from : LEAD_BYTES;
	uint64_t bits = 0;

	for (size_t i = 0; i < LEAD_BYTES; i++)
		bits = bits << 8 | (i < size ? (unsigned char)text->data[from + i] : 0U);
	return bits << 8 | (size + 1);
}

static uint64_t lead_of(const struct order *order, size_t row_start, struct depth depth)
{
	const struct criterion *by = &order->criteria[depth.criterion];
	const union cell *cell = table_cell_at(order->table, row_start, by->column);

	if (!cell)
		return NULL_LEAD;

	uint64_t rank = by->about->type == MLTRACE_TEXT ? rank_of_text(cell->text, depth.byte)
							: rank_of(by->about, cell);

	return by->descending ? ~rank : rank;
}

static int compare_cells(const struct mltrace_column *about, const union cell *a,
			 const union cell *b)
{
	if (about->type != MLTRACE_TEXT)
		return ORDER(rank_of(about, a), rank_of(about, b));
	return text_compare((struct text){ a->text->data, a->text->size },
			    (struct text){ b->text->data, b->text->size });
}

static bool row_precedes(const void *left, const void *right, const void *context)
{
	const struct order *order = context;
	const struct entry *a = left;
	const struct entry *b = right;
	int sign = 0;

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
	return sign < 0;
}

static inline bool lead_precedes(const void *a, const void *b, const void *context)
{
	(void)context;
	return ((const struct entry *)a)->lead < ((const struct entry *)b)->lead;
}

/* What tells apart rows that have the lead of this one. */
static struct depth deeper(const struct order *order, struct depth depth, const struct entry *entry)
{
	const struct criterion *by = &order->criteria[depth.criterion];
	const union cell *cell = table_cell_at(order->table, entry->row_start, by->column);

	/* The largest number has that lead too. */
	if (entry->lead == NULL_LEAD && by->about->type != MLTRACE_TEXT)
		return (struct depth){ .calls = CALLS_MAX };
	if (cell && by->about->type == MLTRACE_TEXT && cell->text->size - depth.byte >= LEAD_BYTES)
		return (struct depth){ depth.criterion, depth.byte + LEAD_BYTES, depth.calls + 1 };
	return (struct depth){ depth.criterion + 1, 0, depth.calls + 1 };
}

/* A large table is not in the cache, so each round looks at each row once, and sorts by what it
 * saw. */
/* NOLINTNEXTLINE(misc-no-recursion): CALLS_MAX bounds it */
static int sort_entries(const struct order *order, struct entry *entries, size_t count,
			struct depth depth)
{
	if (depth.criterion == order->count)
		return 0;
	if (count < FEW_ROWS || depth.calls >= CALLS_MAX)
		return sort_runs(
			(struct sorting){ order->bulk, sizeof(*entries), row_precedes, order },
			entries, count);
	for (size_t i = 0; i < count; i++) {
		if (i + ROWS_AHEAD < count)
			table_prefetch_at(order->table, entries[i + ROWS_AHEAD].row_start,
					  entries[i + ROWS_AHEAD / 2].row_start);
		entries[i].lead = lead_of(order, entries[i].row_start, depth);
	}

	int status =
		sort_runs((struct sorting){ order->bulk, sizeof(*entries), lead_precedes, NULL },
			  entries, count);

	for (size_t first = 0, end = 0; first < count && !status; first = end) {
		while (end < count && entries[end].lead == entries[first].lead)
			end++;
		if (end - first > 1)
			status = sort_entries(order, entries + first, end - first,
					      deeper(order, depth, &entries[first]));
	}
	return status;
}

static int sort_rows(struct mltrace_table *table, struct order order, struct error *error)
{
	size_t *rows = table->rows.items;
	size_t count = table->rows.count;

	if (count < 2 || !order.count)
		return 0;

	struct budget unlimited = { INT64_MAX };

	order.bulk = (struct bulk){ &unlimited, error };

	struct entry *entries = bulk_new(order.bulk, count, sizeof(*entries));

	if (!entries)
		return -1;
	for (size_t i = 0; i < count; i++)
		entries[i].row_start = rows[i];

	int status = sort_entries(&order, entries, count, (struct depth){ 0 });

	for (size_t i = 0; i < count && !status; i++)
		rows[i] = entries[i].row_start;
	bulk_free(entries);
	return status;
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
	return sort_rows(table, parsed, error);
}

int mltrace_table_sort(struct mltrace *handle, struct mltrace_table *table, const char *column)
{
	return session_result(handle,
			      column ? table_sort(table, column, false, &handle->error) : 0);
}
