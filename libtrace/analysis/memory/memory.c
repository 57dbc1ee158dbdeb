/* The tables of `memstats`. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/ask.h"
#include "analysis/memory/memory_lists.h"
#include "base/human.h"
#include "base/options.h"

#define POINTS_USUAL 1000

#define POOL_COLUMNS                                                                               \
	KEY_COLUMN("rank", INTEGER, "as recorded, else the file's place among the inputs"),        \
		KEY_COLUMN("pool", TEXT, "the allocator: cpu, gpu:0, GPU_0_bfc, ..."),             \
		KEY_COLUMN("file", TEXT,                                                           \
			   "the trace; without it, a rank's trace with the highest peak counts")
#define OP_COLUMN                                                                                  \
	KEY_COLUMN(OP_KEY, TEXT, "the outermost op around the allocation, else the annotation")
#define PEAK_COLUMN FIGURE_COLUMN("peak_bytes", BYTES, NULL, 0, "the pool's peak")
#define OWNER_COLUMN                                                                               \
	FIGURE_COLUMN("owner", TEXT, NULL, 0,                                                      \
		      "the value of the first key of --by, or what stands for it")

enum {
	RANK,
	POOL,
	FILE_NAME,
	/* Of owners. */
	OP,
	OWNER,
	BLOCKS,
	HELD,
	SHARE_OR_STEPS,
	SCRATCH,
	REQUESTED,
};

static const struct mltrace_column pool_columns[] = {
	POOL_COLUMNS,
	FIGURE_COLUMN("start_bytes", BYTES, NULL, 2, "in use before the first event"),
	FIGURE_COLUMN("peak_bytes", BYTES, NULL, 0, "the most in use"),
	FIGURE_COLUMN("end_bytes", BYTES, NULL, 3, "in use after the last event"),
	FIGURE_COLUMN("reserved_bytes", BYTES, NULL, 1,
		      "the most that the allocator held, in use or not"),
	FIGURE_COLUMN("capacity_bytes", BYTES, NULL, 0,
		      "the device's memory, or XLA's limit for the pool"),
	FIGURE_COLUMN("peak_ns", NANOSECONDS, "at", 5,
		      "when the peak was first reached, from the trace's earliest event"),
	FIGURE_COLUMN("step", INTEGER, NULL, 4, "the step then"),
	FIGURE_COLUMN(OP_KEY, TEXT, NULL, 0, "the outermost op then"),
	FIGURE_COLUMN("rise_bytes", BYTES, NULL, 6,
		      "the least rise from one step's end to the next; above 0 suggests a leak"),
	FIGURE_COLUMN("refused_bytes", BYTES, NULL, 7,
		      "the largest allocation that ran out of memory"),
};

static const struct mltrace_column peak_columns[] = {
	POOL_COLUMNS,
	OP_COLUMN,
	OWNER_COLUMN,
	FIGURE_COLUMN("blocks", INTEGER, NULL, 1, "its allocations that are live at the peak"),
	FIGURE_COLUMN("bytes", BYTES, "size", 0, "their size; a pool's rows add up to its peak"),
	FIGURE_COLUMN("pct", PERCENT, "%", 0, "as a share of the peak"),
	FIGURE_COLUMN("scratch_bytes", BYTES, NULL, 2,
		      "the part that the op or program frees itself"),
	FIGURE_COLUMN("requested_bytes", BYTES, NULL, 3,
		      "what was asked for, where XLA records that"),
	PEAK_COLUMN,
};

static const struct mltrace_column timeline_columns[] = {
	POOL_COLUMNS,
	FIGURE_COLUMN("time_ns", NANOSECONDS, NULL, 0, "from the trace's earliest event"),
	FIGURE_COLUMN("bytes", BYTES, "in use", 0, "in use after the event"),
	FIGURE_COLUMN("reserved_bytes", BYTES, NULL, 2, "held by the allocator, in use or not"),
	FIGURE_COLUMN("step", INTEGER, NULL, 1, "the step then"),
	FIGURE_COLUMN(OP_KEY, TEXT, NULL, 0, "the outermost op then"),
	PEAK_COLUMN,
};

static const struct mltrace_column growth_columns[] = {
	POOL_COLUMNS,
	OP_COLUMN,
	OWNER_COLUMN,
	FIGURE_COLUMN("blocks", INTEGER, NULL, 1,
		      "its allocations, in any step but the last, that are never freed"),
	FIGURE_COLUMN("bytes", BYTES, "size", 0, "their size"),
	FIGURE_COLUMN("steps", INTEGER, NULL, 0,
		      "in how many steps it left some; 1 is set-up, and all is a leak"),
	PEAK_COLUMN,
};

