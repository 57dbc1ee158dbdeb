/* The handle's life, and the rounds of visits to the traces among its inputs. */
#include <sched.h>

#include "base/options.h"
#include "base/pipeline.h"
#include "model/session.h"
#include "read/foreign.h"
#include "read/reader.h"

/* Each thread holds buffers, so memory must not follow the cores of a large server. */
#define USUAL_THREADS_MAX 16

struct inputs {
	ARRAY(struct input) list;
	ARRAY(const char *) paths;
	struct arena arena;
};

struct round {
	struct mltrace *session;
	unsigned flags;
	trace_visitor *visit; /* NULL to count only */
	void *context;
	size_t traces;
	size_t losses;
	/* The first loss is the failure if no trace turns up, and so is a warning only later. */
	struct error first_loss;
};

static void inputs_free(struct inputs *inputs)
{
	if (!inputs)
		return;
	for (size_t i = 0; i < inputs->list.count; i++)
		stream_close(inputs->list.items[i].pipe);
	array_release(&inputs->list);
	array_release(&inputs->paths);
	arena_release(&inputs->arena);
	free(inputs);
}

static int on_notice(void *context, const char *path, const char *message)
{
	struct round *round = context;

	if (round->flags & VISIT_QUIET)
		return 0;
	return session_warn(round->session, "%s: %s", path, message);
}

static int on_loss(void *context, const char *path, const char *reason)
{
	struct round *round = context;

	/* A trace that cannot be read is still not to be written over. */
	if (session_note_listed_file(round->session, path) < 0)
		return -1;
	if (round->session->input.strict) {
		fail(&round->session->error, "%s: %s", path, reason);
		round->session->error.has_subject = true;
		return -1;
	}
	if (round->losses++)
		return on_notice(round, path, reason);
	fail(&round->first_loss, "%s: %s", path, reason);
	return 0;
}

static int pass_over(struct round *round, const struct found *file)
{
	struct buffer reason = { 0 };

	if (!file->is_expected)
		return 0;
	foreign_describe(file, &reason);

	const char *line = buffer_string(&reason);
	int status = reason.failed ? fail_memory(&round->session->error)
				   : on_loss(round, file->path, line);

	buffer_release(&reason);
	return status;
}

static int visit_trace(struct round *round, const struct found *file, const struct format *format)
{
	struct reader reader;

	if (file->is_listed && session_note_listed_file(round->session, file->path) < 0)
		return -1;
	reader_init(&reader, round->session, file, format, round->traces);

	int status = round->visit ? round->visit(round->context, &reader.trace) : 0;

	if (status < 0 && reader.trace.not_a_trace) {
		status = pass_over(round, file);
	} else if (status >= 0) {
		round->traces += reader.trace.places;
		if (!(round->flags & VISIT_QUIET))
			status = session_take_notes(round->session, &reader.trace);
	}
	trace_release(&reader.trace);
	return status < 0 ? -1 : 0;
}

static bool is_candidate(struct text head)
{
	int bid;

	return format_find(head, &bid);
}

/* A file that nothing marks as a trace must show an event to be taken for one. */
static int visit_if_trace(struct round *round, const struct found *file,
			  const struct format *format)
{
	switch (reader_probe(round->session, file, format)) {
	case PROBE_TRACE:
		return visit_trace(round, file, format);
	case PROBE_NO_EVENTS:
		return file->is_expected ? visit_trace(round, file, format) : 0;
	case PROBE_UNREADABLE:
		if (file->is_expected || strstr(file->name, ".json"))
			return on_loss(round, file->path, round->session->error.message);
		return 0;
	case PROBE_FOREIGN:
		return pass_over(round, file);
	default:
		return -1;
	}
}

static int on_file(void *context, const struct found *file)
{
	struct round *round = context;
	struct text head = stream_head(file->stream);
	int bid;
	const struct format *format = format_find(head, &bid);
	bool is_alone = !file->is_listed && round->session->inputs->list.count == 1;

	if (!format || foreign_is_known(head))
		return pass_over(round, file);
	/* A visitor can hardly undo its start on a file, unless that is the end of the question. */
	if (bid < SURE_BID && !is_alone)
		return visit_if_trace(round, file, format);
	return visit_trace(round, file, format);
}

