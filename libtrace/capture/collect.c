/* One capture from all targets at once, tried again while it comes back empty. */
#include <mltrace/collect.h>

#include "base/options.h"
#include "capture/clock.h"
#include "capture/target.h"
#include "result/table.h"
#include "trace/session.h"
#include "write/suffix.h"

#define DEFAULT_ATTEMPTS 3
#define LEAST_DEFAULT_TIMEOUT_MS 60000
#define TIME_MAX_MS ((uint64_t)30 * 24 * 3600 * 1000)
#define TICK_MS 100

enum {
	COLUMN_TARGET,
	COLUMN_PATH
};

static const struct mltrace_column columns[] = {
	[COLUMN_TARGET] = { .name = "target",
			    .type = MLTRACE_TEXT,
			    .help = "the server's address" },
	[COLUMN_PATH] = { .name = "path", .type = MLTRACE_TEXT, .help = "where its trace is" },
};

struct collection {
	struct mltrace *session;
	struct error *error;
	struct mltrace_collect_options options;
	struct run run;
	struct request request;
	struct grpc_client *client;
	ARRAY(struct target) targets;
	/* Of this attempt, on the monotonic clock. */
	uint64_t start_ms;
	uint64_t end_ms;
	bool was_stopped;
};

static uint64_t excess(uint64_t value, uint64_t over)
{
	return value > over ? value - over : 0;
}

static int check_options(struct mltrace_collect_options *options, struct error *error)
{
	if (!options->target_count)
		return fail_usage(error, "no target to capture from");
	if (!options->duration_ms)
		return fail_usage(error, "the duration must be 1 ms or more");
	if (options->duration_ms > TIME_MAX_MS || options->delay_ms > TIME_MAX_MS)
		return fail_usage(error, "the duration and the delay must each be within 30 days");
	if (options->log_dir && options->path)
		return fail_usage(error, "give either a log directory or an output file, not both");
	if (options->path && options->target_count > 1)
		return fail_usage(error, "one output holds one target's trace; use --log_dir, and "
					 "join its files with mltrace-merge");
	if (suffix_check(options->path, "xplane", error) < 0)
		return -1;
	if (!options->attempts)
		options->attempts = DEFAULT_ATTEMPTS;
	if (!options->timeout_ms)
		options->timeout_ms = LEAST_DEFAULT_TIMEOUT_MS +
				      excess(options->duration_ms, LEAST_DEFAULT_TIMEOUT_MS);
	return 0;
}

static int add_target(struct collection *collection, size_t index)
{
	const struct mltrace_collect_options *options = &collection->options;
	struct target *target = &collection->targets.items[index];

	target->session = collection->session;
	target->run = &collection->run;
	target->address = options->targets[index];
	target->host_name = options->host_names ? options->host_names[index] : target->address;
	if (target_check_address(target->address, collection->error) < 0 ||
	    run_check_name(target->host_name, "host name", collection->error) < 0)
		return -1;
	for (const struct target *other = collection->targets.items; other < target; other++) {
		if (!strcmp(other->address, target->address))
			return fail_usage(collection->error, "%s is given twice", target->address);
		if (run_same_file(other->host_name, target->host_name))
			return fail_usage(collection->error,
					  "the names '%s' and '%s' would make one file",
					  other->host_name, target->host_name);
	}
	return 0;
}

static int prepare(struct collection *collection)
{
	struct mltrace_collect_options *options = &collection->options;
	struct error *error = collection->error;

	if (check_options(options, error) < 0 ||
	    request_init(&collection->request, options, error) < 0)
		return -1;
	if (!array_extend(&collection->targets, options->target_count))
		return fail_memory(error);
	for (size_t i = 0; i < options->target_count; i++)
		if (add_target(collection, i) < 0)
			return -1;
	if (run_init(&collection->run, options, error) < 0)
		return -1;
	for (size_t i = 0; i < options->target_count; i++)
		if (target_init(&collection->targets.items[i], options->path) < 0)
			return -1;
	return grpc_client_new(&collection->client, error);
}

static size_t count_targets(const struct collection *collection, enum target_state state)
{
	size_t count = 0;

	for (size_t i = 0; i < collection->targets.count; i++)
		count += collection->targets.items[i].state == state;
	return count;
}

static int start_attempt(struct collection *collection)
{
	uint64_t delay_ms = collection->options.delay_ms;

	collection->start_ms = clock_ms(CLOCK_MONOTONIC) + delay_ms;
	collection->end_ms = collection->start_ms + collection->options.duration_ms;
	/* Without a delay, naming a time would only hold back a server whose clock is behind. */
	if (delay_ms)
		collection->request.options.start_timestamp_ns =
			(clock_ms(CLOCK_REALTIME) + delay_ms) * NS_PER_MS;
	for (size_t i = 0; i < collection->targets.count; i++) {
		struct target *target = &collection->targets.items[i];

		if (target->state == TARGET_EMPTY &&
		    target_start(target, collection->client, &collection->request) < 0)
			return -1;
	}
	return 0;
}

static bool caller_wants_to_stop(const struct collection *collection, uint64_t now)
{
	const struct mltrace_collect_options *options = &collection->options;
	struct mltrace_collect_progress progress = {
		.start_in_ms = excess(collection->start_ms, now),
		.end_in_ms = collection->was_stopped ? 0 : excess(collection->end_ms, now),
	};

	for (size_t i = 0; i < collection->targets.count; i++) {
		progress.received += collection->targets.items[i].profile.received;
		progress.expected += collection->targets.items[i].profile.expected;
	}
	return options->progress && options->progress(options->progress_context, &progress);
}

