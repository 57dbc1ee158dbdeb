/* The table of `compilestats`. */
#include <mltrace/compiles.h>
#include <stdlib.h>

#include "analysis/ask.h"
#include "analysis/compiles/compile_totals.h"
#include "base/human.h"
#include "base/options.h"
#include "base/platform.h"
#include "result/table.h"
#include "trace/compile_marks.h"
#include "trace/session.h"

/* The keys come first, numbered as enum compile_key. */
enum {
	COUNT = COMPILE_KEY_COUNT,
	TOTAL,
	SELF,
	SELF_SHARE,
	OUTCOME,
	RECOMPILES,
	GRAPH_BREAKS,
	CACHE_HITS,
	CACHE_MISSES,
	SOURCE,
	RECOMPILE_REASON,
	GRAPH_BREAK_REASON,
	FAILURE,
	COLUMN_COUNT,
};

#define OF_FRAME MLTRACE_COLUMN_ON_REQUEST
#define FRAME_COLUMNS                                                                              \
	"outcome,recompiles,graph_breaks,cache_hits,cache_misses,source,recompile_reason,"         \
	"graph_break_reason,failure"

static const struct mltrace_column columns[COLUMN_COUNT] = {
	{ "frame", MLTRACE_TEXT, MLTRACE_COLUMN_KEY, "PyTorch's compile id, or XLA's module", NULL,
	  0 },
	{ "phase", MLTRACE_TEXT, MLTRACE_COLUMN_KEY, "the part of the compiler", NULL, 0 },
	{ "rank", MLTRACE_INTEGER, MLTRACE_COLUMN_KEY, "the rank that compiled", NULL, 0 },
	{ "count", MLTRACE_INTEGER, 0, "how often it was entered from outside", NULL, 2 },
	{ "total_ns", MLTRACE_NANOSECONDS, 0, "its time, with the phases inside it", NULL, 0 },
	{ "self_ns", MLTRACE_NANOSECONDS, 0, "its time without them", NULL, 1 },
	{ "self_pct", MLTRACE_PERCENT, 0, "its share of the self time of all rows", NULL, 3 },
	{ "outcome", MLTRACE_TEXT, OF_FRAME, "by frame: compiled, skipped, failed or unfinished",
	  NULL, 0 },
	{ "recompiles", MLTRACE_INTEGER, OF_FRAME, "by frame: earlier compiles of the same code",
	  NULL, 0 },
	{ "graph_breaks", MLTRACE_INTEGER, OF_FRAME, "by frame: breaks of its graph", "breaks", 4 },
	{ "cache_hits", MLTRACE_INTEGER, OF_FRAME, "by frame: graphs found in a cache", "hits", 5 },
	{ "cache_misses", MLTRACE_INTEGER, OF_FRAME, "by frame: graphs not found there", "misses",
	  6 },
	{ "source", MLTRACE_TEXT, OF_FRAME, "by frame: its function, file and line", NULL, 0 },
	{ "recompile_reason", MLTRACE_TEXT, OF_FRAME, "by frame: the guards that failed", NULL, 0 },
	{ "graph_break_reason", MLTRACE_TEXT, OF_FRAME,
	  "by frame: the first break's place and cause", NULL, 0 },
	{ "failure", MLTRACE_TEXT, OF_FRAME, "by frame: the exception that ended it", NULL, 0 },
};

struct compiles {
	struct question question;
	struct column_choice choice;
	const char *frame;
	struct compile_totals totals;
};

const struct mltrace_column *mltrace_compiles_column(size_t index)
{
	return index < COLUMN_COUNT ? &columns[index] : NULL;
}

/* The worst, if the row stands for several ranks; NULL if none is known. */
static const char *outcome_of(const struct compile_row *frame)
{
	if (frame->remarks[REMARK_IS_FAILED])
		return REMARK_FAILED;
	if (frame->is_unfinished)
		return PHASE_UNFINISHED;
	if (frame->remarks[REMARK_IS_SKIPPED])
		return REMARK_SKIPPED;
	return frame->remarks[REMARK_IS_COMPILED] ? REMARK_COMPILED : NULL;
}

