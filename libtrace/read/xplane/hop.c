#include "read/xplane/hop.h"

#include "base/pipeline.h"

/* No event that hop_events() passes is longer. */
#define EVENT_MAX (3 + (1 << 14))

struct hopper {
	struct stretches *stretches;
	struct extent *rest;
	const struct window *window;
	uint64_t claimed; /* up to here */
	_Atomic bool is_stopped;
};

struct job {
	uint64_t at;
	struct buffer memory;
	struct text bytes; /* its own, and enough of the next piece's to end an event */
	size_t own_size;
	/* If an event begins at `anchor`, then events go on to `exit`. */
	size_t anchor;
	size_t exit;
};

static int claim(void *context, void *memory, struct error *error)
{
	struct hopper *hopper = context;
	struct job *job = memory;
	uint64_t left = hopper->rest->end - hopper->claimed;

	(void)error;
	job->at = hopper->claimed;
	job->own_size = left < hopper->window->reach ? (size_t)left : hopper->window->reach;
	job->bytes.size =
		left < job->own_size + EVENT_MAX ? (size_t)left : job->own_size + EVENT_MAX;
	hopper->claimed += job->own_size;
	return left && !hopper->is_stopped;
}

/* An event's stats have the tag of events, and come last in it, so a wrong start soon comes right.
 */
static int guess(void *context, void *memory, struct turn *turn)
{
	enum {
		STARTS_TRIED = 256
	};
	const struct hopper *hopper = context;
	struct job *job = memory;
	char *bytes = buffer_room_to_read(&job->memory, job->bytes.size, job->at);
	size_t lead = job->own_size / 32;

	if (!bytes)
		return fail_memory(turn->error);
	if (stream_read_at(hopper->window->stream, job->at, bytes, job->bytes.size, turn->error) <
	    0)
		return -1;
	job->bytes.data = bytes;
	job->anchor = 0;
	for (size_t start = 0; start < STARTS_TRIED && job->anchor < lead; start++)
		job->anchor = hop_events(bytes, start, lead, job->bytes.size);
	job->exit = hop_events(bytes, job->anchor, job->own_size, job->bytes.size);
	return 0;
}

static int check(void *context, void *memory, struct turn *turn)
{
	struct hopper *hopper = context;
	const struct job *job = memory;
	uint64_t begin = hopper->rest->at;

	if (hopper->is_stopped || begin >= job->at + job->own_size)
		return 0;

	size_t at = hop_events(job->bytes.data, (size_t)(begin - job->at), job->anchor,
			       job->bytes.size);

	at = at == job->anchor ? job->exit
			       : hop_events(job->bytes.data, at, job->own_size, job->bytes.size);
	hopper->is_stopped = at < job->own_size;
	hopper->rest->at = job->at + at;
	return stretches_add(hopper->stretches, begin, hopper->rest->at, turn->error);
}

static void release(void *job)
{
	buffer_release(&((struct job *)job)->memory);
}

int hop_long_line(struct stretches *stretches, struct extent *rest, const struct window *window,
		  struct trace *trace)
{
	struct hopper hopper = { stretches, rest, window, rest->at, false };
	struct pipeline pipeline = { .context = &hopper,
				     .job_size = sizeof(struct job),
				     .starts_at_once = true,
				     .claim = claim,
				     .parse = guess,
				     .settle = check,
				     .release = release };

	return pipeline_run(&pipeline, trace->threads, trace->error);
}