static const struct key given_keys[] = { GIVEN_KEY("rank", .of = NULL),
					 GIVEN_KEY("pool", .of = NULL),
					 GIVEN_KEY("file", .of = NULL),
					 GIVEN_KEY(OP_KEY, .of = NULL),
					 { .of = NULL } };

/* A subject of 0 has no further keys. */
static const struct view {
	struct tool_columns tool;
	const char *order;
} views[] = {
	[MLTRACE_MEMORY_POOLS] = { { pool_columns, COUNT_OF(pool_columns), 0, given_keys },
				   "rank,peak_bytes" },
	[MLTRACE_MEMORY_AT_PEAK] = { { peak_columns, COUNT_OF(peak_columns), ROWS_OF_CALLS,
				       given_keys },
				     "rank,peak_bytes,pool,bytes,owner" },
	[MLTRACE_MEMORY_TIMELINE] = { { timeline_columns, COUNT_OF(timeline_columns), 0,
					given_keys },
				      "rank,peak_bytes,pool" },
	[MLTRACE_MEMORY_GROWTH] = { { growth_columns, COUNT_OF(growth_columns), ROWS_OF_CALLS,
				      given_keys },
				    "rank,peak_bytes,pool,steps,bytes,owner" },
};

struct memory {
	struct question question;
	struct grouping shown;  /* the table's keys */
	struct grouping owners; /* those of them that are not the pool's */
	struct memory_lists lists;
};

const struct mltrace_column *mltrace_memory_column(enum mltrace_memory_view view, size_t index)
{
	return (size_t)view < COUNT_OF(views) ? tool_column(views[view].tool, index) : NULL;
}

struct maker {
	const struct memory *memory;
	struct mltrace_table *table;
	struct groups highest; /* by rank, pool and perhaps file: that pool's row, plus 1 */
	uint64_t traits;       /* of all pools that count */
	bool has_steps;
};

static const int64_t *pool_row(const struct maker *maker, size_t counted)
{
	return groups_key(&maker->memory->lists.pools,
			  *(uint64_t *)groups_figures(&maker->highest, counted) - 1);
}

static int choose_pools(struct maker *maker, struct error *error)
{
	const struct groups *pools = &maker->memory->lists.pools;

	for (uint32_t row = 0, place; row < pools->count; row++) {
		if (groups_row(&maker->highest, groups_key(pools, row), &place, error) < 0)
			return -1;

		uint64_t *best = groups_figures(&maker->highest, place);

		if (!*best || groups_key(pools, row)[POOL_PEAK] > pool_row(maker, place)[POOL_PEAK])
			*best = row + 1;
	}
	return 0;
}

/* Whether a row with this identity, in the texts of `groups`, is of a pool that counts. */
static bool counts(const struct maker *maker, const struct groups *groups, const int64_t *identity)
{
	const struct groups *pools = &maker->memory->lists.pools;
	int64_t key[POOL_IDENTITY] = { identity[POOL_RANK], NO_NUMBER, NO_NUMBER,
				       identity[POOL_PEAK] };
	uint32_t number;

	for (size_t i = POOL_NAME; i <= POOL_FILE; i++)
		if (names_find(&pools->texts, groups_text(groups, identity[i]), &number))
			key[i] = number;
	return groups_find(&maker->highest, key, &number) &&
	       !memcmp(pool_row(maker, number), key, sizeof(key));
}

static void set_cells_by_name(const struct maker *maker, const struct groups *groups, size_t row)
{
	const struct grouping *shown = &maker->memory->shown;

	for (size_t i = 0; i < shown->choice.count; i++) {
		size_t column = shown->choice.index[i];
		int place = groups_place(groups, shown->columns[column].name);
		int64_t value = place < 0 ? NO_NUMBER : groups_key(groups, row)[place];

		if (value != NO_NUMBER && groups->keys[place].is_text)
			table_set_text(maker->table, column, groups_text(groups, value));
		else
			table_set_number(maker->table, column, value);
	}
}

static void set_holding(const struct maker *maker, size_t row)
{
	const struct memory_lists *lists = &maker->memory->lists;
	const struct groups *details = &lists->details;
	const struct holding *holding = groups_figures(details, row);
	const int64_t *key = groups_key(details, row);
	const int64_t *identity = key + lists->grouping->count;
	char number[64];

	if (identity[POOL_IDENTITY] != NO_NUMBER)
		table_set_text(maker->table, OWNER, groups_text(details, identity[POOL_IDENTITY]));
	else if (key[0] != NO_NUMBER && details->keys[0].is_text)
		table_set_text(maker->table, OWNER, groups_text(details, key[0]));
	else if (key[0] != NO_NUMBER &&
		 snprintf(number, sizeof(number), "%s %" PRId64, details->keys[0].name, key[0]) > 0)
		table_set_text(maker->table, OWNER, text_of(number));
	if (holding->blocks)
		table_set_number(maker->table, BLOCKS, holding->blocks);
	table_set_number(maker->table, HELD, holding->bytes);
	if (lists->view == MLTRACE_MEMORY_GROWTH) {
		table_set_number(maker->table, SHARE_OR_STEPS, holding->steps);
		return;
	}
	table_set_share(maker->table, SHARE_OR_STEPS, holding->bytes, identity[POOL_PEAK]);
	if (holding->blocks)
		table_set_number(maker->table, SCRATCH, holding->scratch);
	if (holding->requested)
		table_set_number(maker->table, REQUESTED, holding->requested);
}