static void set_remarks(struct mltrace_table *table, const struct groups *rows,
			const struct compile_row *frame)
{
	static const uint8_t details[][2] = { { SOURCE, REMARK_IS_SOURCE },
					      { RECOMPILE_REASON, REMARK_IS_RECOMPILE },
					      { GRAPH_BREAK_REASON, REMARK_IS_GRAPH_BREAK },
					      { FAILURE, REMARK_IS_FAILED } };
	const char *outcome = outcome_of(frame);

	for (size_t i = 0; i < COUNT_OF(details); i++)
		if (frame->details[details[i][1]])
			table_set_text(
				table, details[i][0],
				groups_text(rows, (int64_t)frame->details[details[i][1]] - 1));
	if (!outcome)
		return;
	table_set_text(table, OUTCOME, text_of(outcome));
	table_set_integer(table, GRAPH_BREAKS, (int64_t)frame->remarks[REMARK_IS_GRAPH_BREAK]);
	table_set_integer(table, CACHE_HITS, (int64_t)frame->remarks[REMARK_IS_CACHE_HIT]);
	table_set_integer(table, CACHE_MISSES, (int64_t)frame->remarks[REMARK_IS_CACHE_MISS]);
}

static void set_frame(struct mltrace_table *table, const struct compile_totals *totals, size_t row)
{
	const struct compile_row *remarks = compile_totals_remarks(totals, row);
	struct text id =
		groups_text(&totals->rows, groups_key(&totals->rows, row)[COMPILE_KEY_FRAME]);
	const char *slash = find_last_byte(id.data, '/', id.size);
	int64_t recompiles;

	if (id.size)
		table_set_text(table, COMPILE_KEY_FRAME, id);
	if (id.size && remarks && remarks->is_module)
		table_set_integer(table, RECOMPILES,
				  remarks->most_compiles ? (int64_t)remarks->most_compiles - 1 : 0);
	else if (slash && text_to_i64(text_between(slash + 1, text_end(id)), &recompiles))
		table_set_integer(table, RECOMPILES, recompiles);
	if (remarks)
		set_remarks(table, &totals->rows, remarks);
}

static void add_row(struct mltrace_table *table, const struct compile_totals *totals, size_t index,
		    wide_picos whole)
{
	const struct compile_row *row = groups_figures(&totals->rows, index);
	const int64_t *key = groups_key(&totals->rows, index);

	table_add_row(table);
	if (compile_totals_by(totals, COMPILE_KEY_FRAME))
		set_frame(table, totals, index);
	if (compile_totals_by(totals, COMPILE_KEY_PHASE))
		table_set_text(table, COMPILE_KEY_PHASE,
			       groups_text(&totals->rows, key[COMPILE_KEY_PHASE]));
	if (compile_totals_by(totals, COMPILE_KEY_RANK))
		table_set_integer(table, COMPILE_KEY_RANK, key[COMPILE_KEY_RANK]);
	table_set_integer(table, COUNT, (int64_t)row->count);
	table_set_time(table, TOTAL, row->total);
	table_set_time(table, SELF, row->self);
	table_set_share(table, SELF_SHARE, row->self, whole);
}

static void write_footer(struct buffer *line, const struct compile_counts *compiles,
			 wide_picos whole)
{
	buffer_add_string(line, "Total: ");
	human_time(line, whole);
	buffer_printf(line, ". Compiles: %llu profiled, %llu failed, %llu ignored",
		      (unsigned long long)compiles->profiled, (unsigned long long)compiles->failed,
		      (unsigned long long)compiles->ignored);
	if (compiles->filtered)
		buffer_printf(line, "; %llu left out by --frame",
			      (unsigned long long)compiles->filtered);
	buffer_add_byte(line, '.');
}

static const struct compile_row *row_at(const struct compile_totals *totals, size_t row)
{
	return groups_figures(&totals->rows, row);
}

/* PyTorch's ids show a recompile, but the names of XLA's modules do not. */
static bool has_modules(const struct compile_totals *totals)
{
	for (size_t i = 0; i < totals->rows.count; i++)
		if (row_at(totals, i)->is_module)
			return true;
	return false;
}

/* People get the columns that have something to say, and a frame's remarks only once. */
static void set_look(struct mltrace_table *table, const struct compile_totals *totals,
		     const struct column_choice *choice)
{
	struct table_look look = { 0 };
	bool by_phase = compile_totals_by(totals, COMPILE_KEY_PHASE);

	for (size_t i = 0; i < choice->count; i++) {
		size_t column = choice->index[i];
		bool is_shown = column < OUTCOME;

		if ((column != RECOMPILES || has_modules(totals)) && column != GRAPH_BREAK_REASON &&
		    !by_phase)
			for (size_t row = 0; !is_shown && row < mltrace_table_rows(table); row++)
				is_shown = mltrace_table_integer(table, row, i) ||
					   *mltrace_table_text(table, row, i, NULL);
		if (is_shown)
			look.columns[look.count++] = (uint8_t)column;
	}
	table_set_look(table, &look);
}

