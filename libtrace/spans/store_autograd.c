/* On a GPU, backward() only waits: autograd's own threads do its work, task by task. */
#include "spans/store_loader.h"

#define AUTOGRAD_TASK "autograd::engine::evaluate_function"
#define NO_TRACK UINT32_MAX

struct follower {
	struct loader *loader;
	const struct cover *named;
	struct map first_ops; /* by process and sequence number: a span, plus 1 */
	struct map sequences; /* by span */
	struct cover named_in_process;
};

static uint64_t key_of(const struct store *store, uint32_t span, uint64_t sequence)
{
	return sequence + span_process(store, span) * 0x9E3779B97F4A7C15U;
}

static int index_sequences(struct follower *follower)
{
	const struct store *store = follower->loader->store;
	const struct labels *labels = &follower->loader->labels[LABEL_SEQUENCE];

	for (const struct label *op = labels->items; op && op < labels->items + labels->count;
	     op++) {
		if (op->id < 0)
			continue;

		uint64_t *first =
			map_insert(&follower->first_ops, key_of(store, op->span, (uint64_t)op->id));
		uint64_t *sequence = map_insert(&follower->sequences, op->span);

		if (!first || !sequence)
			return fail_memory(follower->loader->error);
		*sequence = (uint64_t)op->id;
		if (!*first ||
		    store->spans.items[op->span].start < store->spans.items[*first - 1].start)
			*first = (uint64_t)op->span + 1;
	}
	return 0;
}

static int cover_processes(struct follower *follower)
{
	const struct loader *loader = follower->loader;

	for (size_t i = 0; i < loader->named_spans.count; i++) {
		struct interval interval = loader->named_spans.items[i].interval;

		interval.group = loader->store->trace->tracks.items[interval.group]->process->index;
		if (cover_add(&follower->named_in_process, interval, loader->error) < 0)
			return -1;
	}
	return cover_seal(&follower->named_in_process, loader->error);
}

/* The thread of a task's forward op is the one that waits for it. */
static uint32_t caller_of(const struct follower *follower, uint32_t task)
{
	const struct store *store = follower->loader->store;
	const uint64_t *sequence = map_find(&follower->sequences, task);
	const uint64_t *first =
		sequence ? map_find(&follower->first_ops, key_of(store, task, *sequence)) : NULL;

	return first && *first - 1 != task ? store->spans.items[*first - 1].track : NO_TRACK;
}

static bool is_task(const struct store *store, const struct span *span)
{
	return span->kind == KIND_OP && span_is_timed(span) && span->parent == NO_SPAN &&
	       text_starts(store_name(store, span), AUTOGRAD_TASK);
}

/* A task with no forward op has the caller of the one before it, or else any thread is taken. */
static int follow_tasks(struct follower *follower)
{
	struct loader *loader = follower->loader;
	const struct store *store = loader->store;
	uint32_t caller = NO_TRACK;

	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *task = &store->spans.items[i];
		struct named_span named = { { task->start, task->duration, task->track, 0 },
					    NO_OFFSET };

		if (i && task->track != task[-1].track)
			caller = NO_TRACK;
		if (!is_task(store, task))
			continue;
		if (caller_of(follower, i) != NO_TRACK)
			caller = caller_of(follower, i);

		uint32_t around =
			caller != NO_TRACK
				? cover_find(follower->named, caller, task->start, 0)
				: cover_find(&follower->named_in_process, span_process(store, i),
					     task->start, task->duration);

		if (around != NOT_COVERED && caller != task->track &&
		    !array_push(&loader->named_spans, named))
			return fail_memory(loader->error);
	}
	return 0;
}

int loader_follow_autograd(struct loader *loader, const struct cover *named)
{
	struct follower follower = { .loader = loader, .named = named };
	bool failed = index_sequences(&follower) < 0 || cover_processes(&follower) < 0 ||
		      follow_tasks(&follower) < 0;

	map_release(&follower.first_ops);
	map_release(&follower.sequences);
	cover_release(&follower.named_in_process);
	return -failed;
}
