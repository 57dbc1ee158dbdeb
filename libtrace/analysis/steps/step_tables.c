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
