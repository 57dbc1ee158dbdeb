#include "analysis/report/wording.h"

#include "base/human.h"

size_t part_rows(const struct part *part)
{
	return part->table ? mltrace_table_rows(part->table) : 0;
}

double part_number(const struct part *part, size_t row, const char *column)
{
	int found = part->table ? mltrace_table_find(part->table, column) : -1;

	if (found < 0)
		return 0;
	if (column_is_real(mltrace_table_column(part->table, (size_t)found)))
		return mltrace_table_real(part->table, row, (size_t)found);
	return (double)mltrace_table_integer(part->table, row, (size_t)found);
}

struct text part_text(const struct part *part, size_t row, const char *column)
{
	return table_text(part->table, row, (size_t)mltrace_table_find(part->table, column));
}

bool part_has(const struct part *part, size_t row, const char *column)
{
	return !mltrace_table_is_null(part->table, row,
				      (size_t)mltrace_table_find(part->table, column));
}

double part_sum(const struct part *part, const char *column)
{
	double sum = 0;

	for (size_t row = 0; row < part_rows(part); row++)
		sum += part_number(part, row, column);
	return sum;
}

double percent(double part, double whole)
{
	return whole > 0 ? part / whole * 100 : 0;
}

/* Near either end, whole numbers would claim none or all. */
void add_percent(struct buffer *out, const char *before, double share, const char *after)
{
	bool is_near_end = (share > 0 && share < 9.5) || (share > 99 && share < 100);

	if (is_near_end && (share < 0.1 || share > 99.9))
		buffer_printf(out, "%s%s%s", before, share < 0.1 ? "under 0.1%" : "over 99.9%",
			      after);
	else
		buffer_printf(out, "%s%.*f%%%s", before, is_near_end, share, after);
}

void add_time(struct buffer *out, const char *before, double ns, const char *after)
{
	buffer_add_string(out, before);
	human_time(out, (wide_picos)(ns * PICOS_PER_NS));
	buffer_add_string(out, after);
}

void add_count(struct buffer *out, const char *before, double count, const char *one,
	       const char *many)
{
	buffer_add_string(out, before);
	human_count(out, count < (double)INT64_MAX ? (int64_t)count : INT64_MAX);
	buffer_add_string(out, count == 1 ? one : many);
}

void cite(struct finding *finding, const struct part *part)
{
	buffer_add_text(&finding->commands, buffer_text(&part->command));
	buffer_add_byte(&finding->commands, '\0');
}
