/* The question behind `stepstats`: its options, and why an answer may be empty. */
#include "analysis/ask.h"
#include "analysis/steps/step_state.h"
#include "analysis/steps/step_tables.h"
#include "analysis/steps/stragglers.h"
#include "base/options.h"
#include "trace/session.h"

#define GAPS_DEFAULT 10

struct steps {
	struct question question;
	struct mltrace_steps_options options;
	struct step_totals totals;
};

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
	if (given->inside && view != &view_gaps && view != &view_idle_by_host &&
	    !session->input.keep_state)
		return fail_usage(error, "--inside is for --idle-by-host and --gaps");
	settings->needs_markers = has_key(view, &choice, "marker");
	settings->with_steps = has_key(view, &choice, "step") || settings->needs_markers;
	settings->with_host_waits = view == &view_idle_by_host;
	settings->with_collectives = view == &view_stragglers;
	if (view == &view_gaps)
		settings->gap_count = given->gaps ? given->gaps : GAPS_DEFAULT;
	settings->short_gap = SHORT_GAP_DEFAULT;
	if (selection_parse_time(given->short_gap, "--short-gap", &settings->short_gap, error) < 0)
		return -1;
	/* A state serves every view. */
	if (session->input.keep_state) {
		settings->with_steps = settings->with_host_waits = settings->with_collectives =
			true;
		settings->gap_count = settings->gap_count ? settings->gap_count : GAPS_DEFAULT;
	}
	settings->inside_source = given->inside;
	return pattern_compile(&settings->inside, given->inside, "--inside", error);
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

	if (view == &view_stragglers && stragglers_warn(&totals->collectives, session) < 0)
		return -1;
	return reason ? session_warn(session, "%s", reason) : 0;
}

static int begin(const struct question *question, void *scan, struct trace *trace,
		 struct needs *needs)
{
	(void)scan;
	(void)trace;
	step_totals_add_needs(&((const struct steps *)question)->totals, needs);
	return 0;
}

static int end(struct question *question, void *scan, struct trace *trace,
	       const struct store *store)
{
	struct step_totals *totals = &((struct steps *)question)->totals;
	struct device_work work;
	int status = step_totals_list_work(totals, store, &work) < 0
			     ? -1
			     : step_totals_add(totals, &work);

	(void)scan;
	(void)trace;
	device_work_release(&work);
	return status;
}

static int add_state(void *question, struct state_reader *reader)
{
	return step_totals_add_state(&((struct steps *)question)->totals, reader);
}

static void save(struct question *question, struct buffer *out)
{
	step_totals_save(&((struct steps *)question)->totals, out);
}

static int answer(struct question *question, struct mltrace_table **table)
{
	struct steps *steps = (struct steps *)question;
	const struct step_view *view = views[steps->options.view];

	if (step_view_table(view, &steps->totals, steps->options.by, steps->options.columns, table,
			    &question->session->error) < 0)
		return -1;
	return explain(question->session, &steps->totals, view, *table);
}

static void release(struct question *question)
{
	struct step_totals *totals = &((struct steps *)question)->totals;

	pattern_free(totals->settings.inside);
	step_totals_release(totals);
}

int mltrace_steps(struct mltrace *handle, const struct mltrace_steps_options *options,
		  struct mltrace_table **table)
{
	static const struct question_type type = { .tool = "stepstats",
						   .begin = begin,
						   .end = end,
						   .add_state = add_state,
						   .save = save,
						   .answer = answer,
						   .release = release };
	struct steps *steps = question_new(&type, sizeof(*steps), handle);
	struct marker_loan loan = { 0 };

	if (steps &&
	    (options_copy(&steps->options, sizeof(steps->options), options, &handle->error) < 0 ||
	     read_settings(handle, &steps->options, &steps->totals.settings) < 0 ||
	     selection_lend_marker(&handle->selection, &loan, steps->options.step_marker,
				   &handle->error) < 0)) {
		question_free(&steps->question);
		steps = NULL;
	}

	int result = ask_for_table(handle, steps ? &steps->question : NULL, table);

	selection_end_loan(&handle->selection, &loan);
	return result;
}