static int explain_empty(const struct compile_totals *totals, struct mltrace *session)
{
	if (totals->has_phases)
		return session_warn(
			session,
			"nothing to count: the selection matches no phase; --by frame,phase alone shows what there is");
	return session_warn(
		session,
		"nothing to count: nothing was compiled while this was recorded; profile the first call, set TORCH_TRACE, or use compilestats --record");
}

static int answer(struct question *question, struct mltrace_table **result)
{
	const struct compile_totals *totals = &((struct compiles *)question)->totals;
	const struct column_choice *choice = &((struct compiles *)question)->choice;
	struct mltrace *session = question->session;
	struct mltrace_table *table = table_new(columns, choice);
	struct buffer footer = { 0 };
	wide_picos whole = 0;

	if (!table)
		return fail_memory(&session->error);
	for (size_t i = 0; i < totals->rows.count; i++)
		whole += row_at(totals, i)->self;
	for (size_t i = 0; i < totals->rows.count; i++)
		if (row_at(totals, i)->count)
			add_row(table, totals, i, whole);
	set_look(table, totals, choice);
	write_footer(&footer, &totals->compiles, whole);
	table_add_footer(table, buffer_text(&footer));

	int status = footer.failed ? fail_memory(&session->error) : 0;

	buffer_release(&footer);
	if (!status && !mltrace_table_rows(table))
		status = explain_empty(totals, session);
	if (!status)
		return table_finish(table, columns[TOTAL].name, result, &session->error);
	mltrace_table_free(table);
	return -1;
}

static int choose_columns(struct column_choice *choice, const char *by, struct error *error)
{
	if (columns_choose(choice, columns, COLUMN_COUNT, by, NULL, error) < 0)
		return -1;
	return columns_include(choice, COMPILE_KEY_FRAME)
		       ? columns_choose(choice, columns, COLUMN_COUNT, by, FRAME_COLUMNS, error)
		       : 0;
}

static int begin(const struct question *question, void *scan, struct trace *trace,
		 struct needs *needs)
{
	(void)question;
	(void)scan;
	(void)trace;
	clues_add_needs(needs);
	return 0;
}

static int end(struct question *question, void *clues, struct trace *trace,
	       const struct store *store)
{
	if (store && clues_add_store(clues, store) < 0)
		return -1;
	return compile_totals_add(&((struct compiles *)question)->totals, trace, clues);
}

static void save(struct question *question, struct buffer *out)
{
	const struct compiles *compiles = (struct compiles *)question;

	state_put_text(out, text_of(compiles->frame));
	compile_totals_save(&compiles->totals, out);
}

static int add_state(void *question, struct state_reader *reader)
{
	struct compiles *compiles = question;

	if (!text_is(state_take_text(reader), compiles->frame))
		return state_refuse(reader, "with another --frame");
	return compile_totals_add_state(&compiles->totals, reader);
}

static void release(struct question *question)
{
	compile_totals_release(&((struct compiles *)question)->totals);
}

static const struct question_type type = {
	.tool = "compilestats",
	.scan_size = sizeof(struct clues),
	.begin = begin,
	.add_rows = clues_add_rows,
	.end = end,
	.release_scan = clues_release,
	.add_state = add_state,
	.save = save,
	.answer = answer,
	.release = release,
};

struct question *compiles_question(struct mltrace *session,
				   const struct mltrace_compiles_options *options)
{
	struct compiles *compiles = question_new(&type, sizeof(*compiles), session);
	struct error *error = &session->error;
	struct mltrace_compiles_options given;
	struct pattern *frames;

	if (!compiles || options_copy(&given, sizeof(given), options, error) < 0 ||
	    choose_columns(&compiles->choice, given.by ? given.by : "phase", error) < 0 ||
	    (session->selection.kinds &&
	     fail_usage(error, "--kind: phases have no kinds; --name picks some") < 0) ||
	    phases_frame_pattern(&frames, given.frame, error) < 0) {
		free(compiles);
		return NULL;
	}
	compiles->frame = given.frame ? given.frame : "";
	compiles->totals =
		compile_totals_of(compiles->choice.mask & ((1U << COMPILE_KEY_COUNT) - 1));
	compiles->totals.frames = frames;
	return &compiles->question;
}

int mltrace_compiles(struct mltrace *handle, const struct mltrace_compiles_options *options,
		     struct mltrace_table **table)
{
	return ask_for_table(handle, compiles_question(handle, options), table);
}
