#include <math.h>

#include "result/table_cells.h"

struct mltrace_table *table_new(const struct mltrace_column *all,
				const struct column_choice *choice)
{
	struct mltrace_table *table = calloc(1, sizeof(*table));

	if (!table)
		return NULL;
	table->choice = *choice;
	for (size_t i = 0; i < choice->count; i++) {
		struct mltrace_column *column = &table->all[choice->index[i]];

		table->place[choice->index[i]] = (uint8_t)i;
		*column = all[choice->index[i]];
		/* A key may be named by the user. */
		if (strchr(column->name, ':') &&
		    !(column->name = arena_copy(&table->texts, text_of(column->name)).data)) {
			mltrace_table_free(table);
			return NULL;
		}
	}
	return table;
}

void mltrace_table_free(struct mltrace_table *table)
{
	if (!table)
		return;
	array_release(&table->cells);
	array_release(&table->rows);
	arena_release(&table->texts);
	buffer_release(&table->footer);
	buffer_release(&table->report);
	free(table);
}

void table_add_row(struct mltrace_table *table)
{
	size_t start = table->cells.count;
	size_t end = start + 1 + table->choice.count;

	if (!array_extend(&table->cells, end) || !array_push(&table->rows, start))
		table->out_of_memory = true;
}

static bool accepts(const struct mltrace_table *table, size_t column)
{
	return columns_include(&table->choice, column) && table->rows.count &&
	       !table->out_of_memory;
}

static void set_cell(struct mltrace_table *table, size_t column, union cell cell)
{
	if (!accepts(table, column))
		return;

	union cell *row = &table->cells.items[table->rows.items[table->rows.count - 1]];

	row->filled |= (uint64_t)1 << table->place[column];
	row[1 + table->place[column]] = cell;
}

void table_set_text(struct mltrace_table *table, size_t column, struct text text)
{
	if (!accepts(table, column))
		return;

	struct cell_text *copy = arena_alloc(&table->texts, sizeof(*copy) + text.size + 1);

	if (!copy) {
		table->out_of_memory = true;
		return;
	}
	copy->size = text.size;
	if (text.size)
		memcpy(copy->data, text.data, text.size);
	copy->data[text.size] = '\0';
	set_cell(table, column, (union cell){ .text = copy });
}

void table_set_integer(struct mltrace_table *table, size_t column, int64_t value)
{
	set_cell(table, column, (union cell){ .integer = value });
}

void table_set_real(struct mltrace_table *table, size_t column, double value)
{
	if (isfinite(value))
		set_cell(table, column, (union cell){ .real = value });
}

void table_set_time(struct mltrace_table *table, size_t column, wide_picos time)
{
	wide_picos rounded = picos_round_ns(time);

	if (rounded >= INT64_MIN && rounded <= INT64_MAX)
		table_set_integer(table, column, (int64_t)rounded);
	else if (accepts(table, column))
		table->overflowed = table->all[column].name;
}

void table_set_share(struct mltrace_table *table, size_t column, wide_picos part, wide_picos whole)
{
	table_set_real(table, column, whole ? 100 * ((double)part / (double)whole) : 0);
}

void table_add_footer(struct mltrace_table *table, struct text line)
{
	buffer_add_text(&table->footer, line);
	buffer_add_byte(&table->footer, '\n');
}

void table_set_report(struct mltrace_table *table, struct text report)
{
	table->report.size = 0;
	buffer_add_text(&table->report, report);
}

void table_set_look(struct mltrace_table *table, const struct table_look *look)
{
	struct table_look *own = &table->look;

	*own = (struct table_look){ .numbers_like_pytorch = look->numbers_like_pytorch };
	for (size_t i = 0; i < look->count; i++)
		if (columns_include(&table->choice, look->columns[i]))
			own->columns[own->count++] = table->place[look->columns[i]];
	for (size_t i = 0; i < table->choice.count; i++)
		own->widths[i] = look->widths[table->choice.index[i]];
}

