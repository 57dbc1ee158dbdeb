/* What can be said against a command's outputs before any of them is written. */
#include "trace/session.h"
#include "write/destination.h"
#include "write/suffix.h"

static const char *name_of(const struct mltrace_output *output)
{
	return output->path && strcmp(output->path, "-") != 0 ? output->path : "standard output";
}

/* Any number of outputs may go to /dev/null. */
static bool would_clash(const struct destination_id *id, const struct mltrace_output *output)
{
	struct destination_id other;

	return !S_ISCHR(id->file.st_mode) && destination_identify(&other, output->path) &&
	       other.file.st_dev == id->file.st_dev && other.file.st_ino == id->file.st_ino &&
	       !strcmp(other.name, id->name);
}

static int check(struct mltrace *session, const struct mltrace_output *outputs, size_t index)
{
	const struct mltrace_output *output = &outputs[index];
	struct destination_id id;

	if (!output->formats || !*output->formats)
		return fail_usage(&session->error, "%s has no format", name_of(output));

	/* Why a path leads nowhere is for the writer to say. */
	bool is_known = destination_identify(&id, output->path);

	if (is_known && destination_refuse_input(session, name_of(output), &id.file) < 0)
		return -1;
	for (size_t i = 0; is_known && i < index; i++)
		if (would_clash(&id, &outputs[i]))
			return fail_usage(&session->error,
					  "%s and %s are one file: give each output its own",
					  name_of(&outputs[i]), name_of(output));
	return suffix_check(output->path, output->formats, &session->error);
}

int mltrace_check_outputs(struct mltrace *handle, const struct mltrace_output *outputs,
			  size_t count)
{
	int status = 0;

	for (size_t i = 0; i < count && !status; i++)
		status = check(handle, outputs, i);
	return session_result(handle, status);
}
