/* Holds device work against its launch. Only the ids that can matter are joined. */
#include "base/sorter.h"
#include "spans/audit/checks.h"

/* Not even a clock that drifts is out by this much. */
#define LEAD_CERTAIN PICOS_PER_SECOND
/* Ids are handed out in order, so those that share all but these bits are close in time. */
#define BLOCK_BITS 8

struct id_block {
	wide_picos first_work;
	wide_picos last_launch;
	bool counts_threads;
};

/* Of one process. */
struct device_tally {
	uint64_t linked;
	uint64_t early;
};

struct join {
	struct audit *audit;
	struct error *error;
	struct false_starts *starts;
	struct map block_places; /* plus 1 */
	ARRAY(struct id_block) blocks;
	struct sorter *by_id; /* the launches of an id, the earliest first, and then its work */
	struct spool early;   /* of struct early_work */
	ARRAY(struct device_tally) devices;
};

static const struct process *process_of(const struct join *join, const struct log_entry *entry)
{
	const struct audit *audit = join->audit;
	uint32_t track =
		entry->type == ENTRY_WORK ? audit->queues.items[entry->place].track : entry->place;

	return audit->trace->tracks.items[track]->process;
}

/* An id holds within its rank. */
static uint64_t key_of(const struct join *join, const struct log_entry *entry,
		       unsigned dropped_bits)
{
	uint64_t rank = (uint64_t)process_of(join, entry)->rank;

	return ((uint64_t)entry->id >> dropped_bits) + rank * 0x9E3779B97F4A7C15U;
}

static bool has_link(const struct log_entry *entry)
{
	return entry->type != ENTRY_FRAME && entry->id != NO_NUMBER;
}

static int add_to_block(void *context, const struct log_entry *entry)
{
	struct join *join = context;

	if (!has_link(entry))
		return 0;

	uint64_t *place = map_insert(&join->block_places, key_of(join, entry, BLOCK_BITS));

	if (!place ||
	    (!*place && !array_push(&join->blocks, (struct id_block){ NEVER, LONG_AGO, false })))
		return fail_memory(join->error);
	if (!*place)
		*place = join->blocks.count;

	struct id_block *block = &join->blocks.items[*place - 1];

	if (entry->type == ENTRY_WORK) {
		block->first_work = earlier(block->first_work, entry->start);
		join->devices.items[process_of(join, entry)->index].linked++;
	} else {
		block->last_launch = later(block->last_launch, entry->start);
		block->counts_threads |= entry->name;
	}
	return 0;
}

static bool needs_join(const struct id_block *block, wide_picos work_start)
{
	return block->counts_threads || block->last_launch - work_start > LEAD_MIN;
}

static int sort_if_in_doubt(void *context, const struct log_entry *entry)
{
	struct join *join = context;

	if (!has_link(entry))
		return 0;

	const uint64_t *place = map_find(&join->block_places, key_of(join, entry, BLOCK_BITS));
	const struct id_block *block = &join->blocks.items[*place - 1];
	bool is_work = entry->type == ENTRY_WORK;
	struct sort_key key = { key_of(join, entry, 0), is_work ? NEVER : entry->start, 0 };

	if (!needs_join(block, is_work ? entry->start : block->first_work))
		return 0;
	return sorter_add(join->by_id, key, entry, sizeof(*entry), join->error);
}

static int check_work(struct join *join, const struct log_entry *work,
		      const struct log_entry *launch)
{
	if (launch->name) {
		struct amendment *amendment =
			amendments_at(&join->audit->trace->amendments, work->offset, join->error);

		if (!amendment)
			return -1;
		amendment->flags |= EVENT_GRID_IN_THREADS;
	}
	if (launch->start - work->start <= LEAD_MIN)
		return 0;

	struct early_work early = { *work, launch->start, entry_end(launch) };

	join->devices.items[process_of(join, work)->index].early++;
	return spool_append(&join->early, &early, sizeof(early), join->error);
}

/* Work is held against the first launch with its id. */
static int check_pairs(struct join *join)
{
	struct log_entry launch = { .id = NO_NUMBER };
	struct log_entry entry;
	struct sort_key key;
	struct text payload;
	int status;

	while ((status = sorter_next(join->by_id, &key, &payload, join->error)) > 0) {
		bool has_launch = has_link(&launch) && key_of(join, &launch, 0) == key.group;

		memcpy(&entry, payload.data, sizeof(entry));
		if (entry.type == ENTRY_LAUNCH && !has_launch)
			launch = entry;
		if (entry.type == ENTRY_WORK && has_launch && check_work(join, &entry, &launch) < 0)
			return -1;
	}
	return status;
}

/* Where much of a device's work is early, its clock is, and the work is in the right order. */
static bool is_false(const struct join *join, const struct early_work *early)
{
	const struct device_tally *device =
		&join->devices.items[process_of(join, &early->work)->index];

	if (device->early == device->linked && device->early > 1)
		return false;
	return early->launch_start - early->work.start > LEAD_CERTAIN || device->early <= 2 ||
	       device->early * 10 <= device->linked;
}

static int keep_false_starts(struct join *join)
{
	static const struct cause cause_clock = {
		SEVERITY_NOTICE,
		"a device's clock is far behind the host's, so the causes of its idle time are unknown"
	};
	struct early_work early;
	bool lags = false;

	for (uint64_t at = 0; at < join->early.size; at += sizeof(early)) {
		if (spool_read(&join->early, at, &early, sizeof(early), join->error) < 0)
			return -1;
		if (!is_false(join, &early))
			lags = true;
		else if (!audit_retime(join->audit, &early.work))
			return -1;
		else if (!array_push(&join->starts->list, early))
			return fail_memory(join->error);
	}
	if (lags)
		trace_note(join->audit->trace, &cause_clock, NO_OFFSET, TEXT(""));
	return 0;
}

static int run(struct join *join)
{
	const struct audit_log *log = &join->audit->log;

	if (!array_extend(&join->devices, join->audit->trace->processes.count))
		return fail_memory(join->error);
	if (audit_log_replay(log, add_to_block, join, join->error) < 0)
		return -1;

	bool is_in_doubt = false;

	for (size_t i = 0; i < join->blocks.count; i++)
		is_in_doubt |= needs_join(&join->blocks.items[i], join->blocks.items[i].first_work);
	if (!is_in_doubt)
		return 0;
	join->by_id = sorter_new(SORT_MEMORY);
	if (!join->by_id)
		return fail_memory(join->error);
	if (audit_log_replay(log, sort_if_in_doubt, join, join->error) < 0 || check_pairs(join) < 0)
		return -1;
	return keep_false_starts(join);
}

int launches_check(struct audit *audit, struct false_starts *starts)
{
	struct join join = { .audit = audit, .error = audit->trace->error, .starts = starts };
	int status = run(&join);

	map_release(&join.block_places);
	sorter_free(join.by_id);
	spool_release(&join.early);
	array_release(&join.blocks);
	array_release(&join.devices);
	return status;
}