static int check_and_sort(struct mltrace_table *table, const char *order, struct error *error)
{
	if (!table || table->out_of_memory || table->footer.failed || table->report.failed)
		return fail_memory(error);
	if (table->overflowed)
		return fail(error, "%s is beyond 292 years, so the trace's times cannot be right",
			    table->overflowed);
	return order ? table_sort(table, order, true, error) : 0;
}

int table_finish(struct mltrace_table *table, const char *order, struct mltrace_table **result,
		 struct error *error)
{
	if (check_and_sort(table, order, error) < 0) {
		mltrace_table_free(table);
		*result = NULL;
		return -1;
	}
	*result = table;
	return 0;
}

size_t mltrace_table_rows(const struct mltrace_table *table)
{
	return table->rows.count;
}

const struct mltrace_column *mltrace_table_column(const struct mltrace_table *table, size_t column)
{
	return column < table->choice.count ? &table->all[table->choice.index[column]] : NULL;
}

int mltrace_table_find(const struct mltrace_table *table, const char *name)
{
	struct error ignored = { 0 };

	return table_look_up(table, text_of(name), "column", &ignored);
}

static const union cell *cell_at(const struct mltrace_table *table, size_t row, size_t column)
{
	if (row >= table->rows.count || column >= table->choice.count)
		return NULL;
	return table_cell_at(table, table->rows.items[row], column);
}

bool mltrace_table_is_null(const struct mltrace_table *table, size_t row, size_t column)
{
	return !cell_at(table, row, column);
}

int64_t mltrace_table_integer(const struct mltrace_table *table, size_t row, size_t column)
{
	const struct mltrace_column *about = mltrace_table_column(table, column);
	const union cell *cell = cell_at(table, row, column);

	return cell && about->type != MLTRACE_TEXT && !column_is_real(about) ? cell->integer : 0;
}

double mltrace_table_real(const struct mltrace_table *table, size_t row, size_t column)
{
	const union cell *cell = cell_at(table, row, column);

	return cell && column_is_real(mltrace_table_column(table, column)) ? cell->real : 0;
}

struct text table_text(const struct mltrace_table *table, size_t row, size_t column)
{
	const union cell *cell = cell_at(table, row, column);

	if (!cell || mltrace_table_column(table, column)->type != MLTRACE_TEXT)
		return TEXT("");
	return (struct text){ cell->text->data, cell->text->size };
}

const char *mltrace_table_text(const struct mltrace_table *table, size_t row, size_t column,
			       size_t *size)
{
	struct text text = table_text(table, row, column);

	if (size)
		*size = text.size;
	return text.data;
}

void table_prefetch_at(const struct mltrace_table *table, size_t far_start, size_t near_start)
{
	for (size_t i = 0; i < table->choice.count + 8; i += 8)
		__builtin_prefetch(table->cells.items + far_start +
				   (i < table->choice.count ? i : table->choice.count));
	for (size_t i = 0; i < table->choice.key_count; i++) {
		const union cell *cell = table_cell_at(table, near_start, i);

		if (cell && mltrace_table_column(table, i)->type == MLTRACE_TEXT) {
			__builtin_prefetch(cell->text);
			__builtin_prefetch((const char *)cell->text + 48);
		}
	}
}

void table_prefetch(const struct mltrace_table *table, size_t row)
{
	if (row + ROWS_AHEAD < table->rows.count)
		table_prefetch_at(table, table->rows.items[row + ROWS_AHEAD],
				  table->rows.items[row + ROWS_AHEAD / 2]);
}

bool table_is_sorted_by(const struct mltrace_table *table, size_t column)
{
	return table->sorted_by >> column & 1;
}

struct text table_footer(const struct mltrace_table *table)
{
	return buffer_text(&table->footer);
}

struct text table_report(const struct mltrace_table *table)
{
	return buffer_text(&table->report);
}

const struct table_look *table_look(const struct mltrace_table *table)
{
	return &table->look;
}

void table_take_footer(struct mltrace_table *table, struct buffer *line)
{
	table_add_footer(table, buffer_text(line));
	table->footer.failed |= line->failed;
	buffer_release(line);
}

void table_set_number(struct mltrace_table *table, size_t column, wide_picos value)
{
	if (value > INT64_MIN && value <= INT64_MAX)
		table_set_integer(table, column, (int64_t)value);
}
