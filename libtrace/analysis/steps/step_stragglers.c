/* The table of `stepstats --stragglers`. */
#include <inttypes.h>

#include "analysis/steps/step_tables.h"
#include "analysis/steps/stragglers.h"
#include "base/human.h"

enum {
	RANK,
	DEVICE,
	MATCHED,
	COMM,
	TRANSFER,
	WAIT,
	LAST_COUNT,
	CAUSED,
	CAUSED_SHARE,
	UNMATCHED,
	COLUMN_COUNT,
};

static const struct mltrace_column columns[COLUMN_COUNT] = {
	[RANK] = RANK_COLUMN,
	[DEVICE] = DEVICE_COLUMN,
	[MATCHED] = { "collectives", MLTRACE_INTEGER, 0, "those that others have too", "matched",
		      2 },
	[COMM] = { "comm_ns", MLTRACE_NANOSECONDS, 0, "its time in them", NULL, 3 },
	[TRANSFER] = { "transfer_ns", MLTRACE_NANOSECONDS, 0, "the part after all had come", NULL,
		       0 },
	[WAIT] = { "wait_ns", MLTRACE_NANOSECONDS, 0, "the part spent waiting for others", NULL,
		   0 },
	[LAST_COUNT] = { "last_count", MLTRACE_INTEGER, 0, "how often it came last", "last", 1 },
	[CAUSED] = { "caused_wait_ns", MLTRACE_NANOSECONDS, 0,
		     "how long the others waited then, in all", "caused", 0 },
	[CAUSED_SHARE] = { "caused_wait_pct", MLTRACE_PERCENT, 0, "its share of that column", "%",
			   0 },
	[UNMATCHED] = { "unmatched", MLTRACE_INTEGER, 0, "collectives that match no other's", NULL,
			4 },
};

static void add_row(struct mltrace_table *table, const struct straggler *member, wide_picos all)
{
	table_add_row(table);
	table_set_integer(table, RANK, member->member.rank);
	table_set_number(table, DEVICE, member->member.device);
	table_set_integer(table, MATCHED, (int64_t)member->matched);
	table_set_time(table, COMM, member->total);
	table_set_time(table, TRANSFER, member->transfer);
	table_set_time(table, WAIT, member->total - member->transfer);
	table_set_integer(table, LAST_COUNT, (int64_t)member->last_count);
	table_set_time(table, CAUSED, member->caused_wait);
	table_set_share(table, CAUSED_SHARE, member->caused_wait, all);
	table_set_integer(table, UNMATCHED, (int64_t)member->unmatched);
}

static void name_worst(struct mltrace_table *table, const struct straggler *worst, wide_picos all)
{
	struct buffer line = { 0 };

	buffer_printf(&line, "the others wait most for rank %" PRId64, worst->member.rank);
	if (worst->member.device != NO_NUMBER)
		buffer_printf(&line, ", device %" PRId64, worst->member.device);
	buffer_add_string(&line, ": ");
	human_time(&line, worst->caused_wait);
	buffer_add_string(&line, " of ");
	human_time(&line, all);
	table_take_footer(table, &line);
}

static void note_excused(struct mltrace_table *table, wide_picos excused)
{
	struct buffer line = { 0 };

	human_time(&line, excused);
	buffer_add_string(&line, " of waiting is nobody's fault: a rank began to record late");
	table_take_footer(table, &line);
}

static int fill(struct mltrace_table *table, const struct column_choice *choice,
		struct step_totals *totals, struct error *error)
{
	struct stragglers stragglers = { 0 };
	int status = stragglers_find(&stragglers, &totals->collectives, error);
	const struct straggler *worst = stragglers_worst(&stragglers);

	(void)choice;
	for (size_t i = 0; i < stragglers.members.count; i++)
		add_row(table, &stragglers.members.items[i], stragglers.blamed);
	if (!status && worst)
		name_worst(table, worst, stragglers.blamed);
	if (!status && stragglers.excused)
		note_excused(table, stragglers.excused);
	array_release(&stragglers.members);
	return status;
}

const struct step_view view_stragglers = { columns, COLUMN_COUNT, "rank,device", "caused_wait_ns",
					   fill };
