#include "analysis/kernels/comparison.h"

#include <stdlib.h>

#include "analysis/ask.h"
#include "analysis/ops/op_totals.h"
#include "base/hash.h"

/* One trace's sums for each step, to be taken as samples. */
struct step_sums {
	struct names keys;
	ARRAY(wide_picos) times;
};

/* The question that is asked of one run. */
struct adding {
	struct question question;
	struct comparison *comparison;
	struct grouping grouping; /* the comparison's keys, and then those of these that it lacks */
	size_t rank;
	size_t step;
	struct kernel_totals kernels;
	struct op_totals ops;
	struct run *run;
	struct step_sums sums;
};

static int add_to_step(struct step_sums *sums, int64_t rank, int64_t number, wide_picos time,
		       struct error *error)
{
	int64_t key[] = { rank, number };
	uint32_t step;

	if (names_intern(&sums->keys, (struct text){ (const char *)key, sizeof(key) }, &step,
			 error) < 0)
		return -1;
	if (!array_extend(&sums->times, (size_t)step + 1))
		return fail_memory(error);
	sums->times.items[step] += time;
	return 0;
}

static int add_sample(struct tally *tally, wide_picos time, struct error *error)
{
	if (time > DURATION_MAX)
		return fail(error, "one step has over 53 days of work, which is the limit");
	distribution_count(&tally->per_step, (picos)later(time, 0), 1);
	return 0;
}

/* The comparison's row for one of a trace's. */
static int find_row(struct comparison *comparison, const struct groups *from, const int64_t *values,
		    uint32_t *row, struct error *error)
{
	struct groups *keys = &comparison->keys;
	int64_t key[GROUP_KEYS_MAX];

	for (size_t i = 0; i < keys->key_count; i++) {
		key[i] = values[i];
		if (keys->keys[i].is_text &&
		    groups_number(keys, groups_text(from, values[i]), &key[i], error) < 0)
			return -1;
	}
	return groups_row(keys, key, row, error);
}

static int fold_row(struct adding *adding, const struct groups *from, size_t index, uint64_t count,
		    wide_picos time, struct error *error)
{
	const int64_t *values = groups_key(from, index);
	int device_place = groups_place(from, "device");
	struct run *run = adding->run;
	uint32_t row;

	if (!count)
		return 0;
	if (device_place >= 0) {
		int64_t device[] = { values[adding->rank], values[device_place] };

		if (names_intern(&run->devices,
				 (struct text){ (const char *)device, sizeof(device) }, &row,
				 error) < 0)
			return -1;
	}
	if (find_row(adding->comparison, from, values, &row, error) < 0)
		return -1;
	if (!array_extend(&run->rows, (size_t)row + 1))
		return fail_memory(error);

	struct tally *tally = &run->rows.items[row];

	tally->count += count;
	tally->total += time;
	run->all.count += count;
	run->all.total += time;
	if (values[adding->step] == NO_NUMBER)
		return 0;
	tally->stepped_count += count;
	run->all.stepped_count += count;
	return add_sample(tally, time, error) < 0 ? -1
						  : add_to_step(&adding->sums, values[adding->rank],
								values[adding->step], time, error);
}

/* Takes off the total what spans of one track share, such as an op and the ops inside it. */
static int subtract_nested(struct adding *adding, const struct store *store, unsigned kinds)
{
	uint32_t track = NO_SPAN;
	wide_picos reach = LONG_AGO;

	for (size_t i = 0; i < store->spans.count && kinds; i++) {
		const struct span *span = &store->spans.items[i];

		if (!span->selected || !(KIND_BIT(span->kind) & kinds) ||
		    (span->flags & EVENT_UNTIMED) || span->is_aggregate)
			continue;
		if (span->track != track)
			reach = LONG_AGO;
		track = span->track;

		wide_picos shared = earlier(reach, span_end(span)) - span->start;

		reach = later(reach, span_end(span));
		if (shared <= 0)
			continue;
		adding->run->all.total -= shared;
		if (span->step == NO_STEP)
			continue;

		const struct step *step = &store->steps.items[span->step];

		if (add_to_step(&adding->sums, step->rank, step->number, -shared,
				store->trace->error) < 0)
			return -1;
	}
	return 0;
}

static uint64_t marker_key(const struct comparison *comparison, struct text marker, int64_t rank)
{
	return hash_text(marker,
			 grouping_place(comparison->grouping, "rank") < 0 ? 0 : (uint64_t)rank);
}

static bool count_step(struct adding *adding, const struct store *store, const struct step *step)
{
	struct step_counts *counts = &adding->run->counts;
	struct text marker = step->span == NO_SPAN
				     ? TEXT("")
				     : store_name(store, &store->spans.items[step->span]);
	uint64_t *of_rank = map_insert(&counts->of_rank, (uint64_t)step->rank);
	uint64_t *of_marker =
		map_insert(&counts->of_marker, marker_key(adding->comparison, marker, step->rank));

	if (!of_rank || !of_marker)
		return false;
	counts->all++;
	++*of_rank;
	++*of_marker;
	return true;
}

