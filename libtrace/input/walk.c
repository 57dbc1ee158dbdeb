#include "input/walk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/platform.h"

#define ARCHIVE_DEPTH_LIMIT 3

static bool is_standard_input(const struct input *input)
{
	return !strcmp(input->path, "-");
}

const char *input_label(const struct input *input)
{
	return is_standard_input(input) ? "standard input" : input->path;
}

/* NULL unless the path is a URL. */
static const char *command_to_fetch(const char *path)
{
	static const char *const commands[][2] = { { "gs://", "gcloud storage cat URL" },
						   { "s3://", "aws s3 cp URL -" },
						   { "http://", "curl -fsSL URL" },
						   { "https://", "curl -fsSL URL" },
						   { "hdfs://", "hdfs dfs -cat URL" } };

	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (text_starts(text_of(path), commands[i][0]))
			return commands[i][1];
	return NULL;
}

static int input_stat(const struct input *input, struct stat *status, struct error *error)
{
	if (!(is_standard_input(input) ? fstat(STDIN_FILENO, status) : stat(input->path, status)))
		return 0;
	if (!command_to_fetch(input->path))
		return fail_system(error, "%s", input_label(input));
	fail(error, "%s: the tools do not download; pipe it in, as in: %s | kstats", input->path,
	     command_to_fetch(input->path));
	error->has_subject = true;
	return -1;
}

int input_check(const struct input *input, struct error *error)
{
	struct stat status;

	if (is_standard_input(input) && isatty(STDIN_FILENO))
		return fail_usage(error, "no input: name a trace, or pipe one in");
	return input_stat(input, &status, error);
}

bool input_must_wait(const struct input *input)
{
	struct stat status;

	/* A shell starts the writers of its own pipes all at once. */
	return !is_standard_input(input) && !text_starts(text_of(input->path), "/dev/") &&
	       !text_starts(text_of(input->path), "/proc/") && !stat(input->path, &status) &&
	       S_ISFIFO(status.st_mode);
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

static int list_archive(const struct found *file, const char *kind, int depth,
			const struct walker *walker)
{
	if (depth == ARCHIVE_DEPTH_LIMIT)
		return fail(walker->error, "archives nest more than %d deep, which is the limit",
			    ARCHIVE_DEPTH_LIMIT);
	file->entry->members = calloc(1, sizeof(struct listing));
	return file->entry->members ? archive_list(file, kind, depth, walker)
				    : fail_memory(walker->error);
}

static int list_stream(const struct found *file, int depth, const struct walker *walker)
{
	const char *kind = archive_kind(stream_head(file->stream));
	int status = 0;

	if (!kind)
		status = walker->file(walker->context, file);
	else if (file->entry->is_expected || name_is_archive(file->name))
		status = list_archive(file, kind, depth, walker);
	else /* checkpoints are zips too */
		file->entry->is_dropped = true;
	return status < 0 ? error_blame(walker->error, file->path) : 0;
}

int walker_lose(const struct walker *walker, const char *path, const char *reason)
{
	return walker->loss ? walker->loss(walker->context, path, reason) : 0;
}

static int walk_stream(const struct found *file, const struct walker *walker)
{
	const char *kind = archive_kind(stream_head(file->stream));
	int status;

	if (!kind != !file->entry->members)
		status = fail(walker->error, "it changed while it was read");
	else
		status = kind ? archive_walk(file, kind, walker)
			      : walker->file(walker->context, file);
	return status < 0 ? error_blame(walker->error, file->path) : 0;
}

static struct found found_at(struct entry *entry, struct stream *stream, bool is_listed)
{
	return (struct found){ .path = entry->path,
			       .name = entry->name,
			       .stream = stream,
			       .entry = entry,
			       .is_listed = is_listed,
			       .json_beside = entry->json_beside };
}

int entry_list(struct entry *entry, struct stream *stream, int depth, const struct walker *walker)
{
	struct found file = found_at(entry, stream, true);
	int status =
		stream ? list_stream(&file, depth, walker) : error_blame(walker->error, file.path);

	stream_close(stream);
	return status;
}

int entry_walk(struct entry *entry, struct stream *stream, bool is_on_disk,
	       const struct walker *walker)
{
	struct found file = found_at(entry, stream, true);

	file.can_be_opened = is_on_disk;

	int status = stream ? walk_stream(&file, walker) : error_blame(walker->error, file.path);

	stream_close(stream);
	return status;
}

int entry_announce(const struct entry *entry, const struct walker *walker)
{
	if (entry->remark && walker->notice &&
	    walker->notice(walker->context, entry->remark_on ? entry->remark_on : entry->path,
			   entry->remark) < 0)
		return -1;
	if (entry->is_dropped || !entry->obstacle)
		return !entry->is_dropped;
	return entry->is_expected ? walker_lose(walker, entry->path, entry->obstacle) : 0;
}

/* Leaves its stream at the start, and held if `hold`. */
static int open_input(struct input *input, bool hold, struct error *error)
{
	if (!input->stream) {
		int fd = is_standard_input(input) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
						  : open(input->path, O_RDONLY | O_CLOEXEC);

		if (fd < 0)
			return fail_system(error, "%s", input_label(input));
		input->stream = stream_open(fd, error);
	}
	if (!input->stream || stream_rewind(input->stream, error) < 0 ||
	    (hold && stream_hold(input->stream, error) < 0))
		return error_blame(error, input_label(input));
	return 0;
}

static void close_input(struct input *input)
{
	stream_close(input->stream);
	input->stream = NULL;
}

int input_list(struct input *input, bool keep, const struct walker *walker)
{
	struct stat about;

	input->top = (struct entry){ .path = input_label(input),
				     .name = path_last_part(input_label(input)),
				     .is_expected = true };
	if (!input->stream) {
		if (input_stat(input, &about, walker->error) < 0)
			return -1;
		input->is_directory = S_ISDIR(about.st_mode) && !is_standard_input(input);
		input->is_pipe = !S_ISREG(about.st_mode);
		input->top.modified = about.st_mtim;
	}
	if (input->is_directory) {
		input->top.members = calloc(1, sizeof(struct listing));
		return input->top.members ? directory_list(input->path, input->top.members, walker)
					  : fail_memory(walker->error);
	}
	if (open_input(input, true, walker->error) < 0)
		return -1;

	struct found file = found_at(&input->top, input->stream, false);
	int status = list_stream(&file, 0, walker);

	stream_let_go(input->stream);
	if (!input->is_pipe && !keep)
		close_input(input);
	return status;
}

int input_walk(struct input *input, const struct walker *walker)
{
	if (input->is_directory)
		return directory_walk(input->top.members, walker);
	if (open_input(input, walker->again, walker->error) < 0)
		return -1;

	struct found file = found_at(&input->top, input->stream, false);

	file.can_be_opened = !input->is_pipe && !is_standard_input(input);

	int status = walk_stream(&file, walker);

	if (walker->again)
		stream_let_go(input->stream);
	if (!input->is_pipe)
		close_input(input);
	return status;
}

void input_unlist(struct input *input)
{
	if (input->top.members)
		listing_release(input->top.members);
	free(input->top.members);
	input->top = (struct entry){ 0 };
	if (!input->is_pipe)
		close_input(input);
}

void input_release(struct input *input)
{
	input_unlist(input);
	close_input(input);
}
