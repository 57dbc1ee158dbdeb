#include "input/walk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "input/listing.h"

#define ARCHIVE_DEPTH_LIMIT 3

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

static int blame(const char *path, struct error *error)
{
	if (error->code == MLTRACE_FAILED && !error->has_subject) {
		fail(error, "%s: %s", path, error->message);
		error->has_subject = true;
	}
	return -1;
}

/* The oldest kind of tar has no magic number, so all are known by the sum of a header's bytes. */
static bool is_tar(struct text head)
{
	enum {
		HEADER_SIZE = 512,
		SUM_AT = 148,
		SUM_SIZE = 8
	};
	char digits[SUM_SIZE + 1] = "";
	unsigned long sum = SUM_SIZE * ' ';

	if (head.size < HEADER_SIZE)
		return false;
	/* Both spellings end in a NUL, which text that happens to say "ustar" lacks. */
	if (!memcmp(head.data + 257, "ustar", 6) || !memcmp(head.data + 257, "ustar  ", 8))
		return true;
	for (size_t i = 0; i < HEADER_SIZE; i++)
		sum += i < SUM_AT || i >= SUM_AT + SUM_SIZE ? (unsigned char)head.data[i] : 0;
	memcpy(digits, head.data + SUM_AT, SUM_SIZE);
	return strlen(digits) < SUM_SIZE && strtoul(digits, NULL, 8) == sum;
}

static const char *archive_kind(struct text head)
{
	/* The last begins a zip that was to be split, and needed only one part. */
	if (text_starts(head, "PK\3\4") || text_starts(head, "PK\5\6") ||
	    text_starts(head, "PK00PK\3\4"))
		return "zip";
	return is_tar(head) ? "tar" : NULL;
}

static int walk_stream(const struct found *file, int depth, const struct walker *walker)
{
	const char *kind = archive_kind(stream_head(file->stream));
	int status = 0;

	if (!kind)
		status = walker->file(walker->context, file);
	else if (depth == ARCHIVE_DEPTH_LIMIT)
		status = fail(walker->error, "archives nest more than %d deep, which is the limit",
			      ARCHIVE_DEPTH_LIMIT);
	else if (file->is_expected || name_is_archive(file->name)) /* checkpoints are zips too */
		status = archive_walk(file, kind, depth, walker);
	return status < 0 ? blame(file->path, walker->error) : 0;
}

int entry_walk(const struct entry *entry, struct stream *stream, int depth,
	       const struct walker *walker)
{
	struct found file = {
		.path = entry->path,
		.name = entry->name,
		.stream = stream,
		.is_expected = name_is_trace(entry->name),
		.is_listed = true,
		.json_beside = entry->json_beside,
	};
	int status = stream ? walk_stream(&file, depth, walker) : blame(file.path, walker->error);

	stream_close(stream);
	return status;
}

static struct stream *open_input(const struct input *input, struct error *error)
{
	int fd = is_standard_input(input) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					  : open(input->path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		return stream_open(fd, error);
	fail_system(error, "%s", input_label(input));
	return NULL;
}

static int walk_named(const struct input *input, struct stream *stream, const struct walker *walker)
{
	struct found file = { .path = input_label(input), .stream = stream, .is_expected = true };

	file.name = basename(file.path);
	if (!stream || stream_rewind(stream, walker->error) < 0 ||
	    (walker->again && stream_hold(stream, walker->error) < 0))
		return blame(file.path, walker->error);

	int status = walk_stream(&file, 0, walker);

	if (walker->again)
		stream_let_go(stream);
	return status;
}

int input_walk(struct input *input, const struct walker *walker)
{
	struct stat about;

	if (input->pipe)
		return walk_named(input, input->pipe, walker);
	if (input_stat(input, &about, walker->error) < 0)
		return -1;
	if (S_ISDIR(about.st_mode) && !is_standard_input(input))
		return directory_walk(input->path, walker);

	struct stream *stream = open_input(input, walker->error);
	int status = walk_named(input, stream, walker);

	if (S_ISREG(about.st_mode))
		stream_close(stream);
	else
		input->pipe = stream;
	return status;
}
