#include "analysis/roof/roof_totals.h"

#include "analysis/steps/step_lengths.h"
#include "analysis/work_class.h"
#include "result/saved_groups.h"

#define FIGURE(member, rule) MEASURE(struct roof_sums, member, #member, rule)

static const struct measure measures[] = {
	FIGURE(count, COUNT),
	FIGURE(time, SUM),
	FIGURE(costed_time, SUM),
	FIGURE(flops, SUM),
	FIGURE(bytes, SUM),
	FIGURE(floored_time, SUM),
	FIGURE(floor, SUM),
	FIGURE(compute_floor, SUM),
	FIGURE(short_time, SUM),
	FIGURE(matrix_time, SUM),
	FIGURE(lost_matrix_time, SUM),
	FIGURE(peak_flops, MOST),
	FIGURE(peak_bytes, MOST),
	FIGURE(traits, BITS),
};

const struct row_type roof_row_type = { sizeof(struct roof_sums), measures, COUNT_OF(measures) };

struct adder {
	struct roof_totals *totals;
	const struct store *store;
	const struct selection *selection;
	struct costed_calls found;
	struct keying keying;
	struct groups raw;
	struct verdicts named; /* by --name and --exclude */
	struct verdicts multiplies;
	struct step_length *lengths;
	struct map attended; /* by step and device */
	uint64_t last_attended;
};

void roof_totals_add_needs(const struct roof_totals *totals, const struct trace *trace,
			   struct needs *needs)
{
	needs->selects = true;
	costed_calls_add_needs(needs);
	grouping_add_needs(totals->grouping, trace, KINDS_DEVICE, needs);
}

enum {
	IS_NAMED = 1 << 0,
	IS_EXCLUDED = 1 << 1,
};

static int judge_name(const void *context, struct text name, struct error *error)
{
	const struct selection *selection = context;
	int is_named = selection->name ? pattern_match(selection->name, name, error) : 1;
	int is_excluded = selection->exclude ? pattern_match(selection->exclude, name, error) : 0;

	return is_named < 0 || is_excluded < 0 ? -1
					       : is_named * IS_NAMED + is_excluded * IS_EXCLUDED;
}

static int judge_class(const void *selection, struct text name, struct error *error)
{
	const char *class = work_class(selection, name, NULL, error);

	return class ? !strcmp(class, "gemm") || !strcmp(class, "conv") ||
			       !strcmp(class, "attention")
		     : -1;
}

/* Part of a call's time against all of its cost would be a false rate, so calls are selected whole.
 */
static int is_selected(const struct adder *adder, const struct costed_call *call,
		       const struct span *work)
{
	const struct selection *selection = adder->selection;
	const struct span *main = &adder->store->spans.items[call->main];
	int of_op = verdict_of(&adder->named, call->name);
	int of_kernel = verdict_of(&adder->named, main->name);

	if (of_op < 0 || of_kernel < 0)
		return -1;
	return (of_op | of_kernel) == IS_NAMED && work->in_scope &&
	       (!selection->kinds || span_is(main, selection->kinds)) &&
	       selection_accepts_device(selection, work->kind, work->device) &&
	       selection_accepts_time(
		       selection, work->start - adder->store->earliest,
		       (picos)(call->runs > 1 ? call->time / call->runs : call->time),
		       span_is_timed(work));
}

static int describe_device(struct adder *adder, const struct span *work)
{
	const struct hardware *device = hardware_of(adder->store, work);
	struct peaks peaks = peaks_of(device, adder->totals->given);
	struct buffer line = { 0 };
	uint32_t number;

	if (device && device->name.size)
		buffer_add_text(&line, device->name);
	else
		buffer_add_string(&line, peaks.name        ? peaks.name
					 : work->on_device ? "an unnamed device"
							   : "the host");
	if (peaks.flops[DTYPE_BF16])
		buffer_printf(&line, ", %g TFLOP/s at 16 bits",
			      (double)peaks.flops[DTYPE_BF16] / 1e12);
	if (peaks.bytes)
		buffer_printf(&line, ", %g GB/s", (double)peaks.bytes / 1e9);
	if (!peaks.bytes && !peaks.flops[DTYPE_BF16])
		buffer_add_string(&line, ", with no known peaks");

	int status = line.failed ? fail_memory(adder->store->trace->error)
				 : names_intern(&adder->totals->devices, buffer_text(&line),
						&number, adder->store->trace->error);

	buffer_release(&line);
	return status;
}

static int note_device(struct adder *adder, const struct span *work)
{
	uint64_t device = (uint32_t)work->device + 2;
	uint64_t key = (uint64_t)work->step << 32 | device;

	if (key == adder->last_attended)
		return 0;
	adder->last_attended = key;

	uint64_t *seen = map_insert(&adder->attended, key);

	if (!seen)
		return fail_memory(adder->store->trace->error);
	if ((*seen)++)
		return 0;
	if (work->step != NO_STEP)
		adder->totals->step_time += adder->lengths[work->step].length;
	return describe_device(adder, work);
}

