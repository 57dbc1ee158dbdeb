/*
 * Prints each kernel that ran for a millisecond or more, with its grid.
 *
 *	cc long_kernels.c $(pkg-config --cflags --libs mltrace) -o long_kernels
 */
#include <inttypes.h>
#include <stdio.h>

#include <mltrace.h>

static bool print_kernel(void *context, struct mltrace_event *event)
{
	const char *grid = mltrace_event_arg(event, "grid");
	char line[200];

	snprintf(line, sizeof(line), "%" PRId64 " us  grid %s  %s", event->duration_ps / 1000000,
		 grid ? grid : "-", event->name);
	/* A trace's text could hold commands for the terminal. */
	mltrace_defuse(line);
	return fprintf(context, "%s\n", line) > 0;
}

int main(int argc, char **argv)
{
	struct mltrace_input_options input = {
		.size = sizeof(input),
		.paths = (const char *const *)argv + 1,
		.path_count = (size_t)argc - 1,
	};
	struct mltrace_selection selection = { .size = sizeof(selection),
					       .kind = "kernel",
					       .min_dur = "1ms" };
	struct mltrace_events_options options = { sizeof(options), print_kernel, stdout };
	struct mltrace *handle = mltrace_new();

	if (!handle)
		return 1;

	bool failed = mltrace_open(handle, &input) || mltrace_select(handle, &selection) ||
		      mltrace_events(handle, &options);

	for (size_t i = 0; mltrace_warning(handle, i); i++)
		fprintf(stderr, "warning: %s\n", mltrace_warning(handle, i));
	if (failed)
		fprintf(stderr, "%s\n", mltrace_error(handle));
	mltrace_free(handle);
	return failed;
}
