/* The table of `commstats`. */

#include "analysis/ask.h"
#include "analysis/comms/comm_totals.h"
#include "analysis/steps/stragglers.h"
#include "base/human.h"
#include "base/options.h"
#include "base/order.h"

enum {
	COUNT = COMM_KEYS,
	TRANSFER,
	WAIT,
	ALGORITHM_RATE,
	BUS_RATE,
	LAST_RANK,
	LAST_DEVICE,
	RANKS_SEEN,
	COLUMN_COUNT,
};

static const struct mltrace_column columns[COLUMN_COUNT] = {
	[COMM_COLLECTIVE] =
		KEY_COLUMN("collective", TEXT,
			   "allreduce, allgather, reducescatter, alltoall, broadcast, ..."),
	[COMM_GROUP] = KEY_COLUMN("group", TEXT, "the name of the process group"),
	[COMM_RANKS] = KEY_COLUMN("ranks", INTEGER, "how many members the group has"),
	[COMM_BYTES] = { "bytes", MLTRACE_BYTES, MLTRACE_COLUMN_KEY,
			 "the size of the whole array in one call", "size", 0 },
	[COUNT] = FIGURE_COLUMN("count", INTEGER, NULL, 0,
				"calls, each counted once for all its members"),
	[TRANSFER] = FIGURE_COLUMN("transfer_ns", NANOSECONDS, NULL, 0,
				   "their time after the last member had arrived"),
	[WAIT] = FIGURE_COLUMN("wait_ns", NANOSECONDS, NULL, 0,
			       "the time that members waited for that one, summed over them"),
	[ALGORITHM_RATE] = FIGURE_COLUMN("algbw_gb_per_s", REAL, "alg GB/s", 2,
					 "size over transfer; a GB is 10^9 bytes"),
	[BUS_RATE] = FIGURE_COLUMN("busbw_gb_per_s", REAL, "bus GB/s", 0,
				   "the same for what crosses each link, to hold against its peak"),
	[LAST_RANK] = FIGURE_COLUMN("last_rank", INTEGER, "last", 1,
				    "the rank that the others waited for most"),
	[LAST_DEVICE] = FIGURE_COLUMN("last_device", INTEGER, "device", 4, "and its device"),
	[RANKS_SEEN] = FIGURE_COLUMN(
		"ranks_seen", INTEGER, "seen", 3,
		"the members in the traces; with fewer than all, bandwidths are lower bounds"),
};

static const struct key given_keys[] = {
	GIVEN_KEY("collective", .of = NULL),
	GIVEN_KEY("group", .of = NULL),
	GIVEN_KEY("ranks", .of = NULL),
	GIVEN_KEY("bytes", .of = NULL),
	{ .of = NULL },
};

static const struct tool_columns tool = { columns, COLUMN_COUNT, ROWS_OF_WORK, given_keys };

struct comms {
	struct question question;
	bool each;
	struct grouping grouping;
	struct comm_totals totals;
};

/* One collective, or one send or receive, with its members' stays that have the same keys. */
struct comm_call {
	struct stay_sums sums;
	const struct meeting *meeting; /* NULL if it cannot be matched */
	uint32_t members;
	uint32_t row; /* of the stays, for its keys */
	wide_picos start;
};

struct comm_sums {
	uint64_t count;
	wide_picos transfer;
	wide_picos wait;
	wide_picos sized_transfer; /* of the calls whose size is known */
	wide_picos bytes;
	wide_picos bus_transfer; /* of those whose group's size is known too */
	wide_picos bus_millibytes;
	uint64_t ranks_seen; /* the fewest */
	struct member_id last;
	wide_picos blame; /* that member's; 0 until a call is matched */
};

struct maker {
	struct comms *comms;
	struct error *error;
	struct groups call_keys;
	ARRAY(struct comm_call) calls;
	struct groups rows;
	struct groups blames; /* by row and member: the waiting, and a picosecond for each call */
	wide_picos wait;
	bool has_sizes;
	bool lacks_members;
};

const struct mltrace_column *mltrace_collectives_column(size_t index)
{
	return tool_column(tool, index);
}

