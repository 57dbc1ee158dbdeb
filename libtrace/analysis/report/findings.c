#include "analysis/report/findings.h"

#include "analysis/report/wording.h"
#include "analysis/short_name.h"
#include "analysis/steps/step_totals.h"
#include "base/order.h"

/* Below these percentages of the time, a cost is not called a problem. */
#define IDLE_NOTABLE 10
#define COST_NOTABLE 5
/* A launch costs the host some microseconds, so it cannot keep up with shorter kernels. */
#define TINY_KERNEL_NS 15000
/* A place on the host with a smaller share of the waiting is not the cause of it. */
#define SPREAD_THIN 20
#define SLOW_STEP_RATIO 1.5
#define WEIGHT_OF_LOSS 1000
#define OF_THE_SPAN " of the time from first work to last"

static double overall(const struct mltrace_report *report, const char *column)
{
	return part_number(&report->parts[PART_OVERALL], 0, column);
}

/* Each rule below calls this at most once. */
static struct finding *begin(struct mltrace_report *report, enum part_id source, double weight,
			     bool is_problem)
{
	struct finding *finding = &report->findings[report->finding_count++];

	finding->weight = weight;
	finding->is_problem = is_problem;
	cite(finding, &report->parts[source]);
	return finding;
}

/* Its kernels may run on the host instead. */
static bool has_device(const struct mltrace_report *report)
{
	return part_has(&report->parts[PART_DEVICES], 0, "device");
}

static const char *idle_subject(const struct mltrace_report *report)
{
	if (!has_device(report))
		return overall(report, "kernel_count") ? "No kernel runs for " : "No op runs for ";
	return part_rows(&report->parts[PART_DEVICES]) > 1 ? "The devices are idle "
							   : "The device is idle ";
}

static void name_host_wait(const struct mltrace_report *report, struct finding *finding)
{
	const struct part *waits = &report->parts[PART_IDLE_BY_HOST];
	double share = part_number(waits, 0, "pct");
	struct text host = part_text(waits, 0, "host");

	buffer_printf(&finding->before, ", mostly waiting for the %s",
		      has_device(report) ? "host" : "framework");
	cite(finding, waits);
	if (share < SPREAD_THIN) {
		add_percent(&finding->detail,
			    " The host is slow throughout: no one place causes more than ", share,
			    " of the waiting.");
	} else if (text_is(host, NOTHING_RECORDED)) {
		add_percent(&finding->detail, " The trace does not show what the host did for ",
			    share, " of the waiting.");
	} else {
		buffer_add_string(&finding->before, share >= 50 ? " in " : ", above all in ");
		buffer_add_text(&finding->name, host);
		add_time(&finding->detail, " That one place causes ",
			 part_number(waits, 0, "idle_ns"), "");
		add_percent(&finding->detail, ", or ", share, " of the waiting.");
	}
}

static void find_idle(struct mltrace_report *report)
{
	double span = overall(report, "span_ns");
	double idle = overall(report, "idle_ns");
	double share = percent(idle, span);

	if (!span)
		return;

	struct finding *finding = begin(report, PART_DEVICES, share, share >= IDLE_NOTABLE);

	add_percent(&finding->before, idle_subject(report), share, OF_THE_SPAN);
	add_time(&finding->detail, "That is ", idle, " of ");
	add_time(&finding->detail, "", span, "");
	if (part_rows(&report->parts[PART_DEVICES]) > 1)
		buffer_add_string(&finding->detail,
				  has_device(report) ? " over all devices" : " over all traces");
	if (overall(report, "steps") > 1 && overall(report, "idle_before_ns") > idle / 10)
		add_time(&finding->detail, ", with ", overall(report, "idle_before_ns"),
			 " between steps");
	buffer_add_byte(&finding->detail, '.');
	buffer_add_byte(&finding->after, '.');
	if (!finding->is_problem)
		return;
	if (overall(report, "idle_host_ns") > idle / 2 && report->parts[PART_IDLE_BY_HOST].table)
		name_host_wait(report, finding);
	else if (overall(report, "idle_wait_ns") > idle / 2)
		buffer_add_string(
			&finding->before,
			", mostly with work queued that waits for another stream, device or process");
	else if (overall(report, "idle_short_ns") > idle / 2)
		buffer_add_string(&finding->before, ", mostly in short gaps between kernels");
	else if (overall(report, "idle_unknown_ns") > idle / 2)
		buffer_add_string(&finding->before,
				  ", mostly for reasons that the trace does not give");
}

