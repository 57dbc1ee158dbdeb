/* Perfetto to Perfetto, by way of Chrome JSON in a temporary file: that is what can be scrubbed. */
#include <stdio.h>
#include <unistd.h>

#include "base/spool.h"
#include "edit/filter/filter.h"
#include "write/export.h"

struct second_half {
	struct output *output;
	struct error *error;
	bool has_begun;
};

static int convert(void *context, struct trace *json)
{
	struct second_half *half = context;
	struct export export;

	half->has_begun = true;
	json->error = json->bulk.error = half->error;

	int status = export_init(&export, json, half->output) < 0
			     ? -1
			     : export_survey(&export, LANES_NATIVE);

	/* Times stay as they were, but Perfetto has none below zero. */
	export.shift = export.period.start < 0 ? period_shift(&export.period) : 0;
	if (!status)
		status = export_as_perfetto(&export);
	export_release(&export);
	return status;
}

/* In a session of its own, which selects everything. */
static int convert_file(const struct trace *original, const char *path, struct output *output)
{
	struct mltrace_input_options options = { .size = sizeof(options),
						 .paths = &path,
						 .path_count = 1,
						 .threads = original->threads };
	struct second_half half = { output, original->error, false };
	struct mltrace *session = mltrace_new();

	if (!session)
		return fail_memory(original->error);

	int status = mltrace_open(session, &options) == MLTRACE_OK
			     ? session_each_trace(session, VISIT_QUIET, convert, &half)
			     : -1;

	if (status < 0 && !half.has_begun)
		error_copy(original->error, &session->error);
	mltrace_free(session);
	return status;
}

int filter_write_perfetto(struct filter *filter, struct output *output)
{
	struct trace *trace = filter->trace;
	int fd = spool_create_file(trace->error);
	struct output json;
	char path[32];

	if (fd < 0)
		return -1;
	snprintf(path, sizeof(path), "/dev/fd/%d", fd);

	int status = output_open(&json, trace->session, path, 0) < 0
			     ? -1
			     : filter_write_converted(filter, &json);

	status = output_close(&json, status) < 0 ? -1 : convert_file(trace, path, output);
	close(fd);
	return status;
}
