#include "analysis/kernels/mean_step.h"

#include "analysis/steps/step_lengths.h"
#include "analysis/steps/step_totals.h"

static int add_lengths(struct step_sum *sum, const struct device_work *work)
{
	struct step_length *lengths = step_lengths_find(work->store);

	if (!lengths)
		return -1;
	for (size_t i = 0; i < work->pieces.count; i++) {
		uint32_t step = work->store->spans.items[work->pieces.items[i].span].step;

		if (step == NO_STEP || !lengths[step].length)
			continue;
		sum->inside += lengths[step].length - lengths[step].pause;
		sum->steps++;
		sum->between += lengths[step].pause;
		sum->joints += lengths[step].follows;
		lengths[step].length = 0;
	}
	free(lengths);
	return 0;
}

/* A device's rows come in order of time, and end with the one for its whole. */
static void add_rows(struct mean_step *mean, const struct step_totals *totals)
{
	struct step_sum *idle = &mean->sums[STEP_IDLE];
	struct step_sum *comm = &mean->sums[STEP_EXPOSED_COMM];
	bool follows = false;

	for (size_t i = 0; i < totals->rows.count; i++) {
		const struct step_row *row = &totals->rows.items[i];

		follows &= !row->is_whole;
		if (row->step == NO_NUMBER || !row->figures.times[TIME_BUSY])
			continue;
		idle->inside += step_figures_idle(&row->figures);
		idle->steps++;
		idle->between += follows ? row->figures.times[TIME_IDLE_BEFORE] : 0;
		idle->joints += follows;
		comm->inside += step_figures_exposed_comm(&row->figures);
		comm->steps++;
		follows = true;
	}
}

static int add_trace(void *context, struct trace *trace)
{
	struct mean_step *mean = context;
	struct needs needs = { 0 };
	struct store store;
	struct step_totals totals = { .settings = { .short_gap = SHORT_GAP_DEFAULT,
						    .with_steps = true } };
	struct device_work work = { 0 };

	step_totals_add_needs(&totals, &needs);

	bool failed = store_load(&store, trace, &needs) < 0 ||
		      step_totals_list_work(&totals, &store, &work) < 0 ||
		      step_totals_add(&totals, &work) < 0 ||
		      add_lengths(&mean->sums[STEP_LENGTH], &work) < 0;

	add_rows(mean, &totals);
	device_work_release(&work);
	store_release(&store);
	step_totals_release(&totals);
	return -failed;
}

int mean_step_read(struct mean_step *mean, struct mltrace *session)
{
	struct selection *selection = &session->selection;
	struct selection given = *selection;

	/* Work that these leave out would count as idle time. */
	selection->kinds = 0;
	selection->name = selection->exclude = selection->within = NULL;
	selection->min_duration = 0;

	int status = session_each_trace(session, VISIT_QUIET, add_trace, mean);

	*selection = given;
	return status;
}

wide_picos mean_step_time(const struct mean_step *mean, const struct mean_step *other,
			  enum step_measure measure)
{
	const struct step_sum *sum = &mean->sums[measure];
	bool has_joints = sum->joints && other->sums[measure].joints;

	if (!sum->steps)
		return -1;
	return sum->inside / sum->steps + (has_joints ? sum->between / sum->joints : 0);
}