static int add_stays(struct maker *maker, const uint32_t *members, uint32_t row)
{
	struct comm_totals *totals = &maker->comms->totals;
	const struct matching *matching = collectives_matching(&totals->collectives);
	size_t count = totals->grouping->count;
	const struct stay_sums *sums = groups_figures(&totals->stays, row);
	const int64_t *turn = groups_key(&totals->stays, row) + count +
			      (totals->collectives.lacks_sizes ? TURN_BY_ORDER : TURN_BY_SIZE);
	struct comm_call call = { .row = row, .start = (wide_picos)turn[1] * PICOS_PER_NS };
	bool is_selected = sums->traits & STAY_IS_SELECTED;
	int64_t key[GROUP_KEYS_MAX];
	uint32_t series, number;

	if (names_find(&matching->keys, groups_text(&totals->stays, turn[0]), &series) &&
	    (uint64_t)turn[1] < matching->series.items[series].count) {
		const struct meeting *meeting =
			&matching->meetings
				 .items[matching->series.items[series].first + (size_t)turn[1]];

		call.members = members[series];
		call.meeting = call.members ? meeting : NULL;
		call.start = meeting->starts.earliest;
		is_selected = meeting->is_selected;
	}
	if (!is_selected || !sums->stays)
		return 0;
	memcpy(key, groups_key(&totals->stays, row), count * sizeof(*key));
	memcpy(key + count, turn, 2 * sizeof(*key));
	if (groups_row(&maker->call_keys, key, &number, maker->error) < 0)
		return -1;
	if (number == maker->calls.count && !array_push(&maker->calls, call))
		return fail_memory(maker->error);
	figures_merge(&stay_row_type, &maker->calls.items[number].sums, sums);
	return 0;
}

static int compare_calls(const void *left, const void *right)
{
	const struct comm_call *a = left;
	const struct comm_call *b = right;

	return a->start != b->start ? ORDER(a->start, b->start) : ORDER(a->row, b->row);
}

/* As nccl-tests has it. -1 if that takes the size of the group, and it is not known. */
static wide_picos bus_millibytes(uint64_t collective, wide_picos bytes, int64_t ranks)
{
	int passes = collective == COLLECTIVE_ALL_REDUCE
			     ? 2
			     : collective == COLLECTIVE_ALL_GATHER ||
				       collective == COLLECTIVE_REDUCE_SCATTER ||
				       collective == COLLECTIVE_ALL_TO_ALL;

	if (!passes)
		return 1000 * bytes;
	return ranks > 0 ? 1000 * bytes * passes * (ranks - 1) / ranks : -1;
}

static int blame(struct maker *maker, uint32_t row, const struct comm_call *call)
{
	struct comm_sums *sums = groups_figures(&maker->rows, row);
	struct member_id last = call->meeting->last;
	wide_picos wait =
		later(call->sums.time - (wide_picos)call->meeting->shortest * call->sums.stays, 0);
	uint32_t place;

	if (groups_row(&maker->blames, (int64_t[]){ row, last.rank, last.device }, &place,
		       maker->error) < 0)
		return -1;

	wide_picos *blamed = groups_figures(&maker->blames, place);

	sums->wait += wait;
	maker->wait += wait;
	*blamed += wait + 1;
	if (*blamed > sums->blame ||
	    (*blamed == sums->blame && member_compare(&last, &sums->last) < 0)) {
		sums->blame = *blamed;
		sums->last = last;
	}
	return 0;
}

static int64_t ranks_of(const struct comm_call *call, int64_t world_size)
{
	int64_t ranks = call->sums.ranks && call->sums.ranks <= INT32_MAX
				? (int64_t)call->sums.ranks
				: (int64_t)later(earlier(world_size, INT32_MAX),
						 call->members > 1 ? call->members : 0);

	return ranks ? ranks : NO_NUMBER;
}

