#include "read/rocprof/csv_table.h"

#include <ctype.h>

#include "base/array.h"
#include "base/utf8.h"

enum {
	NARROWEST = 4
};

/* In lower case, since the tools that write them disagree. */
static const struct {
	const char *name;
	enum column column;
} headings[] = {
	{ "guid", COLUMN_RUN },
	{ "domain", COLUMN_DOMAIN },
	{ "function", COLUMN_FUNCTION },
	{ "kernel_name", COLUMN_KERNEL },
	{ "direction", COLUMN_DIRECTION },
	{ "counter_name", COLUMN_COUNTER },
	{ "start_timestamp", COLUMN_START },
	{ "end_timestamp", COLUMN_END },
	{ "correlation_id", COLUMN_CORRELATION },
	{ "process_id", COLUMN_PID },
	{ "thread_id", COLUMN_TID },
	{ "agent_id", COLUMN_AGENT },
	{ "source_agent_id", COLUMN_SOURCE },
	{ "destination_agent_id", COLUMN_DESTINATION },
	{ "stream_id", COLUMN_STREAM },
	{ "queue_id", COLUMN_QUEUE },
	{ "grid_size_x", COLUMN_GRID },
	{ "grid_size_y", COLUMN_GRID + 1 },
	{ "grid_size_z", COLUMN_GRID + 2 },
	{ "workgroup_size_x", COLUMN_BLOCK },
	{ "workgroup_size_y", COLUMN_BLOCK + 1 },
	{ "workgroup_size_z", COLUMN_BLOCK + 2 },
	{ "group_segment_size", COLUMN_SHARED_MEMORY },
	{ "lds_block_size", COLUMN_SHARED_MEMORY },
	{ "vgpr_count", COLUMN_REGISTERS },
	{ "logical_node_id", COLUMN_NODE },
	{ "agent_type", COLUMN_AGENT_TYPE },
	{ "product_name", COLUMN_PRODUCT },
	{ "cu_count", COLUMN_CORES },
};

static bool is_quoted(struct text cell)
{
	return cell.size >= 2 && cell.data[0] == '"' && cell.data[cell.size - 1] == '"';
}

static struct text unquoted(struct text cell)
{
	return is_quoted(cell) ? (struct text){ cell.data + 1, cell.size - 2 } : cell;
}

static bool is_heading(struct text cell)
{
	for (size_t i = 0; i < cell.size; i++)
		if (!isalpha((unsigned char)cell.data[i]) &&
		    !(i && (isdigit((unsigned char)cell.data[i]) || cell.data[i] == '_')))
			return text_starts(cell, "Unnamed: "); /* a data frame's index */
	return true;
}

static enum column column_named(struct text name)
{
	for (size_t i = 0; i < COUNT_OF(headings); i++)
		if (name.size == strlen(headings[i].name) &&
		    text_ends_in_any_case(name, text_of(headings[i].name)))
			return headings[i].column;
	return COLUMN_OTHER;
}

static bool has(const struct csv_table *table, enum column column)
{
	return memchr(table->columns, (int)column, table->width);
}

static enum table_kind kind_of(const struct csv_table *table)
{
	if (has(table, COLUMN_NODE) && has(table, COLUMN_AGENT_TYPE))
		return TABLE_AGENTS;
	if (!has(table, COLUMN_START) || !has(table, COLUMN_END) || has(table, COLUMN_COUNTER))
		return TABLE_OTHER;
	if (has(table, COLUMN_KERNEL) && has(table, COLUMN_AGENT))
		return TABLE_KERNELS;
	if (has(table, COLUMN_DIRECTION) && has(table, COLUMN_DESTINATION))
		return TABLE_COPIES;
	return has(table, COLUMN_DOMAIN) && has(table, COLUMN_FUNCTION) ? TABLE_CALLS : TABLE_OTHER;
}

bool csv_read_header(struct csv_table *table, struct text line)
{
	struct csv_table found = { 0 };
	struct text cell;

	line = utf8_without_mark(line);
	while (text_split(&line, ',', &cell)) {
		if (found.width == CSV_COLUMNS_MAX || !is_heading(unquoted(cell)))
			return false;
		found.columns[found.width++] = (unsigned char)column_named(unquoted(cell));
	}
	if (found.width < NARROWEST)
		return false;
	found.kind = kind_of(&found);
	while (found.text_place < found.width && found.columns[found.text_place] != COLUMN_KERNEL &&
	       found.columns[found.text_place] != COLUMN_FUNCTION)
		found.text_place++;
	*table = found;
	return true;
}

static bool read_free_text(struct csv_row *row, struct text cell, struct text *text)
{
	*text = unquoted(cell);
	if (!is_quoted(cell))
		return !text_find(cell, ",") && !text_find(cell, "\"");
	for (struct text rest = *text;
	     text_split(&rest, '"', &cell) && text_end(cell) < text_end(*text);) {
		row->has_stray_quotes |= !text_starts(rest, "\"");
		row->has_doubled_quotes = !row->has_stray_quotes;
		rest = text_from(rest, 1);
	}
	return true;
}

/* Only an agent's names can have commas, and they have no quotes. */
static const char *end_of_cell(const char *at, const char *end)
{
	bool is_in_quotes = false;

	for (; at < end && (is_in_quotes || *at != ','); at++)
		is_in_quotes ^= *at == '"';
	return at;
}

bool csv_read_row(const struct csv_table *table, struct text line, struct csv_row *row)
{
	const char *begin = line.data;
	const char *end = text_end(line);

	memset(row, 0, sizeof(*row));
	for (size_t place = 0; place < table->text_place; place++) {
		const char *comma = end_of_cell(begin, end);

		row->cells[table->columns[place]] = unquoted(text_between(begin, comma));
		if (comma == end)
			return place + 1 == table->width;
		begin = comma + 1;
	}
	if (table->text_place == table->width)
		return false;
	for (size_t place = table->width - 1; place > table->text_place; place--) {
		const char *cell = end;

		while (cell > begin && cell[-1] != ',')
			cell--;
		if (cell == begin)
			return false;
		row->cells[table->columns[place]] = unquoted(text_between(cell, end));
		end = cell - 1;
	}
	return read_free_text(row, text_between(begin, end),
			      &row->cells[table->columns[table->text_place]]);
}
