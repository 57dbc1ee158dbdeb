#include "read/survey/lost.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/platform.h"

/* The folder, and the last suffix short of that of the compression. */
static uint64_t kind_of(const struct entry *entry)
{
	struct text name = name_without_compression(entry->name);
	const char *dot = find_last_byte(name.data, '.', name.size);

	return hash_text(dot ? text_between(dot, text_end(name)) : name,
			 hash_text(text_between(entry->path, entry->name), 0));
}

static bool was_meant_as_trace(const struct look *look, const struct map *likes)
{
	const struct entry *entry = look->entry;
	uint64_t series = entry_series(entry);

	if (look->is_companion)
		return false;
	return entry->is_expected || (series && map_find(likes, series)) ||
	       (look->is_blank && map_find(likes, kind_of(entry))) ||
	       ((look->verdict == VERDICT_UNREADABLE || (look->is_blank && !entry->is_empty)) &&
		strstr(entry->name, ".json"));
}

int lost_find_broken(const struct looks *looks, struct error *error)
{
	struct map likes = { 0 };
	int status = 0;

	for (size_t i = 0; i < looks->list.count && !status; i++) {
		const struct entry *entry = looks->list.items[i]->entry;

		/* Where a name tells a trace, the names of its like do too. */
		if (entry->look->verdict == VERDICT_TRACE && !name_is_trace(entry->name) &&
		    (!map_insert(&likes, entry_series(entry)) ||
		     !map_insert(&likes, kind_of(entry))))
			status = fail_memory(error);
	}
	for (size_t i = 0; i < looks->list.count && !status; i++) {
		const struct look *look = looks->list.items[i];

		if (look->verdict == VERDICT_TRACE || look->entry->is_dropped)
			continue;
		look->entry->is_expected = was_meant_as_trace(look, &likes);
		look->entry->is_dropped = !look->entry->is_expected;
	}
	map_release(&likes);
	return status;
}

static bool add_rank(struct map *ranks, int64_t rank, const struct look *look)
{
	return rank < 0 || rank >= look->world_size || map_insert(ranks, (uint64_t)rank);
}

int lost_find_ranks(const struct looks *looks, struct entry *top, struct arena *arena,
		    struct error *error)
{
	struct map ranks = { 0 };
	int64_t world_size = 0;
	int64_t missing = 0;
	bool has_merge = false; /* which may hold the rest */
	bool has_room = true;

	for (size_t i = 0; i < looks->list.count && has_room; i++) {
		const struct look *look = looks->list.items[i];

		if (look->verdict != VERDICT_TRACE || look->entry->is_dropped)
			continue;
		has_merge |= look->is_merge;
		world_size = look->world_size > world_size ? look->world_size : world_size;
		has_room = add_rank(&ranks, look->rank, look);
		for (size_t at = 0; at < look->process_ranks.count && has_room; at++)
			has_room = add_rank(&ranks, look->process_ranks.items[at], look);
	}

	int64_t present = (int64_t)ranks.count;

	while (map_find(&ranks, (uint64_t)missing))
		missing++;
	map_release(&ranks);
	if (!has_room)
		return fail_memory(error);
	/* To record one rank alone is usual. */
	if (has_merge || present < 2 || present >= world_size)
		return 0;
	return entry_remark(
		top, arena, error,
		"it holds %lld of the job's %lld ranks; the first that is missing is rank %lld",
		(long long)present, (long long)world_size, (long long)missing);
}