static int walk_inputs(struct round *round)
{
	struct mltrace *session = round->session;
	struct inputs *inputs = session->inputs;
	struct walker walker = {
		.context = round,
		.error = &session->error,
		.again = round->flags & VISIT_AGAIN,
		.salvage = session->input.salvage,
		.is_candidate = is_candidate,
		.file = on_file,
		.notice = on_notice,
		.loss = on_loss,
	};

	for (size_t i = 0; i < inputs->list.count; i++) {
		struct input *input = &inputs->list.items[i];
		size_t before = round->traces + round->losses;

		if (input_walk(input, &walker) < 0 ||
		    (round->traces + round->losses == before &&
		     on_loss(round, input_label(input), "there is no trace in it") < 0))
			return -1;
	}
	return 0;
}

static int check_single(struct mltrace *session)
{
	struct round count = { .session = session, .flags = VISIT_AGAIN | VISIT_QUIET };

	if (walk_inputs(&count) < 0)
		return -1;
	if (count.traces > 1)
		return fail_usage(
			&session->error,
			"this takes one trace, and the input holds %zu: name one, or join them with mltrace-merge",
			count.traces);
	return 0;
}

static int each_trace(struct mltrace *session, unsigned flags, trace_visitor *visit, void *context)
{
	struct round round = {
		.session = session, .flags = flags, .visit = visit, .context = context
	};

	if ((flags & VISIT_ONE && check_single(session) < 0) || walk_inputs(&round) < 0)
		return -1;
	if (!round.traces)
		return fail(&session->error, "%s", round.first_loss.message);
	if (!round.losses)
		return 0;
	session->partial = true;
	return session_warn(session, "%s", round.first_loss.message);
}

static unsigned count_cores(void)
{
	cpu_set_t cores;

	/* The call fails only where there are more cores than a set can hold. */
	if (sched_getaffinity(0, sizeof(cores), &cores) || CPU_COUNT(&cores) > USUAL_THREADS_MAX)
		return USUAL_THREADS_MAX;
	return (unsigned)CPU_COUNT(&cores);
}

static int add_input(struct inputs *inputs, const char *path, struct error *error)
{
	if (!path)
		return fail_usage(error, "a path is NULL");

	struct input input = { .path = arena_copy(&inputs->arena, text_of(path)).data };

	if (!input.path || !array_push(&inputs->list, input) ||
	    !array_push(&inputs->paths, input.path))
		return fail_memory(error);
	return input_check(&input, error);
}

static int add_inputs(struct inputs *inputs, const struct mltrace_input_options *options,
		      struct error *error)
{
	size_t dashes = 0;

	if (!options->path_count)
		return add_input(inputs, "-", error);
	for (size_t i = 0; i < options->path_count; i++) {
		if (add_input(inputs, options->paths ? options->paths[i] : NULL, error) < 0)
			return -1;
		dashes += !strcmp(inputs->paths.items[i], "-");
	}
	return dashes > 1 ? fail_usage(error, "standard input is named more than once") : 0;
}

int mltrace_open(struct mltrace *handle, const struct mltrace_input_options *options)
{
	struct mltrace_input_options input;
	struct inputs *inputs = calloc(1, sizeof(*inputs));

	if (!inputs)
		return session_result(handle, fail_memory(&handle->error));
	if (options_copy(&input, sizeof(input), options, &handle->error) < 0 ||
	    add_inputs(inputs, &input, &handle->error) < 0) {
		inputs_free(inputs);
		return handle->error.code;
	}
	input.paths = inputs->paths.items;
	input.path_count = inputs->paths.count;
	if (!input.threads)
		input.threads = count_cores();
	if (input.threads > PIPELINE_THREADS_MAX)
		input.threads = PIPELINE_THREADS_MAX;
	inputs_free(handle->inputs);
	handle->inputs = inputs;
	handle->input = input;
	handle->partial = false;
	handle->each_trace = each_trace;
	return MLTRACE_OK;
}

struct mltrace *mltrace_new(void)
{
	struct mltrace *handle = calloc(1, sizeof(*handle));

	if (handle)
		handle->input.threads = 1;
	return handle;
}

void mltrace_free(struct mltrace *handle)
{
	if (!handle)
		return;
	inputs_free(handle->inputs);
	selection_release(&handle->selection);
	names_release(&handle->warnings);
	names_release(&handle->listed_files);
	buffer_release(&handle->state);
	free(handle);
}
