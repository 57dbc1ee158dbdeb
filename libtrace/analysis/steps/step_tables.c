#include "analysis/steps/step_tables.h"

int step_view_table(const struct step_view *view, struct step_totals *totals, const char *by,
		    const char *columns, struct mltrace_table **table, struct error *error)
{
	struct column_choice choice;

	if (columns_choose(&choice, view->columns, view->column_count, by ? by : view->keys,
			   columns, error) < 0)
		return -1;

	struct mltrace_table *made = table_new(view->columns, &choice);

	if (!made)
		return fail_memory(error);
	if (view->fill(made, &choice, totals, error) == 0)
		return table_finish(made, view->order, table, error);
	mltrace_table_free(made);
	return -1;
}

void step_table_set_number(struct mltrace_table *table, size_t column, int64_t number)
{
	if (number != NO_NUMBER)
		table_set_integer(table, column, number);
}

int step_table_add_footer(struct mltrace_table *table, struct buffer *line, struct error *error)
{
	bool failed = line->failed;

	if (!failed)
		table_add_footer(table, buffer_text(line));
	buffer_release(line);
	return failed ? fail_memory(error) : 0;
}
