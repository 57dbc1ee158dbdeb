/* Holds device work against its launch. Only the ids that can matter are joined. */
#include "model/audit/checks.h"

/* The profiler aligns a device's clock with the host's to far less than this ... */
#define LEAD_MIN (10000 * PICOS_PER_US)
/* ... and not even a clock that drifts is out by this much. */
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
	struct map launch_places;         /* plus 1 */
	ARRAY(struct log_entry) launches; /* the first with each id */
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

	if (entry->type == ENTRY_WORK)
		block->first_work = earlier(block->first_work, entry->start);
	else
		block->last_launch = later(block->last_launch, entry->start);
	block->counts_threads |= entry->type == ENTRY_LAUNCH && entry->name;
	return 0;
}

static bool needs_join(const struct id_block *block)
{
	return block->counts_threads || block->last_launch - block->first_work > LEAD_MIN;
}

static int keep_launch(void *context, const struct log_entry *entry)
{
	struct join *join = context;

	if (entry->type != ENTRY_LAUNCH)
		return 0;

	const uint64_t *block = map_find(&join->block_places, key_of(join, entry, BLOCK_BITS));

	if (!needs_join(&join->blocks.items[*block - 1]))
		return 0;

	uint64_t *place = map_insert(&join->launch_places, key_of(join, entry, 0));

	if (!place || (!*place && !array_push(&join->launches, *entry)))
		return fail_memory(join->error);
	if (!*place)
		*place = join->launches.count;
	else if (entry->start < join->launches.items[*place - 1].start)
		join->launches.items[*place - 1] = *entry;
	return 0;
}

static int check_work(void *context, const struct log_entry *work)
{
	struct join *join = context;

	if (work->type != ENTRY_WORK || !has_link(work))
		return 0;

	const uint64_t *place = map_find(&join->launch_places, key_of(join, work, 0));
	const struct log_entry *launch = place ? &join->launches.items[*place - 1] : NULL;
	struct device_tally *device = &join->devices.items[process_of(join, work)->index];

	device->linked++;
	if (launch && launch->name) {
		struct amendment *amendment =
			amendments_at(&join->audit->trace->amendments, work->offset, join->error);

		if (!amendment)
			return -1;
		amendment->flags |= EVENT_GRID_IN_THREADS;
	}
	if (!launch || launch->start - work->start <= LEAD_MIN)
		return 0;
	device->early++;
	if (!array_push(&join->starts->list,
			(struct early_work){ *work, launch->start, entry_end(launch) }))
		return fail_memory(join->error);
	return 0;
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
	struct early_work *list = join->starts->list.items;
	size_t kept = 0;

	for (size_t i = 0; i < join->starts->list.count; i++) {
		if (!is_false(join, &list[i]))
			continue;
		if (!audit_retime(join->audit, &list[i].work))
			return -1;
		list[kept++] = list[i];
	}
	if (kept < join->starts->list.count)
		trace_note(join->audit->trace, &cause_clock, NO_OFFSET, TEXT(""));
	join->starts->list.count = kept;
	return 0;
}

static int run(struct join *join)
{
	const struct audit_log *log = &join->audit->log;

	if (!array_extend(&join->devices, join->audit->trace->processes.count))
		return fail_memory(join->error);
	if (audit_log_replay(log, add_to_block, join, join->error) < 0)
		return -1;

	size_t block = 0;

	while (block < join->blocks.count && !needs_join(&join->blocks.items[block]))
		block++;
	if (block == join->blocks.count)
		return 0;
	if (audit_log_replay(log, keep_launch, join, join->error) < 0 ||
	    audit_log_replay(log, check_work, join, join->error) < 0)
		return -1;
	return keep_false_starts(join);
}

int launches_check(struct audit *audit, struct false_starts *starts)
{
	struct join join = { .audit = audit, .error = audit->trace->error, .starts = starts };
	int status = run(&join);

	map_release(&join.block_places);
	map_release(&join.launch_places);
	array_release(&join.blocks);
	array_release(&join.launches);
	array_release(&join.devices);
	return status;
}
