#include "analysis/modes/mode_report.h"

#include "trace/session.h"

void mode_report_see(struct mode_report *report, const struct mode_totals *totals)
{
	const struct trace *trace = totals->trace;
	int64_t number = trace->file_step;
	struct reported_step *step = number ? &report->warm : &report->cold;

	report->is_foreign |= !trace_is_paddle(trace) || totals->clock != MODE_CLOCK_HOST;
	report->has_plain_file |= number == NO_NUMBER;
	if (number < step->number || !selection_accepts_step(&trace->session->selection, number))
		return;
	*step = (struct reported_step){ number == step->number ? step->files + 1 : 1, number,
					totals->sums };
}

/* Dividing first, as Paddle does, decides how a share such as 23 of 160 is rounded. */
static double share(double part, double rest)
{
	return part > 0 ? part / (part + rest) * 100 : 0;
}

static void write_summary(struct buffer *out, const struct mode_sums *sums)
{
	unsigned long long dygraph_count = sums->count[MODE_DYGRAPH];
	unsigned long long static_count = sums->count[MODE_STATIC];
	double dygraph_ns = (double)picos_round_ns(sums->time[MODE_DYGRAPH]);
	double static_ns = (double)picos_round_ns(sums->time[MODE_STATIC]);

	buffer_printf(out,
		      "dygraph kernel count: %llu\n"
		      "static kernel count: %llu\n"
		      "percentage static kernel count: %.2f%%\n"
		      "dygraph kernel duration: %.2f ms\n"
		      "static kernel duration: %.2f ms\n"
		      "percentage static kernel duration: %.2f%%\n",
		      dygraph_count, static_count,
		      share((double)static_count, (double)dygraph_count), dygraph_ns / 1e6,
		      static_ns / 1e6, share(static_ns, dygraph_ns));
}

static int write_step(const struct reported_step *step, const char *title, struct mltrace *session,
		      struct buffer *out)
{
	if (!step->files)
		return 0;
	buffer_printf(out, "SOT step profiler info summary (%s, step#%lld):\n", title,
		      (long long)step->number);
	write_summary(out, &step->sums);
	buffer_add_byte(out, '\n');
	if (step->files == 1)
		return 0;
	return session_warn(
		session,
		"%zu files hold step %lld, as when runs share a folder; Paddle's text shows the last, and --by file shows each",
		step->files, (long long)step->number);
}

int mode_report_write(const struct mode_report *report, const struct mode_sums *all,
		      struct mltrace *session, struct buffer *out)
{
	if (report->is_foreign)
		return 0;
	if (report->has_plain_file || !(report->cold.files || report->warm.files))
		write_summary(out, all);
	else if (write_step(&report->cold, "ColdStart", session, out) < 0 ||
		 write_step(&report->warm, "Warmup", session, out) < 0)
		return -1;
	return out->failed ? fail_memory(&session->error) : 0;
}
