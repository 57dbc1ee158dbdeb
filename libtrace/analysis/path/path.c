/* The tables of `pathstats`. */

#include "analysis/ask.h"
#include "analysis/path/path_totals.h"
#include "analysis/steps/step_totals.h"
#include "base/human.h"
#include "base/options.h"

#define CHANGES_MAX 64
#define STACK_WIDTH 60
#define NO_LAUNCH "no launch on a device was recorded, so the host's part is unknown"

#define RANK_COLUMN                                                                                \
	KEY_COLUMN("rank", INTEGER, "as recorded, else the file's place among the inputs")
#define STEP_COLUMN KEY_COLUMN("step", INTEGER, "its number; empty if the whole trace is one step")
#define FILE_COLUMN KEY_COLUMN("file", TEXT, "the trace that it is in")

enum {
	LENGTH = PATH_STEP + 1,
	FIRST_PART,
	UNLAUNCHED = FIRST_PART + PATH_PARTS,
	NEW,
	GAIN,
};

static const struct mltrace_column step_columns[] = {
	RANK_COLUMN,
	STEP_COLUMN,
	FIGURE_COLUMN("length_ns", NANOSECONDS, NULL, 0,
		      "to the end of its marker and its work; the next seven add up to it"),
	FIGURE_COLUMN("host_ns", NANOSECONDS, NULL, 0,
		      "the path on the host, between runtime calls"),
	FIGURE_COLUMN("launch_ns", NANOSECONDS, NULL, 1,
		      "in calls that launch, and from there to the work's start"),
	FIGURE_COLUMN("compute_ns", NANOSECONDS, NULL, 0, "in kernels and fills"),
	FIGURE_COLUMN("comm_ns", NANOSECONDS, NULL, 0, "in kernels that communicate"),
	FIGURE_COLUMN("copy_ns", NANOSECONDS, NULL, 2, "in copies"),
	FIGURE_COLUMN("gap_ns", NANOSECONDS, NULL, 3, "between work that was queued already"),
	FIGURE_COLUMN("sync_ns", NANOSECONDS, NULL, 4, "in calls that block, with the device done"),
	FIGURE_COLUMN("unlaunched", INTEGER, NULL, 5,
		      "its work whose launch was not recorded, so that gaps have no known cause"),
	EXTRA_COLUMN("new_ns", NANOSECONDS, "with --what-if: its length in the replay"),
	EXTRA_COLUMN("gain_ns", NANOSECONDS, "with --what-if: the difference"),
};

enum {
	COUNT = PATH_KEYS,
	TIME,
	SHARE_OR_IDLE,
};

static const struct mltrace_column piece_columns[] = {
	RANK_COLUMN,
	STEP_COLUMN,
	FILE_COLUMN,
	KEY_COLUMN("name", TEXT,
		   "the work, the call, or what the host was doing; for a gap, the work after it"),
	KEY_COLUMN("part", TEXT, "host, launch, compute, comm, copy, gap or sync"),
	FIGURE_COLUMN("count", INTEGER, NULL, 1, "how often it is on the path"),
	FIGURE_COLUMN("path_ns", NANOSECONDS, NULL, 0, "its time there"),
	FIGURE_COLUMN("pct", PERCENT, "%", 0, "as a share of the steps' lengths"),
};

static const struct mltrace_column sync_columns[] = {
	RANK_COLUMN,
	STEP_COLUMN,
	FILE_COLUMN,
	KEY_COLUMN("name", TEXT, "the call that blocks"),
	KEY_COLUMN("op", TEXT, "the outermost op around it"),
	FIGURE_COLUMN("count", INTEGER, NULL, 1, "how often it was called"),
	FIGURE_COLUMN("wait_ns", NANOSECONDS, NULL, 0, "the host's time in it"),
	FIGURE_COLUMN("idle_ns", NANOSECONDS, NULL, 0,
		      "the device's idle time from the end of what it waited for"),
};

static int spell_name(const struct keying *keying, int64_t raw, struct buffer *out)
{
	if (raw >= PATH_NAME_OF_KERNEL)
		return key_spell_kernel(keying, raw - PATH_NAME_OF_KERNEL, out);
	buffer_add_text(out, store_text(keying->store, raw));
	return 0;
}

static int spell_part(const struct keying *keying, int64_t raw, struct buffer *out)
{
	(void)keying;
	buffer_add_string(out, path_part_names[raw]);
	return 0;
}

