/* The table formats that programs read: whole names and plain numbers. */
#include <math.h>

#include "base/sweep.h"
#include "write/escape.h"
#include "write/table/table_view.h"

enum {
	ROWS_IN_JOB = 1024,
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

/* How rows are written, and where. */
struct printing {
	const struct table_view *view;
	struct output *output;
	void (*add_row)(const struct printing *printing, struct buffer *out, size_t row);
	const char *separator; /* of cells, or of objects */
};

static int add_rows(void *context, void *out, uint32_t from, uint32_t to)
{
	const struct printing *printing = context;

	for (size_t row = from; row < to; row++) {
		table_prefetch(printing->view->table, row);
		printing->add_row(printing, out, row);
	}
	return ((struct buffer *)out)->failed ? fail_memory(printing->view->error) : 0;
}

static int commit_rows(void *printing, void *part)
{
	struct text rows = buffer_text(part);

	((struct buffer *)part)->size = 0;
	return output_write(((struct printing *)printing)->output, rows);
}

static void release_rows(void *part)
{
	buffer_release(part);
}

static int write_rows(struct printing printing)
{
	struct sweep sweep = { .context = &printing,
			       .count = printing.view->rows,
			       .step = ROWS_IN_JOB,
			       .work = add_rows,
			       .part_size = sizeof(struct buffer),
			       .commit = commit_rows,
			       .release = release_rows };

	return sweep_run(&sweep, printing.view->threads, printing.view->error);
}

static void add_record(const struct printing *printing, struct buffer *out, size_t row)
{
	const struct table_view *view = printing->view;
	char separator = *printing->separator;
	unsigned flags = (view->options.raw ? CELL_RAW : 0) |
			 (printing->output->is_terminal ? CELL_SHOWN : 0);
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

static int write_separated(const struct table_view *view, struct output *output,
			   const char *separator)
{
	struct buffer *out = &output->buffer;

	for (size_t i = 0; !view->options.no_header && i < view->columns.count; i++) {
		escape_cell(
			out,
			text_of(mltrace_table_column(view->table, view->columns.index[i])->name),
			*separator, 0);
		buffer_add(out, i + 1 < view->columns.count ? separator : "\n", 1);
	}
	return write_rows((struct printing){ view, output, add_record, separator });
}

int table_write_csv(const struct table_view *view, struct output *output)
{
	return write_separated(view, output, ",");
}

int table_write_tsv(const struct table_view *view, struct output *output)
{
	return write_separated(view, output, "\t");
}

static void add_object(const struct printing *printing, struct buffer *out, size_t row)
{
	const struct table_view *view = printing->view;

	buffer_add_byte(out, '{');
	for (size_t i = 0; i < view->columns.count; i++) {
		size_t column = view->columns.index[i];
		const struct mltrace_column *about = mltrace_table_column(view->table, column);

		buffer_add(out, ",", i > 0);
		escape_json(out, text_of(about->name));
		buffer_add_byte(out, ':');
		if (mltrace_table_is_null(view->table, row, column))
			buffer_add_string(out, "null");
		else if (about->type == MLTRACE_TEXT)
			escape_json(out, table_text(view->table, row, column));
		else
			add_number(out, view->table, row, column);
	}
	buffer_add_byte(out, '}');
	buffer_add_string(out, row + 1 < view->rows ? printing->separator : "\n");
}

int table_write_json(const struct table_view *view, struct output *output)
{
	buffer_add_string(&output->buffer, view->rows ? "[\n" : "[");
	if (write_rows((struct printing){ view, output, add_object, ",\n" }) < 0)
		return -1;
	return output_write(output, TEXT("]\n"));
}

int table_write_jsonl(const struct table_view *view, struct output *output)
{
	return write_rows((struct printing){ view, output, add_object, "\n" });
}

/* As pandas' orient "table" has it, so that a column has a type even with no value to show it. */
int table_write_json_table(const struct table_view *view, struct output *output)
{
	struct buffer *out = &output->buffer;

	buffer_add_string(out, "{\"schema\":{\"fields\":[");
	for (size_t i = 0; i < view->columns.count; i++) {
		const struct mltrace_column *about =
			mltrace_table_column(view->table, view->columns.index[i]);

		buffer_add_string(out, i ? ",{\"name\":" : "{\"name\":");
		escape_json(out, text_of(about->name));
		buffer_add_string(out, about->type == MLTRACE_TEXT ? ",\"type\":\"string\"}"
				       : column_is_real(about)
					       ? ",\"type\":\"number\"}"
					       : ",\"type\":\"integer\",\"extDtype\":\"Int64\"}");
	}
	buffer_add_string(out, "]},\n\"data\":");
	return table_write_json(view, output) < 0 ? -1 : output_write(output, TEXT("}\n"));
}
