#include "input/walk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_standard_input(const struct input *input)
{
	return !strcmp(input->path, "-");
}

const char *input_label(const struct input *input)
{
	return is_standard_input(input) ? "standard input" : input->path;
}

static int input_stat(const struct input *input, struct stat *status, struct error *error)
{
	if (is_standard_input(input) ? fstat(STDIN_FILENO, status) : stat(input->path, status))
		return fail_system(error, "%s", input_label(input));
	return 0;
}

int input_check(const struct input *input, struct error *error)
{
	struct stat status;

	if (is_standard_input(input) && isatty(STDIN_FILENO))
		return fail_usage(error, "no input: name a trace, or pipe one in");
	return input_stat(input, &status, error);
}

int input_walk(struct input *input, const struct walker *walker)
{
	struct found file = { .path = input_label(input), .is_expected = true };
	int fd = is_standard_input(input) ? dup(STDIN_FILENO) : open(input->path, O_RDONLY);

	file.name = basename(file.path);
	if (fd < 0)
		return fail_system(walker->error, "%s", file.path);
	file.stream = input->pipe ? input->pipe : stream_open(fd, walker->error);
	if (!file.stream)
		return -1;
	input->pipe = file.stream;
	if (walker->again && stream_hold(file.stream, walker->error) < 0)
		return -1;
	return walker->file(walker->context, &file);
}