static void find_exposed_comm(struct mltrace_report *report)
{
	double share = percent(overall(report, "exposed_comm_ns"), overall(report, "span_ns"));

	if (!overall(report, "comm_ns"))
		return;

	struct finding *finding = begin(report, PART_DEVICES, share, share >= COST_NOTABLE);

	add_percent(&finding->before, "Communication runs with no compute beside it for ", share,
		    OF_THE_SPAN ".");
	add_percent(&finding->detail, "Compute hides ", overall(report, "overlap_pct"), " of the ");
	add_time(&finding->detail, "", overall(report, "comm_ns"), " of communication.");
}

static void find_exposed_copy(struct mltrace_report *report)
{
	double copies = overall(report, "exposed_copy_ns");
	double share = percent(copies, overall(report, "span_ns"));

	if (share < COST_NOTABLE)
		return;

	struct finding *finding = begin(report, PART_DEVICES, share, true);

	add_percent(&finding->before, "Copies run with nothing beside them for ", share,
		    OF_THE_SPAN ".");
	add_time(&finding->detail, "That is ", copies, ", against ");
	add_time(&finding->detail, "", overall(report, "compute_ns"), " of compute.");
}

static void find_straggler(struct mltrace_report *report)
{
	const struct part *members = &report->parts[PART_STRAGGLERS];
	/* The wait for a rank that began to record late is no rank's doing. */
	double waiting = part_sum(members, "caused_wait_ns");
	double at_stake = percent(waiting, overall(report, "span_ns"));
	double share = part_number(members, 0, "caused_wait_pct");

	if (!waiting || (overall(report, "span_ns") && at_stake < 1))
		return;

	/* It takes clearly more than an even share of the blame. */
	bool stands_out = share >= 150 / (double)part_rows(members);
	struct finding *finding =
		begin(report, PART_STRAGGLERS, at_stake * share / 100, at_stake >= COST_NOTABLE);

	buffer_printf(&finding->before, "%s rank %.0f",
		      stands_out ? "The others wait for"
				 : "No rank stands out as slow; the others wait most for",
		      part_number(members, 0, "rank"));
	if (part_has(members, 0, "device") &&
	    part_rows(members) > part_rows(&report->parts[PART_FILES]))
		buffer_printf(&finding->before, ", device %.0f", part_number(members, 0, "device"));
	add_percent(&finding->before, ", which causes ", share, " of the waiting in collectives.");
	add_count(&finding->detail, "It comes last to ", part_number(members, 0, "last_count"), "",
		  "");
	add_count(&finding->detail, " of ", part_number(members, 0, "collectives"), ".", ".");
	add_percent(&finding->detail, " That waiting is ",
		    percent(waiting, part_sum(members, "comm_ns")), " of the time in collectives.");
}

static void find_tiny_kernels(struct mltrace_report *report)
{
	const struct part *classes = &report->parts[PART_CLASSES];
	double late = percent(overall(report, "idle_host_ns"), overall(report, "span_ns"));
	double count = 0;
	double total = 0;

	for (size_t row = 0; row < part_rows(classes); row++) {
		if (!text_is(part_text(classes, row, "class"), "comm")) {
			count += part_number(classes, row, "count");
			total += part_number(classes, row, "total_ns");
		}
	}
	if (count < 100 || total >= TINY_KERNEL_NS * count || late < 2 * IDLE_NOTABLE ||
	    part_number(&report->parts[PART_MODES], 0, "static_count_pct") > 50)
		return;

	struct finding *finding = begin(report, PART_CLASSES, late / 2, true);

	add_time(&finding->before, "Compute kernels last only ", total / count,
		 " on average, too short to hide the cost of launching them.");
	add_count(&finding->detail, "There are ", count, "",
		  " of them. Larger batches, fusion or graph replay would launch fewer.");
}

static double step_length(const struct part *steps, size_t row)
{
	return part_number(steps, row, "length_ns") / part_number(steps, row, "steps");
}