#define GIVEN_KEYS                                                                                 \
	GIVEN_KEY("rank", .of = NULL), GIVEN_KEY("step", .of = NULL),                              \
		GIVEN_KEY("name", .spell = spell_name, .null_text = NOTHING_RECORDED)

static const struct key piece_keys[] = { GIVEN_KEYS,
					 GIVEN_KEY("part", .spell = spell_part),
					 { .of = NULL } };
static const struct key sync_keys[] = { GIVEN_KEYS, GIVEN_KEY("op", .of = NULL), { .of = NULL } };

static const struct view {
	struct tool_columns tool;
	const char *keys;
	const char *order;
} views[] = {
	[MLTRACE_PATH_STEPS] = { { step_columns, COUNT_OF(step_columns), 0, piece_keys },
				 "rank,step",
				 "rank,step" },
	[MLTRACE_PATH_PIECES] = { { piece_columns, COUNT_OF(piece_columns), ROWS_OF_WORK,
				    piece_keys },
				  "part,name",
				  "path_ns" },
	[MLTRACE_PATH_GAINS] = { { gain_columns, GAIN_COLUMNS, 0, NULL }, "", "gain_ns,change" },
	[MLTRACE_PATH_SYNCS] = { { sync_columns, COUNT_OF(sync_columns), ROWS_OF_CALLS, sync_keys },
				 "name,op,stack",
				 "idle_ns,wait_ns" },
};

struct path {
	struct question question;
	struct grouping grouping;
	bool has_own_keys;
	struct what_if changes[CHANGES_MAX];
	struct path_totals totals;
};

const struct mltrace_column *mltrace_path_column(enum mltrace_path_view view, size_t index)
{
	return (size_t)view < COUNT_OF(views) ? tool_column(views[view].tool, index) : NULL;
}

static void set_figures(struct mltrace_table *table, const struct path_totals *totals,
			const struct path_sums *sums)
{
	if (totals->view != MLTRACE_PATH_STEPS) {
		table_set_number(table, COUNT, sums->count);
		table_set_time(table, TIME, sums->time);
		if (totals->view == MLTRACE_PATH_SYNCS)
			table_set_time(table, SHARE_OR_IDLE, sums->parts[0]);
		else
			table_set_share(table, SHARE_OR_IDLE, sums->time, totals->all.time);
		return;
	}
	table_set_time(table, LENGTH, sums->time);
	for (size_t part = 0; part < PATH_PARTS; part++)
		table_set_time(table, FIRST_PART + part, sums->parts[part]);
	table_set_number(table, UNLAUNCHED, sums->unlaunched);
	table_set_time(table, NEW, sums->new_time);
	table_set_time(table, GAIN, sums->time - sums->new_time);
}

static int replay_changes(struct path_totals *totals, struct mltrace_table *table)
{
	const struct saving_search *search = &totals->search;
	struct replayer *replayer = &totals->replayer;
	struct buffer line = { 0 };

	if (replay(replayer, search->changes, search->change_count, NULL) < 0)
		return -1;
	for (size_t i = 0; i < replayer->graph.steps.count; i++)
		if (replayer->graph.steps.items[i].is_selected)
			((struct path_sums *)groups_figures(&totals->rows,
							    replayer->graph.steps.items[i].row))
				->new_time += replayer->lengths[i];

	struct mean_step mean = mean_step_of(replayer, search->changes, search->change_count);

	if (mean.length <= 0)
		return 0;
	buffer_add_string(&line, "the mean step goes from ");
	human_time(&line, mean.length);
	buffer_add_string(&line, " to ");
	human_time(&line, mean.new_length);
	buffer_printf(&line, " (%+.1f%%)",
		      100 * (double)(mean.new_length - mean.length) / (double)mean.length);
	if (search->kinds & (1 << IF_HOST | 1 << IF_OVERHEAD | 1 << IF_ROOF | 1 << IF_RANK))
		buffer_add_string(&line, " at best");
	table_take_footer(table, &line);
	return 0;
}

static void add_footers(struct mltrace_table *table, const struct path_totals *totals)
{
	struct buffer line = { 0 };
	size_t most = 0;

	for (size_t part = 0; part < PATH_PARTS; part++)
		most = totals->all.parts[part] > totals->all.parts[most] ? part : most;
	if (totals->view == MLTRACE_PATH_STEPS && totals->all.time > 0) {
		buffer_printf(&line, "%s is %.1f%% of the path", path_part_names[most],
			      100 * (double)totals->all.parts[most] / (double)totals->all.time);
		buffer_add_string(
			&line,
			totals->replays
				? ""
				: "; --by part,name names it, and --gains says what would help");
		table_take_footer(table, &line);
	}
	if (totals->traits & GRAPH_INFERS_WAITS)
		table_add_footer(
			table,
			TEXT("some waits are not recorded, and were inferred from the times"));
	if (totals->replays && (totals->traits & GRAPH_HAS_COMM))
		table_add_footer(
			table,
			totals->replayer.meetings
				? TEXT("the members of each collective were replayed together")
				: TEXT("collectives keep their waiting for other ranks; give all ranks to replay them together"));
}