/* Counts the chosen steps that have a span of these kinds, whatever its name. */
static int count_steps(struct adding *adding, const struct store *store, unsigned kinds)
{
	bool has_window = store->trace->session->selection.has_window;
	bool *is_counted = calloc(store->steps.count + 1, sizeof(*is_counted));
	bool has_room = is_counted;

	for (size_t i = 0; i < store->spans.count && has_room; i++) {
		const struct span *span = &store->spans.items[i];

		if (span->step == NO_STEP || is_counted[span->step] || !span->in_scope ||
		    !span_is(span, kinds) || (has_window && !span->selected))
			continue;
		is_counted[span->step] = true;
		has_room = count_step(adding, store, &store->steps.items[span->step]);
	}
	free(is_counted);
	return has_room ? 0 : fail_memory(store->trace->error);
}

static int add_kernels(struct adding *adding, struct kernel_scan *scan, const struct store *store)
{
	struct groups *rows = &adding->kernels.rows;

	if (count_steps(adding, store, scan->kinds) < 0 ||
	    subtract_nested(adding, store, scan->kinds & ~KINDS_DEVICE) < 0 ||
	    kernel_scan_end(scan, store, &adding->kernels) < 0)
		return -1;
	adding->run->kinds_seen |= adding->kernels.kinds_seen;
	for (size_t row = 0; row < rows->count; row++) {
		const struct distribution *times = groups_figures(rows, row);

		if (fold_row(adding, rows, row, times->count, times->total, store->trace->error) <
		    0)
			return -1;
	}
	return 0;
}

static int add_ops(struct adding *adding, const struct store *store)
{
	struct groups *rows = &adding->ops.rows;

	if (count_steps(adding, store, KINDS_HOST) < 0 || op_totals_add(&adding->ops, store) < 0)
		return -1;
	for (size_t row = 0; row < rows->count; row++) {
		const struct op_sums *sums = groups_figures(rows, row);

		if (fold_row(adding, rows, row, sums->count, sums->self.host, store->trace->error) <
		    0)
			return -1;
	}
	return 0;
}

static int begin(const struct question *question, void *scan, struct trace *trace,
		 struct needs *needs)
{
	const struct adding *adding = (const struct adding *)question;

	needs->links = true;
	if (!adding->comparison->is_of_host)
		return kernel_scan_begin(scan, &adding->kernels, trace, needs);
	op_totals_add_needs(&adding->ops, trace, needs);
	return 0;
}

static int end(struct question *question, void *scan, struct trace *trace,
	       const struct store *store)
{
	struct adding *adding = (struct adding *)question;
	struct step_sums *sums = &adding->sums;
	struct run *run = adding->run;
	int status = adding->comparison->is_of_host ? add_ops(adding, store)
						    : add_kernels(adding, scan, store);

	for (size_t step = 0; step < sums->times.count && !status; step++)
		status = add_sample(&run->all, sums->times.items[step], trace->error);
	groups_release(&adding->kernels.rows);
	groups_release(&adding->ops.rows);
	names_release(&sums->keys);
	array_release(&sums->times);
	*sums = (struct step_sums){ 0 };
	return status;
}

static uint64_t steps_under(const struct map *steps, int64_t number)
{
	const uint64_t *count = map_find(steps, (uint64_t)number);

	return count ? *count : 0;
}

static bool count_device_steps(const struct run *run, struct map *of_device)
{
	for (uint32_t i = 0; i < names_count(&run->devices); i++) {
		int64_t pair[2];

		memcpy(pair, names_text(&run->devices, i).data, sizeof(pair));

		uint64_t *steps = map_insert(of_device, (uint64_t)pair[1]);

		if (!steps)
			return false;
		*steps += steps_under(&run->counts.of_rank, pair[0]);
	}
	return true;
}

/* Events that are not spans can have a step that was not counted. */
static void set_steps(struct tally *tally, uint64_t steps)
{
	tally->steps = steps > tally->per_step.measured ? steps : tally->per_step.measured;
}

/* A row of one step, marker, rank or device had no part in the other steps. */
static uint64_t steps_of_row(const struct comparison *comparison, const struct run *run,
			     const struct map *of_device, uint32_t row)
{
	const struct groups *keys = &comparison->keys;
	const int64_t *key = groups_key(keys, row);
	int marker = groups_place(keys, "marker");
	int rank = groups_place(keys, "rank");
	int device = groups_place(keys, "device");

	if (groups_place(keys, "step") >= 0)
		return 0;
	if (marker >= 0)
		return steps_under(&run->counts.of_marker,
				   (int64_t)marker_key(comparison, groups_text(keys, key[marker]),
						       rank < 0 ? 0 : key[rank]));
	if (rank >= 0)
		return steps_under(&run->counts.of_rank, key[rank]);
	return device >= 0 ? steps_under(of_device, key[device]) : run->all.steps;
}

