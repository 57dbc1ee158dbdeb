/*
 * A stream runs one thing at a time, so work that seems to outlast later work had ended when the
 * next began. Only long work can do so by OVERRUN_MIN, and only that is held in memory.
 */
#include "base/human.h"
#include "base/order.h"
#include "spans/audit/checks.h"

#define NAME_SHOWN 100

static const struct cause cause_overrun = {
	SEVERITY_FLAW, "cut a false duration where the next work of its stream begins"
};

struct long_work {
	struct log_entry entry;
	wide_picos next_start;
	/* The first end of any later work, and of that which another launch queued. */
	wide_picos first_end;
	wide_picos first_foreign_end;
};

struct judge {
	struct audit *audit;
	ARRAY(struct long_work) longs; /* by queue, then start */
};

static bool is_evidence(const struct judge *judge, const struct log_entry *entry)
{
	return entry->type == ENTRY_WORK && judge->audit->queues.items[entry->place].is_tangled &&
	       !entry_is_retimed(judge->audit, entry);
}

static int list_if_long(void *context, const struct log_entry *entry)
{
	struct judge *judge = context;

	if (entry->duration < OVERRUN_MIN || !is_evidence(judge, entry) ||
	    array_push(&judge->longs, (struct long_work){ *entry, NEVER, NEVER, NEVER }))
		return 0;
	return fail_memory(judge->audit->trace->error);
}

static int compare_places(const struct log_entry *a, const struct log_entry *b)
{
	return a->place != b->place ? ORDER(a->place, b->place) : ORDER(a->start, b->start);
}

static int compare_longs(const void *left, const void *right)
{
	const struct log_entry *a = &((const struct long_work *)left)->entry;
	const struct log_entry *b = &((const struct long_work *)right)->entry;
	int order = compare_places(a, b);

	return order ? order : ORDER(a->duration, b->duration);
}

/* Tells the last long work that started before an entry of it. */
static int tell_predecessor(void *context, const struct log_entry *entry)
{
	struct judge *judge = context;
	size_t low = 0;

	if (!is_evidence(judge, entry))
		return 0;
	for (size_t high = judge->longs.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (compare_places(&judge->longs.items[middle].entry, entry) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || judge->longs.items[low - 1].entry.place != entry->place)
		return 0;

	struct long_work *before = &judge->longs.items[low - 1];

	before->next_start = earlier(before->next_start, entry->start);
	before->first_end = earlier(before->first_end, entry_end(entry));
	/* The branches of one graph can run side by side. */
	if (entry->id == NO_NUMBER || entry->id != before->entry.id)
		before->first_foreign_end = earlier(before->first_foreign_end, entry_end(entry));
	return 0;
}

/* What follows later long work also follows the long work before it. */
static void pass_backward(struct judge *judge)
{
	for (size_t i = judge->longs.count - 1; i > 0; i--) {
		const struct long_work *next = &judge->longs.items[i];
		struct long_work *work = &judge->longs.items[i - 1];
		bool is_same_launch =
			work->entry.id != NO_NUMBER && work->entry.id == next->entry.id;

		if (work->entry.place != next->entry.place)
			continue;
		work->next_start = earlier(work->next_start, next->next_start);
		work->first_end = earlier(work->first_end, next->first_end);
		work->first_foreign_end =
			earlier(work->first_foreign_end,
				is_same_launch ? next->first_foreign_end : next->first_end);
	}
}

/* Work that starts early and waits for its predecessor still ends after it. */
static picos excess_of(const struct long_work *work)
{
	wide_picos end = entry_end(&work->entry);

	if (work->first_foreign_end >= end || end - work->next_start < OVERRUN_MIN)
		return 0;
	return (picos)(end - work->next_start);
}

/* Keeps the overruns alone. A track on which they are common is no stream that runs in order. */
static void keep_overruns(struct judge *judge)
{
	struct long_work *longs = judge->longs.items;
	size_t kept = 0;

	for (size_t next = 0; next < judge->longs.count;) {
		uint32_t queue = longs[next].entry.place;
		size_t first = kept;

		for (; next < judge->longs.count && longs[next].entry.place == queue; next++)
			if (excess_of(&longs[next]))
				longs[kept++] = longs[next];
		if (kept - first > 2 &&
		    (kept - first) * 4 >= judge->audit->queues.items[queue].count)
			kept = first;
	}
	judge->longs.count = kept;
}

static void describe(const struct audit *audit, const struct long_work *worst, struct buffer *out)
{
	struct text name = names_text(&audit->names, worst->entry.name);

	buffer_add(out, name.data, name.size < NAME_SHOWN ? name.size : NAME_SHOWN);
	buffer_add_string(out, name.size > NAME_SHOWN ? "... from " : " from ");
	human_time(out, worst->entry.duration);
	buffer_add_string(out, " to ");
	human_time(out, worst->next_start - worst->entry.start);
}

static int cut_one(struct audit *audit, const struct long_work *work)
{
	struct amendments *amendments = &audit->trace->amendments;
	struct amendment *amendment = audit_retime(audit, &work->entry);

	if (!amendment)
		return -1;
	amendment->cut = excess_of(work);

	uint32_t track = audit->queues.items[work->entry.place].track;
	struct interval false_end =
		amendments_around(amendments, amendment, track, entry_end(&work->entry));

	return cover_add(&amendments->cut, false_end, audit->trace->bulk);
}

static int cut_all(struct judge *judge)
{
	const struct long_work *longs = judge->longs.items;
	const struct long_work *worst = longs;
	struct buffer detail = { 0 };

	for (size_t i = 0; i < judge->longs.count; i++) {
		if (cut_one(judge->audit, &longs[i]) < 0)
			return -1;
		if (excess_of(&longs[i]) > excess_of(worst))
			worst = &longs[i];
	}
	describe(judge->audit, worst, &detail);
	for (size_t i = 0; i < judge->longs.count; i++)
		trace_note(judge->audit->trace, &cause_overrun, longs[i].entry.offset,
			   buffer_text(&detail));
	buffer_release(&detail);
	return cover_seal(&judge->audit->trace->amendments.cut, judge->audit->trace->bulk);
}

static int find_and_cut(struct judge *judge)
{
	const struct audit_log *log = &judge->audit->log;
	struct error *error = judge->audit->trace->error;

	if (audit_log_replay(log, list_if_long, judge, error) < 0)
		return -1;
	if (!judge->longs.count)
		return 0;
	qsort(judge->longs.items, judge->longs.count, sizeof(struct long_work), compare_longs);
	if (audit_log_replay(log, tell_predecessor, judge, error) < 0)
		return -1;
	pass_backward(judge);
	keep_overruns(judge);
	return judge->longs.count ? cut_all(judge) : 0;
}

int overruns_cut(struct audit *audit)
{
	struct judge judge = { .audit = audit };
	int status = find_and_cut(&judge);

	array_release(&judge.longs);
	return status;
}
