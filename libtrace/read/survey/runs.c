#include "read/survey/runs.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/order.h"
#include "base/platform.h"

/* No framework starts again in less. */
#define RESTART_TIME (2 * (wide_picos)PICOS_PER_SECOND)
/* With no rank to go by, a later trace of another host may be a slower one of the same run. */
#define OTHER_HOST_TIME (60 * (wide_picos)PICOS_PER_SECOND)
/* A container gives the same low pid to every run. */
#define REUSED_PIDS_BELOW 10000

struct dated {
	struct look *look;
	struct text folder;
	uint64_t job;
	uint64_t host;
	wide_picos start;
	wide_picos end;
	wide_picos silence; /* of its whole group, before it starts */
	size_t continues;   /* the place of its process's trace before it, else its own */
};

struct dates {
	ARRAY(struct dated) list;
};

/*
 * What the traces of one job's runs have in common, or 0. Those that a user has put side by side
 * under names of their own are meant to be read together.
 */
static uint64_t job_of(const struct look *look)
{
	if (look->format == &format_torch_trace || look->rank != NO_NUMBER || look->is_merge ||
	    look_has_given_name(look))
		return hash_text(text_of(look->format->name), 0);
	return entry_series(look->entry);
}

static bool find_date(struct look *look, struct dated *dated)
{
	struct text worker = { 0 };
	wide_picos named;
	bool is_named = name_gives_time(look->entry->name, &worker, &named);
	const char *pid = find_last_byte(worker.data, '_', worker.size);
	const struct entry *place = look->archive ? look->archive : look->entry;

	*dated = (struct dated){
		.look = look,
		.folder = text_between(place->path, place->name),
		.job = job_of(look),
		.host = pid ? hash_text(text_between(worker.data, pid), 0) : look->host,
	};
	if (unix_time_of(look->base_ns, look->start, &dated->start)) {
		dated->end = dated->start + look->end - look->start;
		return true;
	}
	dated->start = dated->end = is_named ? named : 0;
	return is_named;
}

static int compare_groups(const struct dated *a, const struct dated *b)
{
	int order = text_compare(a->folder, b->folder);

	return order ? order : ORDER(a->job, b->job);
}

static int compare_dated(const void *left, const void *right)
{
	const struct dated *a = left;
	const struct dated *b = right;
	int order = compare_groups(a, b);

	if (!order)
		order = ORDER(a->start, b->start);
	return order ? order : compare_naturally(a->look->entry->path, b->look->entry->path);
}

static int sort_by_date(struct dates *dates, const struct looks *looks, struct error *error)
{
	for (size_t i = 0; i < looks->list.count; i++) {
		struct look *look = looks->list.items[i];
		struct dated dated;

		/* There the folder is the run. */
		if (look_is_kept_trace(look) && !entry_is_in_run_folder(look->entry) &&
		    find_date(look, &dated) && dated.job && !array_push(&dates->list, dated))
			return fail_memory(error);
	}
	if (dates->list.count)
		qsort(dates->list.items, dates->list.count, sizeof(struct dated), compare_dated);
	return 0;
}

/* 0 for a log, since a process writes only one, and for an XPlane, whose pids are made up. */
static uint64_t process_of(const struct dated *dated)
{
	const struct look *look = dated->look;
	uint64_t facts[] = { dated->host, (uint64_t)look->rank, (uint64_t)look->pid, dated->job };

	if (look->format == &format_torch_trace || look->format == &format_xplane || look->is_merge)
		return 0;
	return hash_text((struct text){ (const char *)facts, sizeof(facts) },
			 hash_text(dated->folder, 0));
}

/* What a process of a later run takes over: its rank, or failing that its host. */
static uint64_t seat_of(const struct dated *dated, int64_t rank)
{
	return rank == NO_NUMBER ? dated->host | (uint64_t)1 << 63 : (uint64_t)rank + 1;
}

static bool may_reuse_pid(const struct look *look)
{
	return look->pid != NO_NUMBER && look->pid < REUSED_PIDS_BELOW;
}

/* Steps and launch ids rise through the cycles of one process. */
static bool has_restarted(const struct look *before, const struct look *after)
{
	bool has_steps = after->first_step != NO_NUMBER;

	if (!may_reuse_pid(after))
		return false;
	if (has_steps && after->first_step <= before->first_step)
		return true;
	/* A job that resumes goes on with its steps. Ids are believed if the profiler is Kineto. */
	return (!has_steps || after->trace_id) && after->first_launch != NO_NUMBER &&
	       after->first_launch <= before->first_launch;
}

static int link_cycles(struct dates *dates, struct error *error)
{
	struct map latest = { 0 };
	int status = 0;

	for (size_t i = 0; i < dates->list.count && !status; i++) {
		struct dated *dated = &dates->list.items[i];
		uint64_t *place = map_insert(&latest, process_of(dated));

		dated->continues = i;
		if (!place) {
			status = fail_memory(error);
			continue;
		}
		if (*place && process_of(dated) &&
		    !has_restarted(dates->list.items[*place - 1].look, dated->look))
			dated->continues = *place - 1;
		*place = i + 1;
	}
	map_release(&latest);
	return status;
}