static int compare_numbers(const void *left, const void *right)
{
	return ORDER(*(const double *)left, *(const double *)right);
}

/* 0 if memory is short. */
static double median_step_length(const struct part *steps, size_t count)
{
	double *lengths = calloc(count, sizeof(*lengths));

	if (!lengths)
		return 0;
	for (size_t row = 0; row < count; row++)
		lengths[row] = step_length(steps, row);
	qsort(lengths, count, sizeof(*lengths), compare_numbers);

	double median = (lengths[(count - 1) / 2] + lengths[count / 2]) / 2;

	free(lengths);
	return median;
}

static void find_slow_step(struct mltrace_report *report)
{
	const struct part *steps = &report->parts[PART_STEPS];
	size_t count = 0;
	size_t slowest = 0;
	double sum = 0;

	/* The row for work outside steps comes last. */
	for (; count < part_rows(steps) && part_number(steps, count, "steps"); count++) {
		sum += step_length(steps, count);
		if (step_length(steps, count) > step_length(steps, slowest))
			slowest = count;
	}
	if (count < 3)
		return;

	double length = step_length(steps, slowest);
	double median = median_step_length(steps, count);

	if (median <= 0 || length < SLOW_STEP_RATIO * median)
		return;

	struct finding *finding = begin(report, PART_STEPS, percent(length - median, sum), true);

	buffer_printf(&finding->before, "Step %.0f takes %.1f times as long as the median step.",
		      part_number(steps, slowest, "step"), length / median);
	add_time(&finding->detail, "It takes ", length, ", against ");
	add_time(&finding->detail, "", median, ".");
}

static void find_top_kernel(struct mltrace_report *report)
{
	const struct part *kernels = &report->parts[PART_KERNELS];
	const struct part *classes = &report->parts[PART_CLASSES];

	if (!part_number(kernels, 0, "total_ns"))
		return;

	struct finding *finding = begin(report, PART_KERNELS, COST_NOTABLE - 1, false);

	buffer_add_string(&finding->before, "The largest kernel is ");
	short_name(&finding->name, part_text(kernels, 0, "name"));
	add_percent(&finding->after, ", with ", part_number(kernels, 0, "pct"), " of kernel time.");
	add_time(&finding->detail, "It takes ", part_number(kernels, 0, "total_ns"), "");
	add_count(&finding->detail, " in ", part_number(kernels, 0, "count"), " run.", " runs.");
	if (classes->table && !text_is(part_text(classes, 0, "class"), "other")) {
		buffer_printf(&finding->detail, " The largest class is %.*s",
			      TEXT_ARGS(part_text(classes, 0, "class")));
		add_percent(&finding->detail, ", with ", part_number(classes, 0, "pct"),
			    " of kernel time.");
		cite(finding, classes);
	}
}

static void find_top_op(struct mltrace_report *report)
{
	const struct part *ops = &report->parts[PART_OPS];
	/* A step's own time is only what no op explains. */
	size_t row = ops->table && text_starts(part_text(ops, 0, "name"), "ProfilerStep");

	if (!part_number(ops, row, "self_cpu_ns"))
		return;

	struct finding *finding = begin(report, PART_OPS, COST_NOTABLE - 3, false);

	buffer_add_string(&finding->before, "The largest span on the host is ");
	buffer_add_text(&finding->name, part_text(ops, row, "name"));
	add_percent(&finding->after, ", with ", part_number(ops, row, "self_cpu_pct"),
		    " of the time in host spans.");
	add_time(&finding->detail, "Without what it calls, it takes ",
		 part_number(ops, row, "self_cpu_ns"), "");
	add_count(&finding->detail, " in ", part_number(ops, row, "count"), " call", " calls");
	buffer_add_string(&finding->detail, ", which may include waiting.");
}

