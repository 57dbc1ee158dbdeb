#include <mltrace/merge.h>

#include "base/options.h"
#include "edit/merge/merge_plan.h"
#include "trace/session.h"
#include "write/chrome/chrome_export.h"
#include "write/suffix.h"

struct merge {
	struct mltrace_merge_options options;
	struct merge_plan plan;
	struct output output;
	struct chrome_writer writer;
	size_t written; /* inputs */
	int64_t last_pid;

	/* For the trace at hand. */
	ARRAY(struct process) processes;
	struct buffer name;
};

static int relabel(struct merge *merge, const struct export *export, struct process *process)
{
	struct trace *trace = export->trace;
	/* Work with no device of its own would take a numeric pid for one. */
	bool needs_word = export_lacks_device(export, process);

	merge->name.size = 0;
	if (process->rank == NO_NUMBER) {
		process->rank = trace_rank(trace, NULL);
		buffer_printf(&merge->name, "rank %lld: ", (long long)process->rank);
		export_add_process_label(&merge->name, process);
	} else {
		buffer_add_text(&merge->name, process->name);
	}

	size_t name_size = merge->name.size;
	struct text kept;

	buffer_printf(&merge->name, "process %lld", (long long)++merge->last_pid);
	if (merge->name.failed)
		return fail_memory(trace->error);
	if (trace_keep(trace, buffer_text(&merge->name), &kept) < 0)
		return -1;
	process->name = (struct text){ kept.data, name_size };
	process->labels = TEXT("");
	process->producer = export_producer(export, process);
	process->device = export_device(export, process);
	process->sort_index = merge->last_pid;
	process->pid = (struct track_id){ needs_word ? NO_NUMBER : merge->last_pid,
					  text_from(kept, name_size) };
	return 0;
}

static int relabel_processes(struct merge *merge, const struct export *export)
{
	const struct trace *trace = export->trace;

	merge->processes.count = 0;
	/* One more, so that there is an array even for a trace with no process. */
	if (!array_extend(&merge->processes, trace->processes.count + 1))
		return fail_memory(trace->error);
	for (size_t i = 0; i < trace->processes.count; i++) {
		merge->processes.items[i] = *trace->processes.items[i];
		if (relabel(merge, export, &merge->processes.items[i]) < 0)
			return -1;
	}
	return 0;
}

static int write_export(struct merge *merge, struct export *export, wide_picos shift)
{
	struct trace *trace = export->trace;

	if (export_survey(export, merge->options.no_lanes ? LANES_NONE : LANES_JSON) < 0 ||
	    relabel_processes(merge, export) < 0)
		return -1;

	struct chrome_layout layout = { shift, export_adds_flows(export), merge->processes.items,
					merge->plan.has_device_work &&
						trace_uses_stand_ins(trace) };

	return chrome_add_export(&merge->writer, export, &layout);
}

static int write_trace(void *context, struct trace *trace)
{
	struct merge *merge = context;
	struct export export;

	if (merge->written == merge->plan.inputs.count)
		return fail(trace->error, "the inputs changed while they were being read");

	wide_picos shift = merge->plan.inputs.items[merge->written++].shift;
	int status = export_init(&export, trace, &merge->output);

	if (status == 0)
		status = write_export(merge, &export, shift);
	export_release(&export);
	return status;
}

static int write_merge(struct merge *merge, struct mltrace *session)
{
	if (suffix_check(merge->options.path, "chrome", &session->error) < 0 ||
	    output_open(&merge->output, session, merge->options.path, 0) < 0 ||
	    merge_plan_make(&merge->plan, session, merge->options.offset) < 0)
		return -1;
	chrome_open(&merge->writer, &merge->output, &session->error);
	if (session_each_trace(session, 0, write_trace, merge) < 0)
		return -1;
	return chrome_finish(&merge->writer, merge->plan.base_ns);
}

int mltrace_merge(struct mltrace *handle, const struct mltrace_merge_options *options)
{
	struct merge merge = { 0 };

	if (options_copy(&merge.options, sizeof(merge.options), options, &handle->error) < 0)
		return handle->error.code;

	int status = output_close(&merge.output, write_merge(&merge, handle));

	merge_plan_release(&merge.plan);
	chrome_release(&merge.writer);
	array_release(&merge.processes);
	buffer_release(&merge.name);
	return session_result(handle, status);
}
