#include "analysis/steps/step_totals.h"

#include "analysis/steps/step_sweep.h"
#include "base/order.h"
#include "base/platform.h"
#include "trace/session.h"

void step_totals_add_needs(const struct step_totals *totals, struct needs *needs)
{
	const struct step_settings *settings = &totals->settings;

	device_work_add_needs(needs);
	needs->finds_earliest = settings->gap_count;
	if (settings->gap_count || settings->with_host_waits)
		needs->stored_kinds |= KIND_BIT(KIND_PYTHON);
	if (settings->with_collectives)
		collectives_add_needs(needs);
}

int step_totals_list_work(const struct step_totals *totals, const struct store *store,
			  struct device_work *work)
{
	return device_work_list(work, store,
				totals->settings.with_collectives ? WORK_WITH_EXCHANGES : 0);
}

int step_totals_add(struct step_totals *totals, const struct device_work *work)
{
	const struct trace *trace = work->store->trace;

	totals->kinds_seen |= trace->kinds_seen;
	for (size_t i = 0; i < trace->notes.count; i++)
		totals->lossy_files += trace->notes.items[i].cause == &cause_dropped_events;
	if (totals->settings.with_collectives &&
	    collectives_add(&totals->collectives, work, NULL) < 0)
		return -1;
	return step_sweep(totals, work);
}

void step_totals_release(struct step_totals *totals)
{
	names_release(&totals->names);
	array_release(&totals->rows);
	array_release(&totals->gaps);
	array_release(&totals->host_waits);
	collectives_release(&totals->collectives);
}

static int compare_gaps(const void *left, const void *right, void *names)
{
	const struct gap *a = left;
	const struct gap *b = right;

	if (a->duration != b->duration)
		return ORDER(b->duration, a->duration);
	if (a->rank != b->rank)
		return ORDER(a->rank, b->rank);
	if (a->device != b->device)
		return ORDER(a->device, b->device);
	if (a->start != b->start)
		return ORDER(a->start, b->start);
	return a->step != b->step
		       ? ORDER(a->step, b->step)
		       : text_compare(names_text(names, a->next), names_text(names, b->next));
}

void step_totals_trim_gaps(struct step_totals *totals)
{
	size_t wanted = totals->settings.gap_count;

	if (!totals->gaps.count)
		return;
	sort_with(totals->gaps.items, totals->gaps.count, sizeof(struct gap), compare_gaps,
		  &totals->names);
	if (wanted && totals->gaps.count >= wanted) {
		totals->gaps.count = wanted;
		totals->gap_floor = totals->gaps.items[wanted - 1].duration;
	}
}

int step_totals_add_gap(struct step_totals *totals, const struct gap *gap, struct error *error)
{
	if (!array_push(&totals->gaps, *gap))
		return fail_memory(error);
	if (totals->gaps.count / 2 >= totals->settings.gap_count)
		step_totals_trim_gaps(totals);
	return 0;
}

int step_totals_add_host_wait(struct step_totals *totals, struct text host, struct host_wait wait,
			      struct error *error)
{
	uint32_t name;

	if (names_intern(&totals->names, host, &name, error) < 0)
		return -1;
	if (!array_extend(&totals->host_waits, (size_t)name + 1))
		return fail_memory(error);
	totals->host_waits.items[name].time += wait.time;
	totals->host_waits.items[name].gaps += wait.gaps;
	return 0;
}

void step_figures_merge(struct step_figures *into, const struct step_figures *from)
{
	for (size_t i = 0; i < STEP_TIMES; i++)
		into->times[i] += from->times[i];
	if (from->longest_launch_delay > into->longest_launch_delay)
		into->longest_launch_delay = from->longest_launch_delay;
	into->launches += from->launches;
	into->kernels += from->kernels;
	into->steps += from->steps;
}

wide_picos step_figures_idle(const struct step_figures *figures)
{
	wide_picos idle = 0;

	for (size_t cause = 0; cause < TIME_LOST; cause++)
		idle += figures->times[cause];
	return idle;
}

wide_picos step_figures_span(const struct step_figures *figures)
{
	return figures->times[TIME_BUSY] + step_figures_idle(figures) + figures->times[TIME_LOST] +
	       figures->times[TIME_OTHER_STEPS];
}