static void add_rows(const struct maker *maker)
{
	const struct memory_lists *lists = &maker->memory->lists;
	const struct groups *rows =
		lists->view == MLTRACE_MEMORY_POOLS ? &lists->pools : &lists->details;

	for (size_t row = 0; row < rows->count; row++) {
		if (!counts(maker, rows, groups_key(rows, row) + lists->grouping->count))
			continue;
		table_add_row(maker->table);
		set_cells_by_name(maker, rows, row);
		if (lists->grouping->count)
			set_holding(maker, row);
	}
}

/* People need not see the owner twice, the peak in each row, or an empty column. */
static void set_look(const struct maker *maker)
{
	const struct memory *memory = maker->memory;
	const struct column_choice *choice = &memory->shown.choice;
	struct table_look look = { 0 };

	for (size_t i = 0; i < choice->count; i++) {
		size_t row = 0;

		while (row < mltrace_table_rows(maker->table) &&
		       mltrace_table_is_null(maker->table, row, i))
			row++;
		const char *name = memory->shown.columns[choice->index[i]].name;
		bool repeats =
			(memory->owners.count &&
			 !strcmp(name, memory->owners.keys[0].column.name)) ||
			(memory->lists.view != MLTRACE_MEMORY_POOLS && !strcmp(name, "peak_bytes"));

		if (row < mltrace_table_rows(maker->table) && !repeats)
			look.columns[look.count++] = choice->index[i];
	}
	table_set_look(maker->table, &look);
}

static void add_footer(struct maker *maker, const int64_t *pool)
{
	const struct memory_lists *lists = &maker->memory->lists;
	bool leaks = pool[POOL_RISE] > 0 && pool[POOL_STEPS] > 2;
	struct buffer line = { 0 };

	maker->traits |= (uint64_t)pool[POOL_TRAITS];
	maker->has_steps |= pool[POOL_STEPS] > 1;
	if (!leaks && pool[POOL_REFUSED] == NO_NUMBER)
		return;
	buffer_printf(&line, "rank %" PRId64 ", ", pool[POOL_RANK]);
	buffer_add_text(&line, groups_text(&lists->pools, pool[POOL_NAME]));
	if (pool[POOL_REFUSED] != NO_NUMBER) {
		buffer_add_string(&line, ": ran out of memory on a request for ");
		human_bytes(&line, pool[POOL_REFUSED]);
	} else {
		buffer_printf(&line, ": each of %" PRId64 " steps ends higher than the last, by ",
			      pool[POOL_STEPS] - 1);
		human_bytes(&line, pool[POOL_RISE]);
		buffer_add_string(&line, " or more, which suggests a leak");
	}
	table_take_footer(maker->table, &line);
}

static int explain(const struct maker *maker, struct mltrace *session, size_t rows)
{
	const struct memory_lists *lists = &maker->memory->lists;

	if (!lists->pools.count)
		return session_warn(
			session, "no allocation was recorded or selected: %s",
			session_advice(
				session,
				"PyTorch and Paddle record them with profile_memory=True, and XLA on GPUs and TPUs"));
	if ((maker->traits & POOL_LOST_EVENTS) &&
	    session_warn(
		    session,
		    "some allocations or frees were not recorded: the levels hold, but their owners may not") <
		    0)
		return -1;
	if ((maker->traits & POOL_IS_RELATIVE) &&
	    session_warn(
		    session,
		    "the trace has no totals, so levels count from its start; PyTorch 1.10 and later record them") <
		    0)
		return -1;
	if (!lists->grouping->count)
		return 0;
	if ((maker->traits & POOL_LACKS_BLOCKS) && !rows)
		return session_warn(
			session,
			"no allocation has an address, so what is live is unknown; PyTorch 1.10 and later record them");
	if (lists->view == MLTRACE_MEMORY_GROWTH && !rows)
		return session_warn(
			session,
			maker->has_steps
				? "nothing stays: every block is freed again, but for those of the last step"
				: "growth takes two steps or more; --step-marker names the spans that are steps");

	return grouping_warn_of_nulls(lists->grouping, &lists->details, session);
}

