/*
 * Prints the five kernels that take the most time in the traces named on the command line.
 *
 *	cc top_kernels.c $(pkg-config --cflags --libs mltrace) -o top_kernels
 */
#include <inttypes.h>
#include <stdio.h>

#include <mltrace.h>

static void print_top(const struct mltrace_table *table, size_t top)
{
	size_t name = (size_t)mltrace_table_find(table, "name");
	size_t count = (size_t)mltrace_table_find(table, "count");
	size_t total = (size_t)mltrace_table_find(table, "total_ns");

	for (size_t row = 0; row < top && row < mltrace_table_rows(table); row++)
		printf("%12" PRId64 " ns %8" PRId64 " calls  %s\n",
		       mltrace_table_integer(table, row, total),
		       mltrace_table_integer(table, row, count),
		       mltrace_table_text(table, row, name, NULL));
}

int main(int argc, char **argv)
{
	struct mltrace_input_options input = {
		.size = sizeof(input),
		.paths = (const char *const *)argv + 1,
		.path_count = (size_t)argc - 1,
	};
	struct mltrace_kernels_options options = { .size = sizeof(options) };
	struct mltrace_table *table = NULL;
	struct mltrace *handle = mltrace_new();

	if (!handle) {
		fputs("out of memory\n", stderr);
		return 1;
	}

	bool failed = mltrace_open(handle, &input) || mltrace_kernels(handle, &options, &table);

	for (size_t i = 0; mltrace_warning(handle, i); i++)
		fprintf(stderr, "warning: %s\n", mltrace_warning(handle, i));
	if (failed)
		fprintf(stderr, "%s\n", mltrace_error(handle));
	else
		print_top(table, 5);
	mltrace_table_free(table);
	mltrace_free(handle);
	return failed;
}
