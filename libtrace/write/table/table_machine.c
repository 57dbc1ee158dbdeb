/* The table formats that programs read: whole names and plain numbers. */
#include <math.h>

#include "write/escape.h"
#include "write/table/table_view.h"

enum {
	DECIMALS = 9,
	DECIMALS_SCALE = 1000000000,
};

/* Always with a point, so that a column's type does not depend on its values. */
static void add_real(struct buffer *out, double value)
{
	double magnitude = fabs(value);

	if (magnitude >= 1e6 || (magnitude < 1e-6 && value != 0)) {
		buffer_printf(out, "%.*e", DECIMALS + 3, value);
		return;
	}

	uint64_t scaled = (uint64_t)(magnitude * DECIMALS_SCALE + 0.5);
	uint64_t fraction = scaled % DECIMALS_SCALE;
	char decimals[1 + DECIMALS] = { '.' };
	size_t size = sizeof(decimals);

	for (size_t i = DECIMALS; i > 0; i--, fraction /= 10)
		decimals[i] = (char)('0' + fraction % 10);
	while (size > 2 && decimals[size - 1] == '0')
		size--;
	if (value < 0)
		buffer_add_byte(out, '-');
	buffer_add_u64(out, scaled / DECIMALS_SCALE);
	buffer_add(out, decimals, size);
}

static void add_number(struct buffer *out, const struct mltrace_table *table, size_t row,
		       size_t column)
{
	if (column_is_real(mltrace_table_column(table, column)))
		add_real(out, mltrace_table_real(table, row, column));
	else
		buffer_add_i64(out, mltrace_table_integer(table, row, column));
}

static void add_record(struct output *output, const struct table_view *view, size_t row,
		       char separator)
{
	struct buffer *out = &output->buffer;
	unsigned flags =
		(view->options.raw ? CELL_RAW : 0) | (output->is_terminal ? CELL_SHOWN : 0);
	size_t start = out->size;

	for (size_t i = 0; i < view->columns.count; i++) {
		size_t column = view->columns.index[i];

		if (i)
			buffer_add_byte(out, separator);
		if (mltrace_table_column(view->table, column)->type == MLTRACE_TEXT)
			escape_cell(out, table_text(view->table, row, column), separator, flags);
		else if (!mltrace_table_is_null(view->table, row, column))
			add_number(out, view->table, row, column);
	}
	/* Readers skip a blank line. */
	buffer_add_string(out, out->size == start ? "\"\"\n" : "\n");
}

static int write_separated(const struct table_view *view, struct output *output, char separator)
{
	struct buffer *out = &output->buffer;

	for (size_t i = 0; !view->options.no_header && i < view->columns.count; i++) {
		buffer_add_string(out,
				  mltrace_table_column(view->table, view->columns.index[i])->name);
		buffer_add(out, i + 1 < view->columns.count ? &separator : "\n", 1);
	}
	for (size_t row = 0; row < view->rows; row++) {
		table_prefetch(view->table, row);
		add_record(output, view, row, separator);
		if (output_flush_if_full(output) < 0)
			return -1;
	}
	return 0;
}

int table_write_csv(const struct table_view *view, struct output *output)
{
	return write_separated(view, output, ',');
}

int table_write_tsv(const struct table_view *view, struct output *output)
{
	return write_separated(view, output, '\t');
}

static void add_object(struct buffer *out, const struct table_view *view, size_t row)
{
	buffer_add_byte(out, '{');
	for (size_t i = 0; i < view->columns.count; i++) {
		size_t column = view->columns.index[i];
		const struct mltrace_column *about = mltrace_table_column(view->table, column);

		buffer_add_text(out, i ? TEXT(",\"") : TEXT("\""));
		buffer_add_string(out, about->name);
		buffer_add_text(out, TEXT("\":"));
		if (mltrace_table_is_null(view->table, row, column))
			buffer_add_string(out, "null");
		else if (about->type == MLTRACE_TEXT)
			escape_json(out, table_text(view->table, row, column));
		else
			add_number(out, view->table, row, column);
	}
	buffer_add_byte(out, '}');
}

/* One a line, with `between` after all but the last. */
static int write_objects(const struct table_view *view, struct output *output, const char *between)
{
	for (size_t row = 0; row < view->rows; row++) {
		table_prefetch(view->table, row);
		add_object(&output->buffer, view, row);
		buffer_add_string(&output->buffer, row + 1 < view->rows ? between : "\n");
		if (output_flush_if_full(output) < 0)
			return -1;
	}
	return 0;
}

int table_write_json(const struct table_view *view, struct output *output)
{
	buffer_add_string(&output->buffer, view->rows ? "[\n" : "[");
	if (write_objects(view, output, ",\n") < 0)
		return -1;
	return output_write(output, TEXT("]\n"));
}

int table_write_jsonl(const struct table_view *view, struct output *output)
{
	return write_objects(view, output, "\n");
}
