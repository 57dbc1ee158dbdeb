#include "write/table/table_cells.h"

#include <math.h>

#include "base/human.h"
#include "write/escape.h"

void table_add_title(struct buffer *out, const struct mltrace_column *about)
{
	static const struct {
		const char *suffix;
		const char *instead;
	} units[] = { { "_ns", "" }, { "_bytes", "" }, { "_pct", "%" } };
	struct text name = text_of(about->title ? about->title : about->name);

	for (size_t i = 0; !about->title && i < COUNT_OF(units); i++) {
		if (text_ends(name, units[i].suffix)) {
			buffer_add(out, name.data, name.size - strlen(units[i].suffix));
			name = text_of(units[i].instead);
		}
	}
	buffer_add_text(out, name);
}

static void add_percent(struct buffer *out, double value)
{
	if (fabs(value) >= 1e15) {
		buffer_printf(out, "%.2g%%", value);
		return;
	}

	int64_t tenths = llround(fabs(value) * 10);

	if (value < 0 && tenths)
		buffer_add_byte(out, '-');
	human_count(out, tenths / 10);
	buffer_add(out, (char[]){ '.', (char)('0' + tenths % 10), '%' }, 3);
}

static void add_number(struct buffer *out, const struct mltrace_column *about, int64_t integer,
		       double real)
{
	if (about->type == MLTRACE_NANOSECONDS)
		human_time(out, (wide_picos)integer * PICOS_PER_NS);
	else if (about->type == MLTRACE_BYTES)
		human_bytes(out, integer);
	else if (about->type == MLTRACE_PERCENT)
		add_percent(out, real);
	else if (about->type == MLTRACE_REAL)
		buffer_printf(out, fabs(real) < 1e9 ? "%.2f" : "%.3g", real);
	else if (about->flags & MLTRACE_COLUMN_KEY)
		buffer_add_i64(out, integer);
	else
		human_count(out, integer);
	/* The points of seconds line up with those of the longer units. */
	if (text_ends(buffer_text(out), " s"))
		buffer_add_byte(out, ' ');
}

void table_add_cell(struct buffer *out, const struct mltrace_table *table, size_t row,
		    size_t column)
{
	const struct mltrace_column *about = mltrace_table_column(table, column);
	bool like_pytorch = table_look(table)->numbers_like_pytorch;

	if (mltrace_table_is_null(table, row, column))
		buffer_add_byte(out, '-');
	else if (about->type == MLTRACE_TEXT)
		escape_terminal(out, table_text(table, row, column));
	else if (like_pytorch && about->type == MLTRACE_NANOSECONDS)
		human_time_like_pytorch(out, (wide_picos)mltrace_table_integer(table, row, column) *
						     PICOS_PER_NS);
	else if (like_pytorch && about->type == MLTRACE_PERCENT)
		buffer_printf(out, "%.2f%%", mltrace_table_real(table, row, column));
	else
		add_number(out, about, mltrace_table_integer(table, row, column),
			   mltrace_table_real(table, row, column));
}
