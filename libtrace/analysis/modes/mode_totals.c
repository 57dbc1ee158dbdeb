#include "analysis/modes/mode_totals.h"

int mode_totals_begin(struct mode_totals *totals, struct trace *trace)
{
	totals->trace = trace;
	totals->sums = (struct mode_sums){ 0 };
	if (!mode_totals_by(totals, MODE_KEY_FILE))
		return 0;
	return names_intern(&totals->texts, text_of(trace->path), &totals->file, trace->error) < 0
		       ? -1
		       : 0;
}

int mode_totals_row(struct mode_totals *totals, struct text name, struct text op, int64_t step,
		    uint32_t *row)
{
	struct error *error = totals->trace->error;
	struct mode_identity identity = { .step = mode_totals_by(totals, MODE_KEY_STEP) ? step : 0,
					  .file = totals->file };

	*row = 0;
	if (!totals->keys && totals->rows.count)
		return 0;
	if ((mode_totals_by(totals, MODE_KEY_NAME) &&
	     names_intern(&totals->texts, name, &identity.name, error) < 0) ||
	    (mode_totals_by(totals, MODE_KEY_OP) &&
	     names_intern(&totals->texts, op, &identity.op, error) < 0))
		return -1;

	struct text key = { (const char *)&identity, sizeof(identity) };
	int is_new = names_intern(&totals->identities, key, row, error);

	if (is_new > 0 && !array_push(&totals->rows, (struct mode_row){ .identity = identity }))
		return fail_memory(error);
	return is_new < 0 ? -1 : 0;
}

static void sums_add(struct mode_sums *sums, enum mode mode, picos time, uint64_t count)
{
	sums->count[mode] += count;
	sums->time[mode] += time;
}

int mode_totals_add(struct mode_totals *totals, uint32_t row, enum mode mode, picos time,
		    uint64_t count)
{
	struct mode_row *target = &totals->rows.items[row];

	if (target->clock != MODE_CLOCK_ANY && target->clock != totals->clock)
		return fail(
			totals->trace->error,
			"its time is on another clock than that of an earlier trace or rank; choose one with --clock, or keep them apart with --by file");
	if (count > INT64_MAX - target->sums.count[mode])
		return fail(totals->trace->error, "a count of kernels is too large to be true");
	target->clock = totals->clock;
	sums_add(&target->sums, mode, time, count);
	sums_add(&totals->sums, mode, time, count);
	return 0;
}

void mode_totals_release(struct mode_totals *totals)
{
	names_release(&totals->texts);
	names_release(&totals->identities);
	array_release(&totals->rows);
}