static int stop(struct collection *collection, uint64_t now)
{
	if (now < collection->start_ms)
		return fail(collection->error, "stopped before the capture began");
	collection->was_stopped = true;
	for (size_t i = 0; i < collection->targets.count; i++) {
		struct target *target = &collection->targets.items[i];

		if (target->state == TARGET_CAPTURING &&
		    target_stop(target, collection->client) < 0)
			return -1;
	}
	return 0;
}

/* With several targets a failure is a warning, given at once: the others go on. */
static int warn_of_failure(struct collection *collection, const struct target *target)
{
	if (target->state != TARGET_FAILED || collection->targets.count == 1)
		return 0;
	return session_warn(collection->session, "%s: %s", target->address,
			    target->failure.message);
}

/* Only silence counts against the timeout, so a large reply on a slow link is not cut off. */
static int watch(struct collection *collection, struct target *target, uint64_t now)
{
	uint64_t timeout_ms = collection->options.timeout_ms;

	if (target->heard_bytes != target->profile.received) {
		target->heard_bytes = target->profile.received;
		target->heard_at_ms = now;
	}
	if (target->profile.outcome != GRPC_RUNNING)
		target_conclude(target);
	else if (excess(now, collection->end_ms) > timeout_ms &&
		 excess(now, target->heard_at_ms) > timeout_ms)
		target_give_up(target, collection->client, timeout_ms);
	return warn_of_failure(collection, target);
}

static int run_attempt(struct collection *collection)
{
	if (start_attempt(collection) < 0)
		return -1;
	while (count_targets(collection, TARGET_CAPTURING)) {
		if (grpc_advance(collection->client, TICK_MS, collection->error) < 0)
			return -1;

		uint64_t now = clock_ms(CLOCK_MONOTONIC);

		if (caller_wants_to_stop(collection, now) && !collection->was_stopped &&
		    stop(collection, now) < 0)
			return -1;
		for (size_t i = 0; i < collection->targets.count; i++) {
			struct target *target = &collection->targets.items[i];

			if (target->state == TARGET_CAPTURING && watch(collection, target, now) < 0)
				return -1;
		}
	}
	return 0;
}

/* Once one target has a trace, another's from a later attempt would not line up with it. */
static int capture(struct collection *collection)
{
	unsigned attempts = collection->options.attempts;

	for (unsigned attempt = 1;; attempt++) {
		if (run_attempt(collection) < 0)
			return -1;
		if (attempt == attempts || collection->was_stopped ||
		    count_targets(collection, TARGET_SAVED) ||
		    !count_targets(collection, TARGET_EMPTY))
			return 0;
		if (session_warn(collection->session,
				 "the capture was empty; trying again (attempt %u of %u)",
				 attempt + 1, attempts) < 0)
			return -1;
	}
}

static int account_for_failures(struct collection *collection)
{
	const struct target *first = collection->targets.items;
	size_t saved = count_targets(collection, TARGET_SAVED);

	for (size_t i = 0; i < collection->targets.count; i++) {
		struct target *target = &collection->targets.items[i];

		if (target->state != TARGET_EMPTY)
			continue;
		target->state = TARGET_FAILED;
		error_set(
			&target->failure, MLTRACE_FAILED,
			"the capture was empty; check that the job is working meanwhile, or raise "
			"the duration, --attempts or the tracer levels");
		if (warn_of_failure(collection, target) < 0)
			return -1;
	}
	if (saved) {
		collection->session->partial |= saved < collection->targets.count;
		return 0;
	}
	if (collection->targets.count > 1)
		return fail(collection->error, "no target gave a trace");
	error_set(collection->error, first->failure.code, "%s: %s", first->address,
		  first->failure.message);
	return -1;
}

static int list_traces(const struct collection *collection, struct mltrace_table **result)
{
	struct column_choice choice;

	if (columns_choose(&choice, columns, COUNT_OF(columns), NULL, NULL, collection->error) < 0)
		return -1;

	struct mltrace_table *table = table_new(columns, &choice);

	if (!table)
		return fail_memory(collection->error);
	for (size_t i = 0; i < collection->targets.count; i++) {
		const struct target *target = &collection->targets.items[i];

		if (target->state != TARGET_SAVED)
			continue;
		table_add_row(table);
		table_set_text(table, COLUMN_TARGET, text_of(target->address));
		table_set_text(table, COLUMN_PATH, text_of(target->arrival.path));
	}
	return table_finish(table, NULL, result, collection->error);
}

static void release(struct collection *collection)
{
	for (size_t i = 0; i < collection->targets.count; i++)
		target_release(&collection->targets.items[i], collection->client);
	array_release(&collection->targets);
	grpc_client_free(collection->client);
	request_release(&collection->request);
	run_release(&collection->run);
}

int mltrace_collect(struct mltrace *handle, const struct mltrace_collect_options *options,
		    struct mltrace_table **table)
{
	struct collection collection = { .session = handle, .error = &handle->error };
	int status = options_copy(&collection.options, sizeof(collection.options), options,
				  &handle->error);

	*table = NULL;
	if (status < 0 || prepare(&collection) < 0 || capture(&collection) < 0 ||
	    account_for_failures(&collection) < 0 || list_traces(&collection, table) < 0)
		status = -1;
	release(&collection);
	return session_result(handle, status);
}