static int fill(struct mltrace_table *table, struct path_totals *totals)
{
	struct table_look look = { 0 };
	int stack = grouping_place(totals->grouping, "stack");

	if (totals->replays &&
	    (replayer_seal(&totals->replayer) < 0 ||
	     (totals->view == MLTRACE_PATH_GAINS ? gains_fill(table, totals)
						 : replay_changes(totals, table)) < 0))
		return -1;
	for (size_t row = 0; row < totals->rows.count; row++) {
		table_add_row(table);
		grouping_set_cells(totals->grouping, &totals->rows, row, table);
		set_figures(table, totals, groups_figures(&totals->rows, row));
	}
	if (stack >= 0)
		look.widths[totals->grouping->choice.index[stack]] = STACK_WIDTH;
	table_set_look(table, &look);
	if (mltrace_table_rows(table))
		add_footers(table, totals);
	return 0;
}

/* 1, 0 or -1. */
static int touches_something(const struct path_totals *totals, size_t place, struct error *error)
{
	const struct replayer *replayer = &totals->replayer;
	const struct what_if *change = &totals->search.changes[place];
	int moves = 0;

	if (change->kind == IF_HOST || change->kind == IF_OVERHEAD)
		return !(totals->traits & GRAPH_HAS_WORK) || (totals->traits & GRAPH_HAS_LAUNCHES);
	if (change->kind < IF_INPUT)
		return 1;
	for (size_t i = 0;
	     i < replayer->arrivals.count && change->kind == IF_RANK && replayer->meetings; i++)
		moves |= replayer->arrivals.items[i].rank == change->rank;
	for (size_t i = 0; i < replayer->savings.levers.count && !moves; i++)
		moves = what_if_moves(change, place, &replayer->savings.levers.items[i], error);
	return moves;
}

static int explain(const struct path *path, struct mltrace *session, size_t rows)
{
	static const char *const lacks[WHAT_IF_KINDS] = {
		[IF_HOST] = NO_LAUNCH,
		[IF_OVERHEAD] = NO_LAUNCH,
		[IF_INPUT] =
			"no data loader was recorded; use name:RE=0 on the span that waits for input",
		[IF_NAME] = "no work or span has that name",
		[IF_ROOF] = "no op of that name is above a known floor; see roofstats",
		[IF_SYNC] = "no op of that name waits for the device; see pathstats --syncs",
		[IF_RANK] = "that rank shares no collective with another of the inputs",
	};
	const struct path_totals *totals = &path->totals;

	if (!totals->all.count)
		return session_warn(session,
				    "no step, timed call or device work was recorded or selected");
	for (size_t i = 0; i < totals->search.change_count; i++) {
		int touches = touches_something(totals, i, &session->error);

		if (touches < 0 || (!touches && session_warn(session, "--what-if: %s",
							     lacks[path->changes[i].kind]) < 0))
			return -1;
	}
	if (!rows)
		return session_warn(
			session,
			totals->view == MLTRACE_PATH_SYNCS
				? "no call that waits for a device was recorded or selected"
			: totals->view == MLTRACE_PATH_GAINS
				? "the trace has no device work and no data loader, so no standard change applies; try --what-if name:RE=0.5"
				: "nothing on the path matches the selection");
	return path->has_own_keys ? grouping_warn_of_nulls(totals->grouping, &totals->rows, session)
				  : 0;
}

static int answer(struct question *question, struct mltrace_table **result)
{
	struct path *path = (struct path *)question;
	struct mltrace_table *table = table_new(path->grouping.columns, &path->grouping.choice);

	if (table && fill(table, &path->totals) < 0) {
		mltrace_table_free(table);
		return -1;
	}
	if (table_finish(table, views[path->totals.view].order, result, &question->session->error) <
	    0)
		return -1;
	return explain(path, question->session, mltrace_table_rows(*result));
}

static int begin(const struct question *question, void *scan, struct trace *trace,
		 struct needs *needs)
{
	(void)scan;
	path_totals_add_needs(&((const struct path *)question)->totals, trace, needs);
	return 0;
}

