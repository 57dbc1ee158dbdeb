#include "read/round.h"

#include <fcntl.h>
#include <stdalign.h>
#include <stdlib.h>

#include "base/pipeline.h"
#include "read/foreign.h"
#include "read/reader.h"

struct round {
	struct mltrace *session;
	unsigned flags;
	const struct trace_visit *visit; /* NULL to count only */
	size_t traces;
	size_t losses;
	int64_t next_spare_rank;
	/* The first loss is the failure if no trace turns up, and so is a warning only later. */
	struct error first_loss;
	/* Compressed files in a row, to be read side by side: one thread can inflate only so fast.
	 */
	ARRAY(struct found) waiting;
	size_t claimed;
};

/* A trace, between the two halves of its visit. */
struct opened {
	const struct round *round;
	struct found file;
	struct trace trace;
	struct error error; /* while it is read beside others */
	int status;
	alignas(max_align_t) char memory[];
};

static int warn(void *context, const char *path, const char *message)
{
	struct round *round = context;

	if (round->flags & VISIT_QUIET)
		return 0;
	return session_warn(round->session, "%s: %s", path, message);
}

static int lose(void *context, const char *path, const char *reason)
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
		return warn(round, path, reason);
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
	int status =
		reason.failed ? fail_memory(&round->session->error) : lose(round, file->path, line);

	buffer_release(&reason);
	return status;
}

/* A log of several processes with no ranks numbers them on from the spare one. */
static void count_spare_ranks(struct round *round, const struct trace *trace)
{
	if (trace->rank != NO_NUMBER || trace->origin.has_own_ranks)
		return;
	round->next_spare_rank = trace->origin.spare_rank + (trace->origin.numbered_ranks
								     ? trace->origin.numbered_ranks
								     : (int64_t)trace->places);
	for (size_t i = 0; i < trace->processes.count; i++)
		round->next_spare_rank += trace->processes.items[i]->rank == round->next_spare_rank;
}

static void read_trace(struct opened *opened)
{
	const struct trace_visit *visit = opened->round->visit;

	opened->status = visit && visit->read
				 ? visit->read(visit->context, &opened->trace, opened->memory)
				 : 0;
}

static void close_trace(struct opened *opened)
{
	const struct trace_visit *visit = opened->round->visit;

	if (visit && visit->release)
		visit->release(opened->memory);
	trace_release(&opened->trace);
}

static int visit_trace(struct round *round, struct opened *opened)
{
	const struct found *file = &opened->file;
	struct trace *trace = &opened->trace;
	int64_t place = (int64_t)round->traces;
	int status = opened->status;

	if (file->is_listed && session_note_listed_file(round->session, file->path) < 0)
		return -1;
	trace_set_spare_rank(
		trace,
		survey_spare_rank(&round->session->inputs->survey,
				  place > round->next_spare_rank ? place : round->next_spare_rank,
				  file->entry->look));
	if (!status && round->visit)
		status = round->visit->visit(round->visit->context, trace, opened->memory);
	if (status < 0)
		return trace->not_a_trace ? pass_over(round, file) : -1;
	round->traces += trace->places;
	round->session->traces_visited++;
	round->session->legacy_traces +=
		trace->producer && !strcmp(trace->producer, LEGACY_PYTORCH);
	count_spare_ranks(round, trace);
	return round->flags & VISIT_QUIET ? 0 : session_take_notes(round->session, trace);
}

static size_t opened_size(const struct round *round)
{
	return sizeof(struct opened) + (round->visit ? round->visit->size : 0);
}

static int visit_now(struct round *round, const struct found *file)
{
	struct opened *opened = calloc(1, opened_size(round));

	if (!opened)
		return fail_memory(&round->session->error);
	opened->round = round;
	opened->file = *file;
	reader_open(&opened->trace, round->session, file, file->entry->look->format);
	read_trace(opened);

	int status = visit_trace(round, opened);

	close_trace(opened);
	free(opened);
	return status < 0 ? -1 : 0;
}

static int claim_waiting(void *context, void *job, struct error *error)
{
	struct round *round = context;
	struct opened *opened = job;

	(void)error;
	if (round->claimed == round->waiting.count)
		return 0;
	memset(opened, 0, opened_size(round));
	opened->round = round;
	opened->file = round->waiting.items[round->claimed++];
	return 1;
}