static int answer(struct question *question, struct mltrace_table **result)
{
	const struct memory *memory = (struct memory *)question;
	struct error *error = &question->session->error;
	struct maker maker = { .memory = memory,
			       .highest = { .type.size = sizeof(uint64_t),
					    .key_count = columns_include(&memory->shown.choice,
									 FILE_NAME)
								 ? POOL_IDENTITY
								 : POOL_FILE } };
	int status = choose_pools(&maker, error);

	if (!status && (maker.table = table_new(memory->shown.columns, &memory->shown.choice))) {
		add_rows(&maker);
		set_look(&maker);
		for (size_t i = 0; i < maker.highest.count; i++)
			add_footer(&maker, pool_row(&maker, i));
	}
	groups_release(&maker.highest);
	if (status < 0 ||
	    table_finish(maker.table, views[memory->lists.view].order, result, error) < 0)
		return -1;
	return explain(&maker, question->session, mltrace_table_rows(*result));
}

static int begin(const struct question *question, void *scan, struct trace *trace,
		 struct needs *needs)
{
	(void)scan;
	history_add_needs(needs);
	grouping_add_needs(&((const struct memory *)question)->owners, trace, KINDS_HOST, needs);
	return 0;
}

static int end(struct question *question, void *scan, struct trace *trace,
	       const struct store *store)
{
	(void)scan;
	(void)trace;
	return memory_lists_add(&((struct memory *)question)->lists, store);
}

static int add_state(void *question, struct state_reader *reader)
{
	return memory_lists_add_state(&((struct memory *)question)->lists, reader);
}

static void save(struct question *question, struct buffer *out)
{
	memory_lists_save(&((struct memory *)question)->lists, out);
}

static void release(struct question *question)
{
	memory_lists_release(&((struct memory *)question)->lists);
}

static int choose_keys(struct memory *memory, struct tool_columns tool, const char *given,
		       struct error *error)
{
	struct grouping *owners = &memory->owners;
	struct buffer by = { 0 };
	bool has_owner = false;
	struct text rest = text_of(given ? given : "");

	for (struct text name; text_split(&rest, ',', &name);)
		has_owner |=
			!text_is(name, "rank") && !text_is(name, "pool") && !text_is(name, "file");
	buffer_printf(&by, "rank,pool%s%s%s", given && *given ? "," : "", given ? given : "",
		      tool.subject && !has_owner ? "," OP_KEY : "");

	const char *keys = buffer_string(&by);

	int status = by.failed ? fail_memory(error)
			       : grouping_choose(&memory->shown, tool, keys, NULL, error);

	buffer_release(&by);
	*owners = memory->shown;
	owners->count = 0;
	for (size_t i = 0; i < memory->shown.count; i++)
		if (memory->shown.choice.index[i] > FILE_NAME)
			owners->keys[owners->count++] = memory->shown.keys[i];
	return status;
}

static int read_options(struct memory *memory, const struct mltrace_memory_options *options)
{
	struct mltrace *session = memory->question.session;
	struct error *error = &session->error;
	struct mltrace_memory_options given;

	if (options_copy(&given, sizeof(given), options, error) < 0)
		return -1;
	if (given.view >= COUNT_OF(views))
		return fail_usage(error, "no such view of memory: %zu", given.view);
	if (session->selection.kinds || session->selection.min_duration)
		return fail_usage(error, "--kind and --min-dur mean nothing for allocations");
	if (given.points && given.view != MLTRACE_MEMORY_TIMELINE)
		return fail_usage(error, "--points is for --timeline");
	if (choose_keys(memory, views[given.view].tool, given.by, error) < 0)
		return -1;
	memory->owners.options.layer_depth = given.layer_depth;
	memory_lists_init(&memory->lists, given.view, &memory->owners,
			  given.points ? given.points : POINTS_USUAL);
	return 0;
}

struct question *memory_question(struct mltrace *session,
				 const struct mltrace_memory_options *options)
{
	static const struct question_type type = { .tool = "memstats",
						   .begin = begin,
						   .end = end,
						   .add_state = add_state,
						   .save = save,
						   .answer = answer,
						   .release = release };
	struct memory *memory = question_new(&type, sizeof(*memory), session);

	if (memory && read_options(memory, options) == 0)
		return &memory->question;
	free(memory);
	return NULL;
}

void memory_question_follow(struct question *follower, struct question *leader)
{
	follower->follows = true;
	((struct memory *)leader)->lists.follower = &((struct memory *)follower)->lists;
}

int mltrace_memory(struct mltrace *handle, const struct mltrace_memory_options *options,
		   struct mltrace_table **table)
{
	return ask_for_table(handle, memory_question(handle, options), table);
}
