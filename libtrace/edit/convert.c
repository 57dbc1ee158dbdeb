#include <mltrace/convert.h>

#include "analysis/path/path_track.h"
#include "base/options.h"
#include "edit/filter/filter.h"
#include "trace/session.h"
#include "write/export.h"
#include "write/suffix.h"

struct target {
	const char *name;
	enum lanes_rule lanes;
	unsigned output_flags;
	int (*write)(struct export *export);
};

static const struct target targets[] = {
	{ "chrome", LANES_JSON, 0, export_as_chrome },
	{ "perfetto", LANES_NATIVE, OUTPUT_BINARY, export_as_perfetto },
	{ "xplane", LANES_NONE, OUTPUT_BINARY, export_as_xplane },
	{ "csv", LANES_NONE, 0, export_as_csv },
	{ "jsonl", LANES_NONE, 0, export_as_jsonl },
};

struct conversion {
	struct mltrace_convert_options options;
	const struct target *target;
	struct output output;
};

static int choose_target(struct conversion *conversion, struct error *error)
{
	const struct mltrace_convert_options *options = &conversion->options;
	const char *offered =
		options->format ? options->format : "chrome,perfetto,xplane,csv,jsonl";
	struct text name = suffix_choose(options->path, offered, error);

	for (size_t i = 0; i < COUNT_OF(targets); i++)
		if (options->format ? !strcmp(offered, targets[i].name)
				    : text_is(name, targets[i].name))
			conversion->target = &targets[i];
	if (options->format && !conversion->target)
		return fail_usage(error,
				  "unknown format '%s': use chrome, perfetto, xplane, csv or jsonl",
				  offered);
	if (!name.size || !conversion->target)
		return -1;
	if ((options->no_lanes || options->keep_times) && conversion->target->lanes != LANES_JSON)
		return fail_usage(error, "--no-lanes and --keep-times are for --to chrome only");
	if (options->critical_path && conversion->target->lanes == LANES_NONE)
		return fail_usage(error, "--critical-path is for --to chrome and --to perfetto");
	if (options->derived && conversion->target->lanes != LANES_JSON)
		return fail_usage(error, "derived lines are for Chrome JSON only");
	return 0;
}

static int prepare(const struct conversion *conversion, struct export *export)
{
	const struct mltrace_convert_options *options = &conversion->options;
	enum lanes_rule rule = options->no_lanes ? LANES_NONE : conversion->target->lanes;

	export->raw = options->raw;
	if (options->derived && derived_load(&export->derived, export->trace) < 0)
		return -1;
	if (options->critical_path && path_track_load(&export->derived, export->trace) < 0)
		return -1;
	if (export_survey(export, rule) < 0)
		return -1;
	export->shift = options->keep_times ? 0 : period_shift(&export->period);
	return 0;
}

static int convert_trace(void *context, struct trace *trace)
{
	struct conversion *conversion = context;
	struct export export;
	int status = 0;

	if (conversion->target->write == export_as_xplane &&
	    trace_format_is(trace, FORMAT_HAS_XEVENTS))
		return filter_copy_xplane(trace, &conversion->output);
	if (export_init(&export, trace, &conversion->output) < 0 ||
	    prepare(conversion, &export) < 0 || conversion->target->write(&export) < 0)
		status = -1;
	export_release(&export);
	return status;
}

int mltrace_convert(struct mltrace *handle, const struct mltrace_convert_options *options)
{
	struct conversion conversion = { 0 };

	if (options_copy(&conversion.options, sizeof(conversion.options), options, &handle->error) <
		    0 ||
	    choose_target(&conversion, &handle->error) < 0)
		return handle->error.code;

	int status = output_open(&conversion.output, handle, conversion.options.path,
				 conversion.target->output_flags);

	if (status == 0)
		status = session_each_trace(handle, VISIT_ONE, convert_trace, &conversion);
	return session_result(handle, output_close(&conversion.output, status));
}
