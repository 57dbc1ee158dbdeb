#include "read/survey/runs.h"

#include "base/hash.h"
#include "base/order.h"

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
	if (look->format == &format_torch_trace || look->rank != NO_NUMBER ||
	    look_has_given_name(look))
		return hash_text(text_of(look->format->name), 0);
	return entry_series(look->entry);
}

static bool find_date(struct look *look, struct dated *dated)
{
	struct text worker = { 0 };
	wide_picos named;
	bool is_named = name_gives_time(look->entry->name, &worker, &named);
	const char *pid = worker.size ? memrchr(worker.data, '_', worker.size) : NULL;

	*dated = (struct dated){
		.look = look,
		.folder = text_between(look->entry->path, look->entry->name),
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

static int compare_ranks(const struct dated *a, const struct dated *b)
{
	int order = compare_groups(a, b);

	return order ? order : ORDER(a->look->rank, b->look->rank);
}

static int compare_dated(const void *left, const void *right)
{
	const struct dated *a = left;
	const struct dated *b = right;
	int order = compare_ranks(a, b);

	if (!order)
		order = ORDER(a->start, b->start);
	return order ? order : strverscmp(a->look->entry->path, b->look->entry->path);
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

/* A process writes one log, and an XPlane's pids are not the system's. */
static bool has_same_pid(const struct dated *a, const struct dated *b)
{
	return a->look->format != &format_torch_trace && a->look->format != &format_xplane &&
	       a->look->pid == b->look->pid && a->host == b->host;
}

static bool may_reuse_pid(const struct look *look)
{
	return look->pid != NO_NUMBER && look->pid < REUSED_PIDS_BELOW;
}

/* A schedule with several cycles writes a trace for each. */
static bool is_same_process(const struct dated *before, const struct dated *after)
{
	int64_t step = after->look->first_step;

	return has_same_pid(before, after) && !(may_reuse_pid(after->look) && step != NO_NUMBER &&
						step <= before->look->first_step);
}

int runs_are_possible(const struct looks *looks, struct error *error)
{
	struct dates dates = { 0 };
	int status = sort_by_date(&dates, looks, error);

	for (size_t i = 1; i < dates.list.count && !status; i++) {
		const struct dated *after = &dates.list.items[i];
		const struct dated *before = after - 1;

		status = !compare_ranks(before, after) &&
			 after->start - before->start > RESTART_TIME &&
			 (!has_same_pid(before, after) || may_reuse_pid(after->look));
	}
	array_release(&dates.list);
	return status;
}

/* Whether a process of the traces before `split` goes on from there. */
static bool goes_on(const struct dated *begin, const struct dated *split)
{
	for (const struct dated *before = split; before > begin; before--)
		if (has_same_pid(before - 1, split))
			return is_same_process(before - 1, split);
	return false;
}

/* For the traces of one rank: a moment between its last two runs, or 0. */
static wide_picos find_restart(const struct dated *begin, const struct dated *end)
{
	wide_picos restart = 0;
	wide_picos busy_until = begin->end;

	for (const struct dated *next = begin + 1; next < end; next++) {
		bool is_same_seat = next->look->rank != NO_NUMBER || next->host == next[-1].host;

		if (next->start - busy_until > (is_same_seat ? RESTART_TIME : OTHER_HOST_TIME) &&
		    !goes_on(begin, next)) {
			restart = busy_until + (next->start - busy_until) / 2;
			begin = next;
		}
		busy_until = later(busy_until, next->end);
	}
	return restart;
}

static int drop_before(struct dated *begin, const struct dated *end, wide_picos restart,
		       struct arena *arena, struct error *error)
{
	const struct dated *newest = NULL;
	struct dated *first = NULL;
	size_t dropped = 0;

	for (struct dated *dated = begin; dated < end; dated++) {
		if (dated->end >= restart) {
			newest = newest ? newest : dated;
			continue;
		}
		dated->look->entry->is_dropped = true;
		first = first ? first : dated;
		dropped++;
	}
	if (!first || !newest)
		return 0;
	return entry_remark(
		first->look->entry, arena, error,
		"skipped as an older run%s: only the newest in a folder is read, that of %s",
		dropped > 1 ? ", as are others" : "", newest->look->entry->name);
}

int runs_drop_older(const struct looks *looks, struct arena *arena, struct error *error)
{
	struct dates dates = { 0 };
	int status = sort_by_date(&dates, looks, error);
	struct dated *items = dates.list.items;

	for (size_t group = 0, at = 0; group < dates.list.count && !status; group = at) {
		wide_picos restart = 0;

		while (at < dates.list.count && !compare_groups(&items[group], &items[at])) {
			size_t rank = at;

			while (at < dates.list.count && !compare_ranks(&items[rank], &items[at]))
				at++;
			restart = later(restart, find_restart(items + rank, items + at));
		}
		status = drop_before(items + group, items + at, restart, arena, error);
	}
	array_release(&dates.list);
	return status;
}