static int add_call(struct maker *maker, const struct comm_call *call)
{
	const struct comm_totals *totals = &maker->comms->totals;
	const struct grouping *grouping = totals->grouping;
	int64_t ranks = ranks_of(call, totals->collectives.world_size);
	int64_t bytes = size_times((int64_t)(call->sums.bytes - 1),
				   call->sums.traits & STAY_IS_ONE_SHARE ? ranks : 1);
	/* XLA's replica groups run side by side under one name, so one meeting can be several
	 * calls. */
	uint64_t group =
		ranks == NO_NUMBER || call->members < ranks ? call->members : (uint64_t)ranks;
	uint64_t count = (uint32_t)(call->meeting ? (call->sums.stays + group - 1) / group
						  : call->sums.stays);
	uint64_t seen = call->meeting ? group : 1;
	wide_picos transfer =
		call->meeting ? (wide_picos)call->meeting->shortest * count : call->sums.time;
	wide_picos on_bus = bytes < 0 ? -1 : bus_millibytes(call->sums.collective, bytes, ranks);
	int64_t key[GROUP_KEYS_MAX];
	uint32_t row;

	memcpy(key, groups_key(&totals->stays, call->row), grouping->count * sizeof(*key));
	key[grouping->count] = maker->comms->each ? call - maker->calls.items : 0;
	grouping_give(grouping, key, COMM_RANKS, ranks);
	grouping_give(grouping, key, COMM_BYTES, bytes < 0 ? NO_NUMBER : bytes);
	if (groups_row(&maker->rows, key, &row, maker->error) < 0)
		return -1;

	struct comm_sums *sums = groups_figures(&maker->rows, row);

	sums->ranks_seen = sums->count && sums->ranks_seen < seen ? sums->ranks_seen : seen;
	sums->count += count;
	sums->transfer += transfer;
	if (bytes >= 0) {
		sums->sized_transfer += transfer;
		sums->bytes += (wide_picos)bytes * count;
		maker->has_sizes = true;
		maker->lacks_members |= ranks == NO_NUMBER || (int64_t)seen < ranks;
	}
	if (on_bus >= 0) {
		sums->bus_transfer += transfer;
		sums->bus_millibytes += on_bus * count;
	}
	return seen > 1 ? blame(maker, row, call) : 0;
}

static int sum_up(struct maker *maker)
{
	struct comm_totals *totals = &maker->comms->totals;
	uint32_t *members = matching_count_members(collectives_matching(&totals->collectives));
	int status = members ? 0 : fail_memory(maker->error);

	for (uint32_t row = 0; row < totals->stays.count && members && !status; row++)
		status = add_stays(maker, members, row);
	free(members);
	if (maker->calls.count)
		qsort(maker->calls.items, maker->calls.count, sizeof(struct comm_call),
		      compare_calls);
	for (size_t i = 0; i < maker->calls.count && !status; i++)
		status = add_call(maker, &maker->calls.items[i]);
	return status;
}

static void set_figures(struct mltrace_table *table, const struct comm_sums *sums)
{
	table_set_number(table, COUNT, sums->count);
	table_set_time(table, TRANSFER, sums->transfer);
	table_set_number(table, RANKS_SEEN, sums->ranks_seen);
	if (sums->sized_transfer > 0)
		table_set_real(table, ALGORITHM_RATE,
			       1000 * (double)sums->bytes / (double)sums->sized_transfer);
	if (sums->bus_transfer > 0)
		table_set_real(table, BUS_RATE,
			       (double)sums->bus_millibytes / (double)sums->bus_transfer);
	if (!sums->blame)
		return;
	table_set_time(table, WAIT, sums->wait);
	table_set_number(table, LAST_RANK, sums->last.rank);
	table_set_number(table, LAST_DEVICE, sums->last.device);
}

static void fill(struct mltrace_table *table, const struct maker *maker)
{
	/* The rows' texts are those of the stays. */
	struct groups rows = maker->rows;
	struct buffer line = { 0 };

	rows.texts = maker->comms->totals.stays.texts;
	for (size_t row = 0; row < rows.count; row++) {
		table_add_row(table);
		grouping_set_cells(&maker->comms->grouping, &rows, row, table);
		set_figures(table, groups_figures(&rows, row));
	}
	if (!maker->wait)
		return;
	human_time(&line, maker->wait);
	buffer_add_string(
		&line, " of waiting over all members; stepstats --stragglers says who causes it");
	table_take_footer(table, &line);
}

