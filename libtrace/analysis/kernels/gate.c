#include "analysis/kernels/gate.h"

#include <math.h>
#include <stdio.h>

static const struct {
	const char *name;
	const char *title;
} measures[MEASURES] = {
	[MEASURE_KERNEL] = { "kernel", "kernel time" },
	[MEASURE_STEP + STEP_LENGTH] = { "step", "step length" },
	[MEASURE_STEP + STEP_IDLE] = { "idle", "idle time" },
	[MEASURE_STEP + STEP_EXPOSED_COMM] = { "comm", "exposed communication" },
};

const char *measure_title(const struct measured *measured, size_t measure)
{
	return measure == MEASURE_KERNEL && measured->is_of_host ? "host time"
								 : measures[measure].title;
}

double growth_pct(const wide_picos times[SIDES])
{
	if (times[AFTER] < 0)
		return NAN;
	if (times[BEFORE] <= 0)
		return times[AFTER] ? INFINITY : 0;
	return (double)(times[AFTER] - times[BEFORE]) * 100 / (double)times[BEFORE];
}

int gate_parse(const struct mltrace_diff_gate *gate, unsigned *chosen, struct error *error)
{
	*chosen = 0;
	if (!gate || !gate->measures)
		return 0;

	struct text rest = text_of(gate->measures);

	for (struct text name; text_split(&rest, ',', &name);) {
		size_t measure = 0;

		while (measure < MEASURES && !text_is(name, measures[measure].name))
			measure++;
		if (measure == MEASURES)
			return fail_usage(error, "--gate: '%.*s' is not kernel, step, idle or comm",
					  TEXT_ARGS(name));
		*chosen |= 1U << measure;
	}
	return *chosen ? 0 : fail_usage(error, "--gate: name kernel, step, idle or comm");
}

static void add_growth(struct buffer *out, const struct measured *measured, size_t measure)
{
	double growth = growth_pct(measured->times[measure]);

	buffer_printf(out, "%s%s grew ", out->size ? " and " : "",
		      measure_title(measured, measure));
	if (isfinite(growth))
		buffer_printf(out, "by %.2f%%", growth);
	else
		buffer_add_string(out, "from nothing");
}

int gate_judge(struct mltrace_diff_gate *gate, unsigned chosen, const struct measured *measured,
	       struct error *error)
{
	const wide_picos *lengths = measured->times[MEASURE_STEP + STEP_LENGTH];
	struct buffer reason = { 0 };

	if (!chosen) {
		chosen = 1U << MEASURE_KERNEL;
		if (lengths[BEFORE] >= 0 && lengths[AFTER] >= 0)
			chosen |= 1U << (MEASURE_STEP + STEP_LENGTH);
	}
	for (size_t measure = 0; measure < MEASURES; measure++)
		if ((chosen >> measure & 1) && isnan(growth_pct(measured->times[measure])))
			return fail(error, "B has no %s to hold against --max-regression",
				    measure_title(measured, measure));
	for (size_t measure = 0; measure < MEASURES; measure++)
		if ((chosen >> measure & 1) && growth_pct(measured->times[measure]) > gate->max_pct)
			add_growth(&reason, measured, measure);
	if (reason.size)
		buffer_printf(&reason, "%s, more than the %g%% allowed",
			      measured->per_step ? " per step" : "", gate->max_pct);
	snprintf(gate->reason, sizeof(gate->reason), "%.*s", (int)reason.size,
		 buffer_text(&reason).data);

	bool failed = reason.failed;

	buffer_release(&reason);
	return failed ? fail_memory(error) : 0;
}