static int share_out_steps(const struct comparison *comparison, struct run *run,
			   struct error *error)
{
	struct map of_device = { 0 };
	bool has_room = count_device_steps(run, &of_device) &&
			array_extend(&run->rows, comparison->keys.count);

	set_steps(&run->all, run->counts.all);
	for (uint32_t row = 0; row < run->rows.count && has_room; row++)
		set_steps(&run->rows.items[row], steps_of_row(comparison, run, &of_device, row));
	map_release(&of_device);
	return has_room ? 0 : fail_memory(error);
}

static int add_run(struct comparison *comparison, struct run *run, struct mltrace *session,
		   unsigned flags)
{
	static const struct question_type type = { .tool = "mltrace-diff",
						   .scan_size = sizeof(struct kernel_scan),
						   .begin = begin,
						   .end = end,
						   .release_scan = kernel_scan_release };
	struct adding adding = { .question = { .type = &type, .session = session },
				 .comparison = comparison,
				 .grouping = *comparison->grouping,
				 .run = run };
	struct question *question = &adding.question;

	if (comparison->is_of_host)
		grouping_to_calls(&adding.grouping, comparison->grouping);
	adding.rank = (size_t)grouping_add(&adding.grouping, ROWS_OF_WORK, "rank");
	adding.step = (size_t)grouping_add(&adding.grouping, ROWS_OF_WORK, "step");
	adding.kernels = kernel_totals_of(&adding.grouping, false);
	adding.ops = (struct op_totals){ .grouping = &adding.grouping,
					 .rows = grouping_groups(&adding.grouping, op_row_type) };
	return ask(session, &question, 1, flags);
}

static int add_runs(struct comparison *comparison, struct mltrace *const sessions[SIDES],
		    unsigned flags)
{
	for (int side = 0; side < SIDES; side++) {
		if (add_run(comparison, &comparison->runs[side], sessions[side], flags) < 0) {
			sessions[BEFORE]->error = sessions[side]->error;
			return -1;
		}
	}
	for (int side = 0; side < SIDES; side++)
		if (share_out_steps(comparison, &comparison->runs[side], &sessions[BEFORE]->error) <
		    0)
			return -1;
	return 0;
}

/* Never if just one run lacks kernels: a profiler that failed must not pass for a faster run. */
static bool has_only_host_time(const struct comparison *comparison,
			       struct mltrace *const sessions[SIDES])
{
	for (int side = 0; side < SIDES; side++) {
		const struct run *run = &comparison->runs[side];

		if (run->all.count || (run->kinds_seen & KINDS_DEVICE) ||
		    sessions[side]->selection.kinds || sessions[side]->partial)
			return false;
	}
	return grouping_to_calls(&(struct grouping){ 0 }, comparison->grouping);
}

static int explain_empty(struct mltrace *session, const struct comparison *comparison)
{
	const char *reason = comparison->is_of_host
				     ? "it has no ops; for Python frames, try --kind python"
				     : "it has no kernels; for host time, try --kind op";

	if (selection_narrows(&session->selection) || session->selection.kinds)
		reason = "no event matches the selection";
	return session_warn(session, "%s: nothing to compare: %s", session->input.paths[0], reason);
}

int comparison_read(struct comparison *comparison, struct mltrace *const sessions[SIDES])
{
	comparison->keys = grouping_groups(comparison->grouping, (struct row_type){ 0 });
	if (add_runs(comparison, sessions, VISIT_AGAIN) < 0)
		return -1;
	comparison->is_of_host = has_only_host_time(comparison, sessions);
	if (comparison->is_of_host &&
	    (add_runs(comparison, sessions, VISIT_QUIET | VISIT_AGAIN) < 0 ||
	     session_warn(
		     sessions[BEFORE],
		     "neither run has kernels, so this compares the self time of their host spans") <
		     0))
		return -1;
	for (int side = 0; side < SIDES; side++)
		if (!comparison->runs[side].all.count &&
		    explain_empty(sessions[side], comparison) < 0)
			return fail_memory(&sessions[BEFORE]->error);
	return 0;
}

int comparison_read_steps(struct comparison *comparison, struct mltrace *const sessions[SIDES])
{
	for (int side = 0; side < SIDES; side++) {
		if (mean_step_read(&comparison->runs[side].mean_step, sessions[side]) < 0) {
			sessions[BEFORE]->error = sessions[side]->error;
			return -1;
		}
	}
	return 0;
}

void comparison_release(struct comparison *comparison)
{
	groups_release(&comparison->keys);
	for (int side = 0; side < SIDES; side++) {
		array_release(&comparison->runs[side].rows);
		map_release(&comparison->runs[side].counts.of_rank);
		map_release(&comparison->runs[side].counts.of_marker);
		names_release(&comparison->runs[side].devices);
	}
}

picos tally_spread(const struct tally *tally)
{
	struct distribution per_step = tally->per_step;

	if (tally->steps > per_step.measured)
		distribution_count(&per_step, 0, tally->steps - per_step.measured);
	return distribution_stddev(&per_step);
}