static void add_figures(struct roof_sums *sums, const struct costed_call *call,
			const struct peaks *all_peaks, picos time, uint64_t runs,
			const struct span *work)
{
	sums->count += runs;
	sums->time += time;
	sums->traits |= work->on_device ? 0 : ROOF_ON_HOST;
	if (work->on_device && call->time < (wide_picos)SHORT_CALL * call->runs)
		sums->short_time += time;
	if (!call_has_formula(call))
		return;
	sums->costed_time += time;
	sums->flops += (wide_picos)call->cost.flops * runs;
	sums->bytes += (wide_picos)call->cost.bytes * runs;
	sums->traits |= ROOF_HAS_FORMULA;
	if (call->floor == NO_FLOOR) {
		sums->traits |=
			call->communicates
				? 0
				: ROOF_LACKS_PEAK |
					  (call->cost.is_matrix ? ROOF_MATRIX_LACKS_PEAK : 0);
		return;
	}
	sums->traits |= ROOF_HAS_FLOOR;
	sums->peak_flops =
		(uint64_t)later(sums->peak_flops, all_peaks[call->peaks].flops[call->cost.dtype]);
	sums->peak_bytes = (uint64_t)later(sums->peak_bytes, all_peaks[call->peaks].bytes);
	sums->floored_time += time;
	sums->floor += (wide_picos)call->floor * runs;
	if (call->floor == call->compute_time)
		sums->compute_floor += (wide_picos)call->floor * runs;
	if (call->cost.is_matrix && work->step != NO_STEP)
		sums->matrix_time += (wide_picos)call->compute_time * runs;
}

static int add_credit(struct adder *adder, const struct credit *credit)
{
	const struct store *store = adder->store;
	const struct grouping *grouping = adder->totals->grouping;
	const struct costed_call *call = &adder->found.calls.items[credit->call];
	const struct span *main = &store->spans.items[call->main];
	const struct span *work = call->is_pooled ? &store->spans.items[credit->span] : main;
	int selected = is_selected(adder, call, work);
	int64_t raw[GROUP_KEYS_MAX];
	uint32_t row;

	if (selected <= 0)
		return selected;
	keying_read(&adder->keying, store->facts.items, work, raw);
	grouping_give(grouping, raw, ROOF_NAME, call->name);
	grouping_give(grouping, raw, ROOF_SHAPE,
		      call->cost.shape == NO_TEXT ? NO_NUMBER : call->cost.shape);
	grouping_give(grouping, raw, ROOF_DTYPE, call->cost.dtype);
	grouping_give(grouping, raw, ROOF_KERNEL,
		      span_is(main, KINDS_DEVICE) ? main->name : NO_NUMBER);
	if (note_device(adder, work) < 0 ||
	    groups_row(&adder->raw, raw, &row, store->trace->error) < 0)
		return -1;
	struct roof_sums *sums = groups_figures(&adder->raw, row);
	int is_lost = call_has_formula(call) || !main->on_device
			      ? 0
			      : verdict_of(&adder->multiplies, main->name);

	if (is_lost < 0)
		return -1;
	sums->lost_matrix_time += is_lost ? credit->time : 0;
	add_figures(sums, call, adder->found.peaks.items, credit->time,
		    credit_runs(store, call, credit), work);
	return 0;
}

int roof_totals_add(struct roof_totals *totals, const struct store *store)
{
	struct adder adder = { .totals = totals,
			       .store = store,
			       .selection = &store->trace->session->selection,
			       .raw = grouping_groups(totals->grouping, roof_row_type),
			       .lengths = step_lengths_find(store) };
	bool failed = !adder.lengths || costed_calls_find(&adder.found, store, totals->given) < 0 ||
		      keying_init(&adder.keying, totals->grouping, store->trace, store) < 0 ||
		      verdicts_init(&adder.named, store, judge_name, adder.selection) < 0 ||
		      verdicts_init(&adder.multiplies, store, judge_class, adder.selection) < 0;

	for (size_t i = 0; i < adder.found.credits.count && !failed; i++)
		failed = add_credit(&adder, &adder.found.credits.items[i]) < 0;
	failed = failed || keying_fold(&adder.keying, &adder.raw, &totals->rows) < 0;
	costed_calls_release(&adder.found);
	keying_release(&adder.keying);
	groups_release(&adder.raw);
	verdicts_release(&adder.named);
	verdicts_release(&adder.multiplies);
	free(adder.lengths);
	map_release(&adder.attended);
	return -failed;
}

void roof_totals_save(const struct roof_totals *totals, struct buffer *out)
{
	grouping_save(totals->grouping, out);
	state_put_signed(out, totals->given.flops);
	state_put_signed(out, totals->given.bytes);
	state_put_time(out, totals->step_time);
	state_put_number(out, names_count(&totals->devices));
	for (uint32_t i = 0; i < names_count(&totals->devices); i++)
		state_put_text(out, names_text(&totals->devices, i));
	groups_save(&totals->rows, out);
}

int roof_totals_add_state(struct roof_totals *totals, struct state_reader *reader)
{
	struct key_options saved = key_options_take(reader);
	struct given_peaks given;
	uint32_t number;

	given.flops = state_take_signed(reader);
	given.bytes = state_take_signed(reader);
	totals->step_time += state_take_time(reader);
	for (uint64_t left = state_take_count(reader); left && state_goes_on(reader); left--)
		if (names_intern(&totals->devices, state_take_text(reader), &number,
				 reader->trace->error) < 0)
			return -1;
	if (groups_load(&totals->rows, reader, NULL) < 0 ||
	    grouping_check_saved(totals->grouping, saved, reader) < 0)
		return -1;
	if (given.flops != totals->given.flops || given.bytes != totals->given.bytes)
		return state_refuse(reader, "with other peaks");
	return 0;
}

void roof_totals_release(struct roof_totals *totals)
{
	groups_release(&totals->rows);
	names_release(&totals->devices);
}