int runs_are_possible(const struct looks *looks, struct error *error)
{
	struct dates dates = { 0 };
	int status = sort_by_date(&dates, looks, error) < 0 ? -1 : link_cycles(&dates, error);
	struct map seats = { 0 }; /* the first trace in each, plus 1 */

	for (size_t i = 0; i < dates.list.count && !status; i++) {
		const struct dated *dated = &dates.list.items[i];
		const struct look *look = dated->look;

		if (i && compare_groups(dated - 1, dated) != 0)
			map_release(&seats);

		bool is_new = dated->continues == i || may_reuse_pid(look);
		bool is_later = seats.count && dated->start - dated[-1].start > OTHER_HOST_TIME;
		uint64_t *first = map_insert(&seats, seat_of(dated, look->rank));

		if (!first)
			status = fail_memory(error);
		else if (*first)
			status = is_new &&
				 dated->start - dates.list.items[*first - 1].start > RESTART_TIME;
		else if (is_later)
			status = look->rank == NO_NUMBER || dated[-1].look->rank == NO_NUMBER;
		if (first && !*first)
			*first = i + 1;
	}
	map_release(&seats);
	array_release(&dates.list);
	return status;
}

/* The traces of one group, gone through from the newest. */
struct sweep {
	struct dated *items;
	struct map seats; /* of those that are kept */
	bool has_rankless;
};

/* Where the stretch of traces that ends at `end` begins: after a silence that no process spans. */
static size_t find_stretch(const struct dated *items, size_t begin, size_t end)
{
	size_t reach = end;

	while (--end > begin) {
		reach = items[end].continues < reach ? items[end].continues : reach;
		if (reach == end && items[end].silence > RESTART_TIME)
			break;
	}
	return end;
}

static bool is_replaced(const struct sweep *sweep, size_t begin, size_t end, wide_picos silence)
{
	for (const struct dated *dated = sweep->items + begin; dated < sweep->items + end;
	     dated++) {
		for (size_t i = 0; i < look_rank_count(dated->look); i++) {
			int64_t rank = look_rank_at(dated->look, i);

			if (map_find(&sweep->seats, seat_of(dated, rank)) ||
			    ((rank == NO_NUMBER || sweep->has_rankless) &&
			     silence > OTHER_HOST_TIME))
				return true;
		}
	}
	return false;
}

static bool keep_stretch(struct sweep *sweep, size_t begin, size_t end)
{
	for (const struct dated *dated = sweep->items + begin; dated < sweep->items + end;
	     dated++) {
		for (size_t i = 0; i < look_rank_count(dated->look); i++) {
			int64_t rank = look_rank_at(dated->look, i);

			sweep->has_rankless |= rank == NO_NUMBER;
			if (!map_insert(&sweep->seats, seat_of(dated, rank)))
				return false;
		}
	}
	return true;
}

static int drop_as_older(const struct look *first, bool has_more, const struct look *newest,
			 struct arena *arena, struct error *error)
{
	first->entry->is_dropped = true;
	return entry_remark(
		first->entry, arena, error,
		"skipped as an older run%s: only the newest in a folder is read, that of %s",
		has_more ? ", as are others" : "", newest->entry->name);
}

static int keep_newest(struct dated *items, size_t begin, size_t end, struct arena *arena,
		       struct error *error)
{
	struct sweep sweep = { .items = items };
	size_t kept = end;
	bool has_room = true;

	while (kept > begin && has_room) {
		size_t stretch = find_stretch(items, begin, kept);

		if (kept < end && is_replaced(&sweep, stretch, kept, items[kept].silence))
			break;
		has_room = keep_stretch(&sweep, stretch, kept);
		kept = stretch;
	}
	map_release(&sweep.seats);
	if (!has_room)
		return fail_memory(error);
	for (size_t i = begin; i < kept; i++)
		items[i].look->entry->is_dropped = true;
	return kept > begin ? drop_as_older(items[begin].look, kept > begin + 1, items[kept].look,
					    arena, error)
			    : 0;
}

static int drop_in_groups(struct dates *dates, struct arena *arena, struct error *error)
{
	struct dated *items = dates->list.items;
	int status = 0;

	for (size_t group = 0, at = 0; group < dates->list.count && !status; group = at) {
		wide_picos busy_until = items[group].start;

		for (; at < dates->list.count && !compare_groups(&items[group], &items[at]); at++) {
			items[at].silence = items[at].start - busy_until;
			busy_until = later(busy_until, items[at].end);
		}
		status = keep_newest(items, group, at, arena, error);
	}
	return status;
}

/* What was made from a folder that is now skipped, and left above the run folders. */
static int drop_older_conversions(const struct looks *looks, struct arena *arena,
				  struct error *error)
{
	struct dated newest = { 0 };
	struct dated dated;

	for (size_t i = 0; i < looks->list.count; i++) {
		struct look *look = looks->list.items[i];

		if (look_is_kept_trace(look) && entry_is_in_run_folder(look->entry) &&
		    find_date(look, &dated) && (!newest.look || dated.start < newest.start))
			newest = dated;
	}
	for (size_t i = 0; i < looks->list.count && newest.look; i++) {
		struct look *look = looks->list.items[i];

		if (look_is_kept_trace(look) && !entry_is_in_run_folder(look->entry) &&
		    !look->has_schema_version && look->format != &format_torch_trace &&
		    find_date(look, &dated) && dated.end < newest.start - RESTART_TIME &&
		    drop_as_older(look, false, newest.look, arena, error) < 0)
			return -1;
	}
	return 0;
}

int runs_drop_older(const struct looks *looks, bool has_older_folders, struct arena *arena,
		    struct error *error)
{
	struct dates dates = { 0 };
	bool failed = (has_older_folders && drop_older_conversions(looks, arena, error) < 0) ||
		      sort_by_date(&dates, looks, error) < 0 || link_cycles(&dates, error) < 0 ||
		      drop_in_groups(&dates, arena, error) < 0;

	array_release(&dates.list);
	return -failed;
}
