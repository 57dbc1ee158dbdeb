/* What the tools cannot show of streams: a file that shrinks, and a pipe that is asked twice. */
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"
#include "input/stream.h"

#define SIZE 20000

static char content[SIZE];
static char got[SIZE + 1];
static struct error error;

static void a_file_that_shrinks_fails(void)
{
	int fd = memfd_create("trace", 0);

	CHECK_INT(pwrite(fd, content, SIZE, 0), SIZE);

	struct stream *stream = stream_open(fd, &error);

	CHECK(stream && stream_is_random(stream));
	CHECK_INT(stream_read(stream, got, 5000, &error), 5000);
	CHECK_INT(ftruncate(fd, 6000), 0);
	CHECK_INT(stream_read(stream, got, 5000, &error), -1);
	CHECK(strstr(error.message, "shrank"));
	CHECK_INT(stream_read_at(stream, 5999, got, 2, &error), -1);
	stream_close(stream);
}

static void read_pipe_twice(bool hold)
{
	int ends[2];

	CHECK_INT(pipe(ends), 0);
	CHECK_INT(write(ends[1], content, SIZE), SIZE);
	close(ends[1]);

	struct stream *stream = stream_open(ends[0], &error);

	CHECK(stream && !stream_is_random(stream));
	CHECK_INT(hold ? stream_hold(stream, &error) : 0, 0);
	CHECK_INT(stream_read(stream, got, SIZE / 2, &error), SIZE / 2);
	CHECK_INT(stream_rewind(stream, &error), hold ? 0 : -1);
	if (hold) {
		CHECK_INT(stream_read(stream, got, SIZE + 1, &error), SIZE);
		CHECK(!memcmp(got, content, SIZE));
	}
	stream_close(stream);
}

int main(void)
{
	for (size_t i = 0; i < SIZE; i++)
		content[i] = (char)(i % 101);
	a_file_that_shrinks_fails();
	read_pipe_twice(true);
	read_pipe_twice(false);
	return 0;
}
