/* The handle's life, and the rounds of visits to the traces among its inputs. */
#include <sched.h>

#include "base/options.h"
#include "base/pipeline.h"
#include "read/foreign.h"
#include "read/reader.h"
#include "read/survey/survey.h"
#include "trace/session.h"

/* Each thread holds buffers, so memory must not follow the cores of a large server. */
#define USUAL_THREADS_MAX 16

struct inputs {
	ARRAY(struct input) list;
	ARRAY(const char *) paths;
	struct arena arena;
	struct survey survey;
};

struct round {
	struct mltrace *session;
	unsigned flags;
	trace_visitor *visit; /* NULL to count only */
	void *context;
	size_t traces;
	size_t losses;
	int64_t next_spare_rank;
	/* The first loss is the failure if no trace turns up, and so is a warning only later. */
	struct error first_loss;
};

static void inputs_free(struct inputs *inputs)
{
	if (!inputs)
		return;
	for (size_t i = 0; i < inputs->list.count; i++)
		input_release(&inputs->list.items[i]);
	survey_release(&inputs->survey);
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

	if (!file->entry->is_expected)
		return 0;
	foreign_describe(file, &reason);

	const char *line = buffer_string(&reason);
	int status = reason.failed ? fail_memory(&round->session->error)
				   : on_loss(round, file->path, line);

	buffer_release(&reason);
	return status;
}

/* A log of several processes with no ranks numbers them on from the spare one. */
static void count_spare_ranks(struct round *round, const struct trace *trace)
{
	if (trace->rank != NO_NUMBER || trace->origin.has_own_ranks)
		return;
	round->next_spare_rank = trace->origin.spare_rank + (int64_t)trace->places;
	for (size_t i = 0; i < trace->processes.count; i++)
		round->next_spare_rank += trace->processes.items[i]->rank == round->next_spare_rank;
}

static int visit_trace(struct round *round, const struct found *file)
{
	const struct look *look = file->entry->look;
	int64_t place = (int64_t)round->traces;
	struct reader reader;

	if (file->is_listed && session_note_listed_file(round->session, file->path) < 0)
		return -1;
	reader_init(&reader, round->session, file, look->format, round->traces);
	reader.trace.origin.spare_rank = survey_spare_rank(
		&round->session->inputs->survey,
		place > round->next_spare_rank ? place : round->next_spare_rank, look);

	int status = round->visit ? round->visit(round->context, &reader.trace) : 0;

	if (status < 0 && reader.trace.not_a_trace) {
		status = pass_over(round, file);
	} else if (status >= 0) {
		round->traces += reader.trace.places;
		count_spare_ranks(round, &reader.trace);
		if (!(round->flags & VISIT_QUIET))
			status = session_take_notes(round->session, &reader.trace);
	}
	trace_release(&reader.trace);
	return status < 0 ? -1 : 0;
}

static int on_file(void *context, const struct found *file)
{
	const struct look *look = file->entry->look;

	if (look->verdict == VERDICT_FOREIGN)
		return pass_over(context, file);
	if (look->verdict == VERDICT_UNREADABLE)
		return on_loss(context, file->path, look->failure);
	return visit_trace(context, file);
}

/* A survey that fails leaves nothing behind, so that the next question starts afresh. */
static int survey_from(struct mltrace *session, size_t first)
{
	struct inputs *inputs = session->inputs;

	if (!survey_inputs(&inputs->survey, session, inputs->list.items + first,
			   inputs->list.count - first))
		return 0;
	for (size_t i = 0; i < inputs->list.count; i++)
		input_unlist(&inputs->list.items[i]);
	survey_release(&inputs->survey);
	return -1;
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
		.file = on_file,
		.notice = on_notice,
		.loss = on_loss,
	};

	for (size_t i = 0; i < inputs->list.count; i++) {
		struct input *input = &inputs->list.items[i];
		size_t before = round->traces + round->losses;

		if ((!input->top.path && survey_from(session, i) < 0) ||
		    entry_announce(&input->top, &walker) < 0 || input_walk(input, &walker) < 0 ||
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