/* A failure waits in the job for its turn. */
static int read_waiting(void *context, void *job, struct turn *turn)
{
	const struct round *round = context;
	struct opened *opened = job;
	struct found *file = &opened->file;
	struct trace *trace = &opened->trace;
	int fd = open(file->path, O_RDONLY | O_CLOEXEC);

	(void)turn;
	opened->status = fd < 0 ? fail_system(&opened->error, "%s", file->path) : -1;
	file->stream = fd < 0 ? NULL : stream_open(fd, &opened->error);
	if (!file->stream)
		return 0;
	reader_open(trace, round->session, file, file->entry->look->format);
	trace->error = trace->bulk.error = &opened->error;
	trace->threads =
		(unsigned)((trace->threads + round->waiting.count - 1) / round->waiting.count);
	read_trace(opened);
	return 0;
}

static void release_waiting(void *job)
{
	struct opened *opened = job;

	if (opened->file.stream)
		close_trace(opened);
	stream_close(opened->file.stream);
	opened->file.stream = NULL;
}

static int visit_waiting(void *context, void *job, struct turn *turn)
{
	struct opened *opened = job;

	if (opened->status < 0)
		error_copy(turn->error, &opened->error);
	opened->trace.error = opened->trace.bulk.error = turn->error;

	int status = opened->file.stream ? visit_trace(context, opened) : -1;

	release_waiting(opened);
	return status < 0 ? error_blame(turn->error, opened->file.path) : 0;
}

/* Comes before anything else that the walk meets, so that all is said in the order of the inputs.
 */
static int visit_all_waiting(struct round *round)
{
	struct pipeline pipeline = { .context = round,
				     .job_size = opened_size(round),
				     .starts_at_once = true,
				     .has_large_jobs = true,
				     .claim = claim_waiting,
				     .work = read_waiting,
				     .commit = visit_waiting,
				     .release = release_waiting };
	unsigned threads = round->session->input.threads;
	int status = round->waiting.count ? pipeline_run(&pipeline,
							 round->waiting.count < threads
								 ? (unsigned)round->waiting.count
								 : threads,
							 &round->session->error)
					  : 0;

	round->waiting.count = round->claimed = 0;
	return status;
}

static int on_notice(void *round, const char *path, const char *message)
{
	return visit_all_waiting(round) < 0 ? -1 : warn(round, path, message);
}

static int on_loss(void *round, const char *path, const char *reason)
{
	return visit_all_waiting(round) < 0 ? -1 : lose(round, path, reason);
}

static int on_file(void *context, const struct found *file)
{
	struct round *round = context;
	const struct look *look = file->entry->look;
	bool is_trace = look->verdict != VERDICT_FOREIGN && look->verdict != VERDICT_UNREADABLE;

	if (is_trace && file->can_be_opened && !stream_is_random(file->stream) && round->visit &&
	    round->visit->read)
		return array_push(&round->waiting, *file) ? 0 : fail_memory(&round->session->error);
	if (visit_all_waiting(round) < 0)
		return -1;
	if (is_trace)
		return visit_now(round, file);
	return look->verdict == VERDICT_FOREIGN ? pass_over(round, file)
						: lose(round, file->path, look->failure);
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

static size_t count_met(const struct round *round)
{
	return round->traces + round->losses + round->waiting.count;
}

static int walk_each_input(struct round *round)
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
		size_t before = count_met(round);

		if (!input->top.path &&
		    (visit_all_waiting(round) < 0 || survey_from(session, i) < 0))
			return -1;

		int is_walked = entry_announce(&input->top, &walker);

		if (is_walked < 0 || (is_walked && (input_walk(input, &walker) < 0 ||
						    (count_met(round) == before &&
						     on_loss(round, input_label(input),
							     "there is no trace in it") < 0))))
			return -1;
	}
	return 0;
}

/* Of two failures, that of the earlier input is reported. */
static int walk_inputs(struct round *round)
{
	int status = walk_each_input(round);

	if (visit_all_waiting(round) < 0)
		status = -1;
	array_release(&round->waiting);
	return status;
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

int round_run(struct mltrace *session, unsigned flags, const struct trace_visit *visit)
{
	struct round round = { .session = session, .flags = flags, .visit = visit };

	if (flags & VISIT_ONE && check_single(session) < 0)
		return -1;
	session->traces_visited = session->legacy_traces = 0;
	if (walk_inputs(&round) < 0)
		return -1;
	if (!round.traces)
		return fail(&session->error, "%s", round.first_loss.message);
	if (!round.losses)
		return 0;
	session->partial = true;
	return session_warn(session, "%s", round.first_loss.message);
}