static void find_static_share(struct mltrace_report *report)
{
	const struct part *modes = &report->parts[PART_MODES];
	const struct part *eager = &report->parts[PART_EAGER_OPS];

	if (!eager->table)
		return;

	struct finding *finding = begin(report, PART_MODES, COST_NOTABLE - 2, false);

	add_percent(&finding->before, "Compiled graphs run ",
		    part_number(modes, 0, "static_ns_pct"),
		    text_is(part_text(modes, 0, "clock"), "host") ? " of the host's time in ops"
								  : " of kernel time");
	if (part_number(modes, 0, "compile_count"))
		buffer_add_string(&finding->before, " outside compiling");
	buffer_add_string(&finding->before, "; the largest eager part is ");
	buffer_add_text(&finding->name, part_text(eager, 0, "op"));
	buffer_add_byte(&finding->after, '.');
	add_time(&finding->detail, "It has ", part_number(eager, 0, "dygraph_ns"), " of the ");
	add_time(&finding->detail, "", part_number(modes, 0, "dygraph_ns"),
		 " of eager time, against ");
	add_time(&finding->detail, "", part_number(modes, 0, "static_ns"), " in graphs.");
	cite(finding, eager);
}

static void find_compiling(struct mltrace_report *report)
{
	const struct part *phases = &report->parts[PART_COMPILE];
	const struct part *frames = &report->parts[PART_FRAMES];
	double time = part_sum(phases, "self_ns");
	double share = percent(time, part_sum(&report->parts[PART_FILES], "span_ns"));
	size_t largest = 0;
	size_t recompiles = 0;

	if (!time)
		return;
	for (size_t row = 0; row < part_rows(phases); row++)
		if (part_number(phases, row, "self_ns") > part_number(phases, largest, "self_ns"))
			largest = row;
	for (size_t row = 0; row < part_rows(frames); row++)
		recompiles += part_number(frames, row, "recompiles") > 0;

	/* It comes before the idle time that it causes. */
	struct finding *finding = begin(report, PART_COMPILE, 2 * share, share >= COST_NOTABLE);

	add_time(&finding->before, "Compiling takes ", time, ", with ");
	add_percent(&finding->before, "", part_number(phases, largest, "self_pct"), " of it in ");
	buffer_add_text(&finding->name, part_text(phases, largest, "phase"));
	buffer_add_byte(&finding->after, '.');
	if (recompiles) {
		add_count(&finding->detail, "Code was compiled again ", (double)recompiles,
			  " time. ", " times. ");
		cite(finding, frames);
	}
	buffer_add_string(&finding->detail,
			  "To see the steady state, select later steps with --step.");
}

static void find_damage(struct mltrace_report *report, bool is_partial, bool is_lossy)
{
	const struct part *files = &report->parts[PART_FILES];
	size_t damaged = 0;

	for (size_t row = 0; row < part_rows(files); row++)
		damaged += !text_is(part_text(files, row, "status"), "whole");
	if (!damaged && !is_partial)
		return;

	bool is_grave = is_partial || is_lossy;
	struct finding *finding =
		begin(report, PART_FILES, is_grave ? WEIGHT_OF_LOSS : 0, is_grave);

	if (is_partial)
		buffer_add_string(
			&finding->before,
			"Part of the input could not be read, so the totals here may be too low.");
	else if (is_lossy)
		buffer_add_string(
			&finding->before,
			"The profiler dropped device events: totals are too low, and the holes are not idle time.");
	else
		buffer_add_string(&finding->before,
				  "The input has flaws, which were mended or passed over.");
	if (damaged)
		buffer_printf(&finding->detail, "Damaged traces: %zu of %zu. ", damaged,
			      part_rows(files));
	buffer_add_string(&finding->detail, "The warnings below give the causes.");
}

static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left;
	const struct finding *b = right;

	if (a->weight != b->weight)
		return ORDER(b->weight, a->weight);
	return text_compare(buffer_text(&a->before), buffer_text(&b->before));
}

void findings_make(struct mltrace_report *report, bool is_partial, bool is_lossy)
{
	static void (*const rules[])(struct mltrace_report * report) = {
		find_idle,         find_exposed_comm, find_exposed_copy, find_straggler,
		find_tiny_kernels, find_slow_step,    find_top_kernel,   find_top_op,
		find_static_share, find_compiling,
	};

	size_t gains = report->finding_count;

	_Static_assert(COUNT_OF(rules) + 1 + GAINS_SHOWN <= FINDINGS_MAX,
		       "each rule needs a place");
	report->is_unsound = is_partial || is_lossy;
	find_damage(report, is_partial, is_lossy);
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		rules[i](report);
	qsort(report->findings + gains, report->finding_count - gains, sizeof(struct finding),
	      compare_findings);
}
