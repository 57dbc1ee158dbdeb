/* The handle's life. */

#include "base/options.h"
#include "base/pipeline.h"
#include "base/platform.h"
#include "read/round.h"
#include "trace/session.h"

/* Each thread holds buffers, so memory must not follow the cores of a large server. */
#define USUAL_THREADS_MAX 16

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

static unsigned count_cores(void)
{
	unsigned cores = count_usable_cores();

	return cores < USUAL_THREADS_MAX ? cores : USUAL_THREADS_MAX;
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
	handle->visit_traces = round_run;
	return MLTRACE_OK;
}

struct mltrace *mltrace_new(void)
{
	struct mltrace *handle = calloc(1, sizeof(*handle));

	if (!handle)
		return NULL;
	handle->input.threads = 1;
	budget_init(&handle->budget);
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
