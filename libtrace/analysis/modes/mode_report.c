#include "analysis/modes/mode_report.h"

#include "trace/session.h"

static void merge_step(struct reported_step *into, const struct reported_step *from)
{
	size_t files = from->number == into->number ? into->files : 0;

	if (!from->files || from->number < into->number)
		return;
	*into = *from;
	into->files += files;
}

void mode_report_see(struct mode_report *report, const struct mode_scan *scan)
{
	const struct trace *trace = scan->keying.trace;
	int64_t number = trace->file_step;

	report->is_foreign |= !trace_is_paddle(trace) || scan->clock != MODE_CLOCK_HOST;
	report->has_plain_file |= number == NO_NUMBER;
	if (selection_accepts_step(&trace->session->selection, number))
		merge_step(number ? &report->warm : &report->cold,
			   &(struct reported_step){ 1, number, scan->sums });
}

static void save_step(const struct reported_step *step, struct buffer *out)
{
	state_put_number(out, step->files);
	state_put_signed(out, step->number);
	for (size_t mode = 0; mode < MODE_COUNT; mode++) {
		state_put_number(out, step->sums.count[mode]);
		state_put_time(out, step->sums.time[mode]);
	}
}

static void add_saved_step(struct reported_step *into, struct state_reader *reader)
{
	struct reported_step step;

	step.files = state_take_count(reader);
	step.number = state_take_signed(reader);
	for (size_t mode = 0; mode < MODE_COUNT; mode++) {
		step.sums.count[mode] = state_take_count(reader);
		step.sums.time[mode] = state_take_time(reader);
	}
	merge_step(into, &step);
}

void mode_report_save(const struct mode_report *report, struct buffer *out)
{
	state_put_number(out, report->is_foreign);
	state_put_number(out, report->has_plain_file);
	save_step(&report->cold, out);
	save_step(&report->warm, out);
}

void mode_report_add_state(struct mode_report *report, struct state_reader *reader)
{
	report->is_foreign |= state_take_number(reader, 1);
	report->has_plain_file |= state_take_number(reader, 1);
	add_saved_step(&report->cold, reader);
	add_saved_step(&report->warm, reader);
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