static int end(struct question *question, void *scan, struct trace *trace,
	       const struct store *store)
{
	(void)scan;
	(void)trace;
	return path_totals_add(&((struct path *)question)->totals, store);
}

static int add_state(void *question, struct state_reader *reader)
{
	return path_totals_add_state(&((struct path *)question)->totals, reader);
}

static void save(struct question *question, struct buffer *out)
{
	path_totals_save(&((struct path *)question)->totals, out);
}

static void release(struct question *question)
{
	struct path *path = (struct path *)question;

	for (size_t i = 0; i < CHANGES_MAX; i++)
		pattern_free(path->changes[i].pattern);
	path_totals_release(&path->totals);
}

static int check_options(const struct mltrace_path_options *given, const struct mltrace *session,
			 struct error *error)
{
	const struct selection *selection = &session->selection;
	bool has_keys = given->view == MLTRACE_PATH_PIECES || given->view == MLTRACE_PATH_SYNCS;

	if (given->view >= COUNT_OF(views))
		return fail_usage(error, "no such view of the path: %zu", given->view);
	if (given->what_if_count && given->view != MLTRACE_PATH_STEPS)
		return fail_usage(
			error,
			"--what-if changes the table of steps, so it does not go with --by, --gains or --syncs");
	if (given->what_if_count > CHANGES_MAX)
		return fail_usage(error, "--what-if: give at most %d", CHANGES_MAX);
	if (given->by && !has_keys)
		return fail_usage(error, "only the pieces and the syncs take --by");
	if (!has_keys && selection_splits_steps(selection))
		return fail_usage(
			error,
			"a step's parts must add up, so --name, --exclude, --kind, --within and --min-dur need --by or --syncs");
	if (session->input.keep_state &&
	    (given->what_if_count || given->view == MLTRACE_PATH_GAINS))
		return fail_usage(
			error,
			"--save-state: a replay needs all ranks together, so it has no state");
	return 0;
}

static int read_options(struct path *path, const struct mltrace_path_options *options)
{
	struct mltrace *session = path->question.session;
	struct error *error = &session->error;
	struct path_totals *totals = &path->totals;
	struct mltrace_path_options given;

	if (options_copy(&given, sizeof(given), options, error) < 0 ||
	    check_options(&given, session, error) < 0 ||
	    given_peaks_parse(&totals->search.peaks, given.peak_tflops, given.peak_gb_per_s,
			      error) < 0 ||
	    grouping_choose(&path->grouping, views[given.view].tool,
			    given.by ? given.by : views[given.view].keys,
			    given.what_if_count ? "new_ns,gain_ns" : NULL, error) < 0)
		return -1;
	for (size_t i = 0; i < given.what_if_count; i++) {
		if (what_if_parse(&path->changes[i], given.what_if[i], error) < 0)
			return -1;
		totals->search.kinds |= 1U << path->changes[i].kind;
	}
	if (given.view == MLTRACE_PATH_GAINS)
		totals->search.kinds = 1 << IF_INPUT | 1 << IF_ROOF | 1 << IF_SYNC;
	totals->search.changes = path->changes;
	totals->search.change_count = given.what_if_count;
	totals->replays = totals->search.kinds;
	totals->replayer.graph.bulk = (struct bulk){ &session->budget, error };
	totals->view = given.view;
	totals->grouping = &path->grouping;
	totals->rows = path_totals_rows(&path->grouping);
	path->has_own_keys = given.by;
	path->grouping.options = (struct key_options){ .short_names = given.short_names,
						       .layer_depth = given.layer_depth };
	return 0;
}

struct question *path_question(struct mltrace *session, const struct mltrace_path_options *options)
{
	static const struct question_type type = { .tool = "pathstats",
						   .begin = begin,
						   .end = end,
						   .add_state = add_state,
						   .save = save,
						   .answer = answer,
						   .release = release };
	struct path *path = question_new(&type, sizeof(*path), session);

	if (!path || read_options(path, options) == 0)
		return path ? &path->question : NULL;
	question_free(&path->question);
	return NULL;
}

void path_question_follow(struct question *follower, struct question *leader)
{
	follower->follows = true;
	((struct path *)leader)->totals.follower = &((struct path *)follower)->totals;
}

int mltrace_path(struct mltrace *handle, const struct mltrace_path_options *options,
		 struct mltrace_table **table)
{
	return ask_for_table(handle, path_question(handle, options), table);
}
