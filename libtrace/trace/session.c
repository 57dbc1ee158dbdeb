#include "trace/session.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/options.h"
#include "base/utf8.h"

int session_visit_traces(struct mltrace *session, unsigned flags, const struct trace_visit *visit)
{
	if (!session->visit_traces)
		return fail_usage(&session->error, "no input: call mltrace_open() first");
	return session->visit_traces(session, flags, visit);
}

struct whole_visit {
	trace_visitor *visit;
	void *context;
};

static int visit_whole(void *context, struct trace *trace, void *memory)
{
	const struct whole_visit *whole = context;

	(void)memory;
	return whole->visit(whole->context, trace);
}

int session_each_trace(struct mltrace *session, unsigned flags, trace_visitor *visit, void *context)
{
	return session_visit_traces(
		session, flags,
		&(struct trace_visit){ .context = &(struct whole_visit){ visit, context },
				       .visit = visit_whole });
}

int session_warn(struct mltrace *session, const char *format, ...)
{
	char line[2048];
	va_list arguments;
	uint32_t id;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	utf8_defuse(line);
	return names_intern(&session->warnings, text_of(line), &id, &session->error) < 0 ? -1 : 0;
}

int session_take_notes(struct mltrace *session, const struct trace *trace)
{
	struct buffer line = { 0 };
	int status = trace->note_lost ? fail_memory(&session->error) : 0;

	for (size_t i = 0; i < trace->notes.count && !status; i++) {
		const struct note *note = &trace->notes.items[i];

		session->partial |= note->cause->severity == SEVERITY_PARTIAL;
		line.size = 0;
		note_describe(note, &line);
		status = session_warn(session, "%s: %s", trace->path, buffer_string(&line));
		if (line.failed)
			status = fail_memory(&session->error);
	}
	buffer_release(&line);
	return status;
}

struct file_id {
	uint64_t numbers[2];
};

static struct text identify(struct file_id *id, const struct stat *file)
{
	*id = (struct file_id){ { file->st_dev, file->st_ino } };
	return (struct text){ (const char *)id, sizeof(*id) };
}

bool session_reads_file(const struct mltrace *session, const struct stat *file)
{
	struct file_id id;
	struct stat input;
	uint32_t index;

	for (size_t i = 0; i < session->input.path_count; i++) {
		const char *path = session->input.paths[i];

		if (!(strcmp(path, "-") ? stat(path, &input) : fstat(STDIN_FILENO, &input)) &&
		    input.st_dev == file->st_dev && input.st_ino == file->st_ino)
			return true;
	}
	return names_find(&session->listed_files, identify(&id, file), &index);
}

/* A member of an archive, "run.tar:member", has no file but the archive's. */
static bool stat_holder(const char *path, struct stat *file)
{
	char holder[PATH_MAX];

	snprintf(holder, sizeof(holder), "%s", path);
	while (stat(holder, file) < 0) {
		char *colon = strrchr(holder, ':');

		if (!colon)
			return false;
		*colon = '\0';
	}
	return true;
}

int session_note_listed_file(struct mltrace *session, const char *path)
{
	struct file_id id;
	struct stat file;
	uint32_t index;

	if (!stat_holder(path, &file))
		return 0;
	return names_intern(&session->listed_files, identify(&id, &file), &index, &session->error);
}

void session_progress(const struct trace *trace, uint64_t done, uint64_t total)
{
	const struct mltrace_input_options *input = &trace->session->input;

	if (!input->progress || atomic_flag_test_and_set(&trace->session->is_showing_progress))
		return;
	input->progress(input->progress_context, trace->path, done, total);
	atomic_flag_clear(&trace->session->is_showing_progress);
}

int mltrace_select(struct mltrace *handle, const struct mltrace_selection *selection)
{
	struct mltrace_selection options;
	struct selection parsed = { 0 };

	if (options_copy(&options, sizeof(options), selection, &handle->error) < 0 ||
	    selection_parse(&parsed, &options, &handle->error) < 0) {
		selection_release(&parsed);
		return handle->error.code;
	}
	selection_release(&handle->selection);
	handle->selection = parsed;
	return MLTRACE_OK;
}

const char *mltrace_version(void)
{
	return MLTRACE_VERSION;
}

const char *mltrace_error(const struct mltrace *handle)
{
	return handle->error.message;
}

const char *mltrace_warning(const struct mltrace *handle, size_t index)
{
	if (index >= names_count(&handle->warnings))
		return NULL;
	return names_text(&handle->warnings, (uint32_t)index).data;
}

void mltrace_defuse(char *line)
{
	utf8_defuse(line);
}

bool mltrace_is_partial(const struct mltrace *handle)
{
	return handle->partial;
}

const char *session_advice(const struct mltrace *session, const char *advice)
{
	if (!session->legacy_traces || session->legacy_traces < session->traces_visited)
		return advice;
	return "the legacy PyTorch profiler exports no shapes, stacks or memory; torch.profiler does";
}
