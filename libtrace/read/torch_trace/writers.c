#include "read/torch_trace/writers.h"

#include <stdio.h>

#define LOG_NAME "dedicated_log_torch_trace_"

/* Real pids and ranks are far below 2^32. */
static uint64_t key_of(int64_t pid, int64_t rank)
{
	return (uint64_t)pid ^ (rank == NO_NUMBER ? 0 : ((uint64_t)rank + 1) << 32);
}

static struct writer *latest(const struct writers *writers, int64_t pid, int64_t rank)
{
	const uint64_t *index = map_find(&writers->latest, key_of(pid, rank));

	return index ? &writers->list.items[*index - 1] : NULL;
}

static bool set_latest(struct writers *writers, const struct writer *writer, int64_t rank)
{
	uint64_t *index = map_insert(&writers->latest, key_of(writer->pid, rank));

	if (index)
		*index = (uint64_t)(writer - writers->list.items) + 1;
	return index;
}

/* PyTorch gives every event the pid 0, so a process is that of the line's own. */
static struct writer *add_writer(struct writers *writers, struct trace *trace, int64_t pid)
{
	struct track_id id = { .number = pid };
	char word[48];

	if (map_find(&writers->latest, key_of(pid, NO_NUMBER))) {
		snprintf(word, sizeof(word), "%lld (%zu)", (long long)pid, writers->list.count + 1);
		id = (struct track_id){ NO_NUMBER, text_of(word) };
	}

	struct process *process = trace_process(trace, id);
	struct writer writer = {
		.track = process ? trace_track(trace, process, (struct track_id){ 0 }) : NULL,
		.pid = pid,
		.rank = NO_NUMBER
	};

	if (!writer.track)
		return NULL;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it takes a found writer for NULL */
	if (array_push(&writers->list, writer))
		return &writers->list.items[writers->list.count - 1];
	fail_memory(trace->error);
	return NULL;
}

/* No process goes back in time to begin its first phase again. */
static bool starts_anew(const struct writer *writer, const struct entry *entry)
{
	return entry->type == ENTRY_EVENT && entry->record.phase == 'B' && writer->first_hash &&
	       entry->record.start < writer->now && entry_phase_hash(entry) == writer->first_hash;
}

struct writer *writers_find(struct writers *writers, struct trace *trace, const struct entry *entry)
{
	struct writer *writer = latest(writers, entry->pid, entry->rank);

	/* A process says its rank only once it has joined a process group. */
	if (!writer && (writer = latest(writers, entry->pid, NO_NUMBER)) &&
	    writer->rank != NO_NUMBER)
		writer = NULL;
	if ((!writer || starts_anew(writer, entry)) &&
	    !(writer = add_writer(writers, trace, entry->pid)))
		return NULL;
	if (entry->rank != NO_NUMBER)
		writer->rank = entry->rank;
	if (!writer->first_hash && entry->type == ENTRY_EVENT && entry->record.phase == 'B')
		writer->first_hash = entry_phase_hash(entry);
	if (set_latest(writers, writer, NO_NUMBER) && set_latest(writers, writer, entry->rank))
		return writer;
	fail_memory(trace->error);
	return NULL;
}

static bool is_one_rank(const struct writers *writers, const struct trace *trace)
{
	/* In a file that PyTorch named, further processes with no rank were forked. */
	bool may_be_joined = !strstr(trace->path, LOG_NAME);

	for (size_t i = 0; i < writers->list.count && writers->list.count > 1; i++) {
		int64_t rank = writers->list.items[i].rank;

		if (rank == NO_NUMBER ? may_be_joined : rank != trace->rank)
			return false;
	}
	return true;
}

int writers_rank(const struct writers *writers, struct trace *trace)
{
	struct map taken = { 0 };
	int64_t spare = trace->origin.spare_rank;
	int status = 0;

	if (is_one_rank(writers, trace))
		return 0;
	trace->rank = NO_NUMBER;
	for (size_t i = 0; i < writers->list.count && !status; i++)
		if (!map_insert(&taken, (uint64_t)writers->list.items[i].rank))
			status = fail_memory(trace->error);
	for (size_t i = 0; i < writers->list.count && !status; i++) {
		const struct writer *writer = &writers->list.items[i];

		while (map_find(&taken, (uint64_t)spare))
			spare++;
		writer->track->process->rank = writer->rank == NO_NUMBER ? spare++ : writer->rank;
	}
	map_release(&taken);
	return status;
}

void writers_release(struct writers *writers)
{
	for (size_t i = 0; i < writers->list.count; i++) {
		array_release(&writers->list.items[i].open);
		buffer_release(&writers->list.items[i].stacked);
	}
	array_release(&writers->list);
	map_release(&writers->latest);
}
