/* A table in GitHub's Markdown, with the units that people read and whole names. */
#include "write/escape.h"
#include "write/table/table_cells.h"
#include "write/table/table_view.h"

/* In a code span nothing is a link, a mention or markup, so only its own marks need care. */
static void add_code(struct buffer *out, struct text text)
{
	size_t fence = 1;

	for (size_t i = 0, run = 0; i < text.size; i++) {
		run = text.data[i] == '`' ? run + 1 : 0;
		fence = run < fence ? fence : run + 1;
	}

	bool is_padded = fence > 1;

	for (size_t i = 0; i < fence; i++)
		buffer_add_byte(out, '`');
	buffer_add(out, " ", is_padded);
	for (size_t i = 0; i < text.size; i++) {
		/* Some renderers let a backslash before it undo the escape of a bar, so they are
		 * kept apart. */
		if (text.data[i] == '|')
			buffer_add_string(out, i && text.data[i - 1] == '\\' ? " \\" : "\\");
		buffer_add_byte(out, text.data[i]);
	}
	buffer_add(out, " ", is_padded);
	for (size_t i = 0; i < fence; i++)
		buffer_add_byte(out, '`');
}

static bool is_plain(struct text text)
{
	for (size_t i = 0; i < text.size; i++) {
		char byte = text.data[i];

		if (!(byte >= '0' && byte <= '9') &&
		    !((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') &&
		    (!byte || !strchr(" %,-/", byte)) && !(byte == '#' && i + 1 == text.size))
			return false;
	}
	return true;
}

static void add_cell(struct buffer *out, struct text text, bool is_number)
{
	text.size -= is_number && text_ends(text, " ");
	buffer_add_string(out, "| ");
	if (is_number || is_plain(text))
		buffer_add_text(out, text);
	else
		add_code(out, text);
	buffer_add_byte(out, ' ');
}

static bool is_number(const struct table_view *view, size_t column)
{
	return mltrace_table_column(view->table, column)->type != MLTRACE_TEXT;
}

static void add_header(struct buffer *out, const struct table_view *view,
		       const struct column_choice *columns, struct buffer *cell)
{
	for (size_t i = 0; i < columns->count; i++) {
		cell->size = 0;
		table_add_title(cell, mltrace_table_column(view->table, columns->index[i]));
		add_cell(out, buffer_text(cell),
			 !(mltrace_table_column(view->table, columns->index[i])->flags &
			   MLTRACE_COLUMN_KEY));
	}
	buffer_add_string(out, "|\n");
	for (size_t i = 0; i < columns->count; i++)
		buffer_add_string(out, is_number(view, columns->index[i]) ? "|---:" : "|---");
	buffer_add_string(out, "|\n");
}

/* It can hold names, so it is an indented block, in which nothing is markup. */
static void add_footer(struct buffer *out, const struct table_view *view)
{
	struct text rest = table_footer(view->table);
	struct text line;

	if (rest.size || view->rows < mltrace_table_rows(view->table))
		buffer_add_byte(out, '\n');
	if (view->rows < mltrace_table_rows(view->table))
		buffer_printf(out, "    the first %zu of %zu rows\n", view->rows,
			      mltrace_table_rows(view->table));
	while (text_split(&rest, '\n', &line)) {
		buffer_add_string(out, "    ");
		escape_terminal(out, line);
		buffer_add_byte(out, '\n');
	}
}

int table_write_markdown(const struct table_view *view, struct output *output)
{
	const struct table_look *look = table_look(view->table);
	struct column_choice columns = view->columns;
	struct buffer *out = &output->buffer;
	struct buffer cell = { 0 };
	int status = 0;

	if (look->count && !view->options.columns) {
		memcpy(columns.index, look->columns, look->count);
		columns.count = look->count;
	}
	if (!view->options.no_header)
		add_header(out, view, &columns, &cell);
	for (size_t row = 0; row < view->rows && !status; row++) {
		for (size_t i = 0; i < columns.count; i++) {
			cell.size = 0;
			table_add_cell(&cell, view->table, row, columns.index[i]);
			add_cell(out, buffer_text(&cell), is_number(view, columns.index[i]));
		}
		buffer_add_string(out, "|\n");
		status = output_flush_if_full(output);
	}
	if (!view->options.no_header)
		add_footer(out, view);
	out->failed |= cell.failed;
	buffer_release(&cell);
	return status;
}
