#include "edit/filter/filter.h"

#include "base/options.h"
#include "spans/audit/audit.h"
#include "trace/session.h"
#include "write/suffix.h"

struct job {
	struct filter filter;
	struct output output;
};

static int report(const struct filter *filter)
{
	const struct trace *trace = filter->trace;
	const struct tally *tally = &filter->tally;

	if (filter_report_cutoff(filter) < 0)
		return -1;
	if (!tally->kept)
		return session_warn(
			trace->session,
			"%s: no event is left, so the copy holds only metadata; mltrace-info shows what there is to select",
			trace->path);
	if (tally->kept_stand_in && !trace_uses_stand_ins(trace) &&
	    !(tally->kept_kinds & KINDS_DEVICE))
		return session_warn(
			trace->session,
			"%s: no device work is left, so other tools will take the copy's launches for its kernels",
			trace->path);
	return 0;
}

/* A copy with all the evidence leaves the repairs to its readers, and so needs only one pass. */
static unsigned checks_due(const struct filter *filter)
{
	const struct selector *selector = &filter->selector;
	unsigned kept = selector->kinds & ~filter->dropped_kinds;
	unsigned evidence = KINDS_DEVICE | KIND_BIT(KIND_LAUNCH);
	bool thins = selector->narrows || filter->options.max_size || filter->options.repair;

	return ((kept & KINDS_DEVICE) && (thins || (kept & evidence) != evidence) ? AUDIT_DEVICE
										  : 0) |
	       ((kept & KIND_BIT(KIND_PYTHON)) && thins ? AUDIT_FRAMES : 0);
}

static int copy(struct filter *filter, struct output *output)
{
	struct trace *trace = filter->trace;

	if ((filter->write == filter_write_xplane || filter->write == filter_write_perfetto) &&
	    output_check_binary(output) < 0)
		return -1;
	if (selector_init(&filter->selector, trace) < 0 ||
	    trace_audit(trace, checks_due(filter)) < 0 ||
	    (filter->options.scrub && filter_preview(filter) < 0) ||
	    (filter->options.max_size && filter_fit(filter) < 0) ||
	    filter->write(filter, output) < 0)
		return -1;
	return report(filter);
}

int filter_copy_xplane(struct trace *trace, struct output *output)
{
	struct filter filter = { .trace = trace, .write = filter_write_xplane };
	int status = copy(&filter, output);

	selector_release(&filter.selector);
	return status;
}

static int filter_trace(void *context, struct trace *trace)
{
	struct job *job = context;
	struct filter filter = job->filter;
	const char *formats = trace_format_is(trace, FORMAT_HAS_XEVENTS)   ? "xplane"
			      : trace_format_is(trace, FORMAT_IS_PERFETTO) ? "perfetto,chrome"
									   : "chrome";
	struct text format = suffix_choose(filter.options.path, formats, trace->error);

	if (!format.size)
		return -1;
	if (text_is(format, "chrome"))
		filter.write = trace_format_is(trace, FORMAT_HAS_JSON_RECORDS)
				       ? filter_write_json
				       : filter_write_converted;
	else
		filter.write =
			text_is(format, "xplane") ? filter_write_xplane : filter_write_perfetto;
	filter.trace = trace;
	filter.scrubber.private.error = trace->error;

	int status = copy(&filter, &job->output);

	selector_release(&filter.selector);
	worths_release(&filter.worths);
	scrubber_release(&filter.scrubber);
	return status;
}

int mltrace_filter(struct mltrace *handle, const struct mltrace_filter_options *options)
{
	struct job job = { 0 };
	struct mltrace_filter_options *given = &job.filter.options;

	if (options_copy(given, sizeof(*given), options, &handle->error) < 0 ||
	    (given->drop &&
	     kinds_parse(given->drop, "--drop", &job.filter.dropped_kinds, &handle->error) < 0))
		return handle->error.code;

	int status = output_open(&job.output, handle, given->path, 0);

	if (status == 0)
		status = session_each_trace(handle, VISIT_ONE, filter_trace, &job);
	return session_result(handle, output_close(&job.output, status));
}
