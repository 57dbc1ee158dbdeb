/* The question behind `stepstats`: its options, and why an answer may be empty. */
#include "analysis/steps/step_state.h"
#include "analysis/steps/step_tables.h"
#include "analysis/steps/stragglers.h"
#include "base/options.h"
#include "trace/session.h"

static const struct step_view *const views[] = {
	[MLTRACE_STEPS_BREAKDOWN] = &view_breakdown,
	[MLTRACE_STEPS_GAPS] = &view_gaps,
	[MLTRACE_STEPS_IDLE_BY_HOST] = &view_idle_by_host,
	[MLTRACE_STEPS_STRAGGLERS] = &view_stragglers,
};

const struct mltrace_column *mltrace_steps_column(enum mltrace_steps_view view, size_t index)
{
	if ((size_t)view >= COUNT_OF(views) || index >= views[view]->column_count)
		return NULL;
	return &views[view]->columns[index];
}

static bool has_key(const struct step_view *view, const struct column_choice *choice,
		    const char *name)
{
	for (size_t i = 0; i < choice->key_count; i++)
		if (!strcmp(view->columns[choice->index[i]].name, name))
			return true;
	return false;
}

/* All that can be wrong with the options shows here, before any input is read. */
static int read_settings(struct mltrace *session, const struct mltrace_steps_options *given,
			 struct step_settings *settings)
{
	struct error *error = &session->error;
	struct column_choice choice;

	if (given->view >= COUNT_OF(views))
		return fail_usage(error, "no such view of steps: %zu", given->view);
	if (given->by && given->view != MLTRACE_STEPS_BREAKDOWN)
		return fail_usage(error, "only the breakdown takes --by or --total");
	if (session->selection.kinds & ~KINDS_DEVICE)
		return fail_usage(error,
				  "--kind: steps are made of kernel, memcpy and memset only");

	const struct step_view *view = views[given->view];

	if (columns_choose(&choice, view->columns, view->column_count,
			   given->by ? given->by : view->keys, given->columns, error) < 0)
		return -1;
	settings->with_steps = has_key(view, &choice, "step");
	settings->with_host_waits = view == &view_idle_by_host;
	settings->with_collectives = view == &view_stragglers;
	if (view == &view_gaps)
		settings->gap_count = given->gaps ? given->gaps : GAPS_DEFAULT;
	settings->short_gap = SHORT_GAP_DEFAULT;
	if (selection_parse_time(given->short_gap, "--short-gap", &settings->short_gap, error) < 0)
		return -1;
	return pattern_compile(&settings->step_marker, given->step_marker, "--step-marker", error);
}

static const char *why_no_work(const struct mltrace *session, const struct step_totals *totals)
{
	if (session->partial)
		return "no device work in the part that could be read";
	if ((totals->kinds_seen & KINDS_DEVICE) &&
	    (session->selection.kinds || selection_narrows(&session->selection)))
		return "no device work matches the selection; mltrace-info lists the devices and steps that there are";
	return "no timed device work: the trace is CPU-only and marks no steps, or recorded none; for host time run opstats";
}

static bool has_matches(const struct mltrace_table *stragglers)
{
	size_t matched = (size_t)mltrace_table_find(stragglers, "collectives");

	for (size_t row = 0; row < mltrace_table_rows(stragglers); row++)
		if (mltrace_table_integer(stragglers, row, matched))
			return true;
	return false;
}

/* Why a table says nothing, or NULL if it does. */
static const char *why_empty(const struct mltrace *session, const struct step_totals *totals,
			     const struct step_view *view, const struct mltrace_table *table)
{
	if (view == &view_stragglers && !mltrace_table_rows(table))
		return "no collectives: no communication kernel or Gloo call was recorded or selected";
	if (view == &view_stragglers && !has_matches(table))
		return "no collective matches one of another rank; give one trace for each rank of a job, all of the same steps";
	if (mltrace_table_rows(table))
		return NULL;
	if (!totals->rows.count)
		return why_no_work(session, totals);
	return view == &view_gaps
		       ? "no gaps: the devices were never idle"
		       : "no device waited for the host; stepstats --total gives the causes of idle time";
}

static int explain(struct mltrace *session, struct step_totals *totals,
		   const struct step_view *view, const struct mltrace_table *table)
{
	const char *reason = why_empty(session, totals, view, table);

	if (step_totals_check_marker(totals, session) < 0 ||
	    (view == &view_stragglers && stragglers_warn(&totals->collectives, session) < 0))
		return -1;
	return reason ? session_warn(session, "%s", reason) : 0;
}

int mltrace_steps(struct mltrace *handle, const struct mltrace_steps_options *options,
		  struct mltrace_table **table)
{
	struct mltrace_steps_options given;
	struct step_totals totals = { 0 };

	*table = NULL;

	bool failed = options_copy(&given, sizeof(given), options, &handle->error) < 0 ||
		      read_settings(handle, &given, &totals.settings) < 0 ||
		      step_totals_gather(&totals, given.step_marker, handle) < 0 ||
		      step_view_table(views[given.view], &totals, given.by, given.columns, table,
				      &handle->error) < 0 ||
		      explain(handle, &totals, views[given.view], *table) < 0;

	if (failed) {
		mltrace_table_free(*table);
		*table = NULL;
	}
	pattern_free(totals.settings.step_marker);
	step_totals_release(&totals);
	return session_result(handle, -failed);
}