static int explain(const struct maker *maker, struct mltrace *session)
{
	if (!maker->rows.count)
		return session_warn(
			session,
			"no collectives: no communication kernel or Gloo call was recorded or selected");
	if (!maker->has_sizes &&
	    session_warn(
		    session, "the sizes are not recorded: %s",
		    session_advice(
			    session,
			    "PyTorch gives them with record_shapes=True, and XLA in the .xplane.pb")) <
		    0)
		return -1;
	if (maker->lacks_members &&
	    session_warn(
		    session,
		    "some members' traces are missing, or do not match: waiting for them counts as transfer, so bandwidths are lower bounds") <
		    0)
		return -1;
	return stragglers_warn(&maker->comms->totals.collectives, session);
}

static int answer(struct question *question, struct mltrace_table **result)
{
	struct comms *comms = (struct comms *)question;
	const struct grouping *grouping = &comms->grouping;
	struct maker maker = { .comms = comms,
			       .error = &question->session->error,
			       .call_keys.key_count = grouping->count + 2,
			       .rows = grouping_groups(
				       grouping,
				       (struct row_type){ .size = sizeof(struct comm_sums) }),
			       .blames = { .type.size = sizeof(wide_picos), .key_count = 3 } };

	maker.rows.key_count++;

	int status = sum_up(&maker);
	struct mltrace_table *table =
		status < 0 ? NULL : table_new(grouping->columns, &grouping->choice);

	if (table)
		fill(table, &maker);
	if (!status)
		status = table_finish(table, comms->each ? NULL : "transfer_ns", result,
				      maker.error) < 0
				 ? -1
				 : explain(&maker, question->session);
	groups_release(&maker.call_keys);
	array_release(&maker.calls);
	groups_release(&maker.rows);
	groups_release(&maker.blames);
	return status;
}

static int begin(const struct question *question, void *scan, struct trace *trace,
		 struct needs *needs)
{
	(void)scan;
	comm_totals_add_needs(&((const struct comms *)question)->totals, trace, needs);
	return 0;
}

static int end(struct question *question, void *scan, struct trace *trace,
	       const struct store *store)
{
	(void)scan;
	(void)trace;
	return comm_totals_add(&((struct comms *)question)->totals, store);
}

static int add_state(void *question, struct state_reader *reader)
{
	return comm_totals_add_state(&((struct comms *)question)->totals, reader);
}

static void save(struct question *question, struct buffer *out)
{
	comm_totals_save(&((struct comms *)question)->totals, out);
}

static void release(struct question *question)
{
	comm_totals_release(&((struct comms *)question)->totals);
}

struct question *collectives_question(struct mltrace *session,
				      const struct mltrace_collectives_options *options)
{
	static const struct question_type type = { .tool = "commstats",
						   .begin = begin,
						   .end = end,
						   .add_state = add_state,
						   .save = save,
						   .answer = answer,
						   .release = release };
	struct comms *comms = question_new(&type, sizeof(*comms), session);
	struct mltrace_collectives_options given;

	if (!comms || options_copy(&given, sizeof(given), options, &session->error) < 0 ||
	    grouping_choose(&comms->grouping, tool,
			    given.by     ? given.by
			    : given.each ? "step,collective,group,ranks,bytes"
					 : "collective,group,ranks,bytes",
			    NULL, &session->error) < 0) {
		free(comms);
		return NULL;
	}
	comms->each = given.each;
	comms->grouping.options = (struct key_options){ .short_names = given.short_names,
							.layer_depth = given.layer_depth };
	comm_totals_init(&comms->totals, &comms->grouping);
	return &comms->question;
}

int mltrace_collectives(struct mltrace *handle, const struct mltrace_collectives_options *options,
			struct mltrace_table **table)
{
	return ask_for_table(handle, collectives_question(handle, options), table);
}
