#include "trace/session.h"
#include "write/output.h"
#include "write/suffix.h"

int mltrace_save_state(struct mltrace *handle, const char *path)
{
	struct output output;

	if (!handle->state.size)
		return session_result(
			handle,
			fail_usage(
				&handle->error,
				"no state to save: set keep_state, then ask a question that has one"));
	if (suffix_check(path, "state", &handle->error) < 0)
		return handle->error.code;

	int status = output_open(&output, handle, path, OUTPUT_BINARY);

	if (!status)
		status = output_write(&output, buffer_text(&handle->state));
	return session_result(handle, output_close(&output, status));
}
