/* The table of `roofstats`. */
#include "analysis/ask.h"
#include "analysis/roof/roof_totals.h"
#include "base/human.h"
#include "base/options.h"

/* The most that a name or a shape takes from the figures. */
#define TEXT_WIDTH 40

enum {
	COUNT = ROOF_KEYS,
	TIME,
	FLOPS,
	BYTES,
	FLOP_RATE,
	BYTE_RATE,
	BOUND,
	ROOF,
	GAIN,
	NO_FORMULA,
	FLOOR,
	INTENSITY,
	MFU,
	PEAK_FLOPS,
	PEAK_BYTES,
	COLUMN_COUNT,
};

static const struct mltrace_column columns[COLUMN_COUNT] = {
	[ROOF_NAME] = KEY_COLUMN("name", TEXT,
				 "the op or HLO instruction; for work with neither, the kernel"),
	[ROOF_SHAPE] =
		KEY_COLUMN("shape", TEXT, "the dimensions of its inputs; on a TPU, of its result"),
	[ROOF_DTYPE] = KEY_COLUMN("dtype", TEXT, "the type that it computes in"),
	[ROOF_KERNEL] = KEY_COLUMN("kernel", TEXT, "the kernel that has most of a call's time"),
	[COUNT] = FIGURE_COLUMN("count", INTEGER, NULL, 2, "how often it was called"),
	[TIME] = FIGURE_COLUMN(
		"time_ns", NANOSECONDS, NULL, 0,
		"its kernels, copies and fills; with no device, its time on the host"),
	[FLOPS] = FIGURE_COLUMN("flops", INTEGER, NULL, 7,
				"of matrix work, with a multiply-add as two"),
	[BYTES] = FIGURE_COLUMN("bytes", BYTES, "bytes", 6,
				"each input read once, and each output written once"),
	[FLOP_RATE] = FIGURE_COLUMN("tflop_per_s", REAL, "TFLOP/s", 3,
				    "flops over the time of the calls that have a formula"),
	[BYTE_RATE] = FIGURE_COLUMN("gb_per_s", REAL, "GB/s", 4,
				    "likewise for bytes; a GB is 10^9 of them"),
	[BOUND] = FIGURE_COLUMN("bound", TEXT, NULL, 1,
				"compute or memory: the peak that sets the floor"),
	[ROOF] = FIGURE_COLUMN("roof_pct", PERCENT, "roof %", 0,
			       "the floor as a share of the time; a cache can take it past 100"),
	[GAIN] = FIGURE_COLUMN("gain_ns", NANOSECONDS, NULL, 0,
			       "the time less the floor: the most that tuning could save"),
	[NO_FORMULA] = FIGURE_COLUMN("no_formula_ns", NANOSECONDS, "no formula", 8,
				     "the part of the time whose cost is unknown"),
	[FLOOR] = EXTRA_COLUMN("floor_ns", NANOSECONDS,
			       "the time that it would take at the device's peaks"),
	[INTENSITY] = EXTRA_COLUMN("flops_per_byte", REAL, "its arithmetic intensity"),
	[MFU] = EXTRA_COLUMN("mfu_pct", PERCENT,
			     "its matrix work, of all that the devices could do in the steps"),
	[PEAK_FLOPS] = EXTRA_COLUMN("peak_tflop_per_s", REAL,
				    "the device's peak for its type; of several, the highest"),
	[PEAK_BYTES] = EXTRA_COLUMN("peak_gb_per_s", REAL, "likewise for its memory"),
};

static int spell_dtype(const struct keying *keying, int64_t raw, struct buffer *out)
{
	(void)keying;
	buffer_add_text(out, dtype_name((enum dtype)raw));
	return 0;
}

static const struct key given_keys[] = {
	GIVEN_KEY("name", .null_text = ""),
	GIVEN_KEY("shape", .outer_facts = FACT(SHAPE)),
	GIVEN_KEY("dtype", .spell = spell_dtype),
	GIVEN_KEY("kernel", .spell = key_spell_kernel),
	{ .of = NULL },
};

static const struct tool_columns tool = { columns, COLUMN_COUNT, ROWS_OF_WORK, given_keys };

struct roofline {
	struct question question;
	struct grouping grouping;
	struct roof_totals totals;
};

const struct mltrace_column *mltrace_roofline_column(size_t index)
{
	return tool_column(tool, index);
}

/* Why the rows together have no MFU, or NULL if they have one. */
static const char *why_no_mfu(const struct roof_sums *all, const struct roof_totals *totals)
{
	if (all->traits & ROOF_MATRIX_LACKS_PEAK)
		return "that needs --peak-tflops";
	if (totals->step_time <= 0)
		return "that needs steps, which --step-marker can name";
	if (all->lost_matrix_time > all->time / 10)
		return "over a tenth of the time is matrix work with no formula";
	return all->matrix_time ? NULL : "the steps have no matrix work with a formula";
}

/* `step_time` is 0 if there is no MFU. */
static void set_figures(struct mltrace_table *table, const struct roof_sums *sums,
			wide_picos step_time)
{
	table_set_number(table, COUNT, sums->count);
	table_set_time(table, TIME, sums->time);
	table_set_time(table, NO_FORMULA, sums->time - sums->costed_time);
	if (!(sums->traits & ROOF_HAS_FORMULA))
		return;
	table_set_number(table, FLOPS, sums->flops);
	table_set_number(table, BYTES, sums->bytes);
	if (sums->bytes > 0)
		table_set_real(table, INTENSITY, (double)sums->flops / (double)sums->bytes);
	if (sums->costed_time > 0) {
		table_set_real(table, FLOP_RATE, (double)sums->flops / (double)sums->costed_time);
		table_set_real(table, BYTE_RATE,
			       1000 * (double)sums->bytes / (double)sums->costed_time);
	}
	if (step_time)
		table_set_share(table, MFU, sums->matrix_time, step_time);
	if (!(sums->traits & ROOF_HAS_FLOOR) || sums->floored_time <= 0)
		return;
	table_set_text(table, BOUND,
		       sums->compute_floor > sums->floor / 2 ? TEXT("compute") : TEXT("memory"));
	table_set_share(table, ROOF, sums->floor, sums->floored_time);
	table_set_time(table, GAIN, sums->floored_time - sums->floor);
	table_set_time(table, FLOOR, sums->floor);
	if (sums->peak_flops)
		table_set_real(table, PEAK_FLOPS, (double)sums->peak_flops / 1e12);
	if (sums->peak_bytes)
		table_set_real(table, PEAK_BYTES, (double)sums->peak_bytes / 1e9);
}

static double percent(wide_picos part, wide_picos whole)
{
	return whole > 0 ? 100 * (double)part / (double)whole : 0;
}

static void add_footers(struct mltrace_table *table, const struct roof_sums *all,
			const struct roof_totals *totals)
{
	enum {
		DEVICES_SHOWN = 4
	};
	struct buffer line = { 0 };

	buffer_printf(&line, "%.1f%% of the ", percent(all->time - all->costed_time, all->time));
	human_time(&line, all->time);
	buffer_add_string(&line, all->traits & ROOF_ON_HOST ? " on the host" : " of device time");
	buffer_add_string(&line, " has no formula");
	if (all->short_time)
		buffer_printf(&line, "; %.1f%% is in calls under 5 us, where launch cost rules",
			      percent(all->short_time, all->time));
	table_take_footer(table, &line);
	if (why_no_mfu(all, totals))
		buffer_printf(&line, "no MFU: %s", why_no_mfu(all, totals));
	else
		buffer_printf(&line, "MFU %s%.3g%%, with any recomputed passes",
			      all->lost_matrix_time ? "at least " : "",
			      percent(all->matrix_time, totals->step_time));
	table_take_footer(table, &line);
	for (uint32_t i = 0; i < names_count(&totals->devices) && i < DEVICES_SHOWN; i++) {
		buffer_add_string(&line, "on ");
		buffer_add_text(&line, names_text(&totals->devices, i));
		table_take_footer(table, &line);
	}
}

static int explain(struct mltrace *session, const struct roof_totals *totals,
		   const struct roof_sums *all)
{
	if (!totals->rows.count)
		return session_warn(session, "no work or op was recorded or selected");
	if (!(all->traits & ROOF_HAS_FORMULA))
		return session_warn(
			session, "no call has a known cost: %s",
			session_advice(
				session,
				"PyTorch records shapes with record_shapes=True, outside CUDA graphs, and JAX and TensorFlow keep their programs in the .xplane.pb"));
	if ((all->traits & ROOF_LACKS_PEAK) && !(all->traits & ROOF_ON_HOST) &&
	    session_warn(
		    session,
		    "the peaks of a device, or of a type on it, are unknown; give --peak-tflops and --peak-gb-per-s") <
		    0)
		return -1;
	if (all->flops > INT64_MAX || all->bytes > INT64_MAX)
		return session_warn(session,
				    "flops and bytes are left empty where they exceed 63 bits");
	return grouping_warn_of_nulls(totals->grouping, &totals->rows, session);
}

static int answer(struct question *question, struct mltrace_table **result)
{
	const struct roof_totals *totals = &((struct roofline *)question)->totals;
	struct mltrace_table *table =
		table_new(totals->grouping->columns, &totals->grouping->choice);
	struct roof_sums all = { 0 };

	for (size_t row = 0; row < totals->rows.count; row++)
		figures_merge(&roof_row_type, &all, groups_figures(&totals->rows, row));

	bool has_costs = table && (all.traits & ROOF_HAS_FORMULA);

	for (size_t row = 0; row < totals->rows.count && has_costs; row++) {
		table_add_row(table);
		grouping_set_cells(totals->grouping, &totals->rows, row, table);
		set_figures(table, groups_figures(&totals->rows, row),
			    why_no_mfu(&all, totals) ? 0 : totals->step_time);
	}
	if (has_costs) {
		table_set_look(table,
			       &(struct table_look){ .widths = { [ROOF_NAME] = TEXT_WIDTH,
								 [ROOF_SHAPE] = TEXT_WIDTH,
								 [ROOF_KERNEL] = TEXT_WIDTH } });
		add_footers(table, &all, totals);
	}
	if (table_finish(table, "gain_ns,time_ns", result, &question->session->error) < 0)
		return -1;
	return explain(question->session, totals, &all);
}

static int begin(const struct question *question, void *scan, struct trace *trace,
		 struct needs *needs)
{
	(void)scan;
	roof_totals_add_needs(&((const struct roofline *)question)->totals, trace, needs);
	return 0;
}

static int end(struct question *question, void *scan, struct trace *trace,
	       const struct store *store)
{
	(void)scan;
	(void)trace;
	return roof_totals_add(&((struct roofline *)question)->totals, store);
}

static int add_state(void *question, struct state_reader *reader)
{
	return roof_totals_add_state(&((struct roofline *)question)->totals, reader);
}

static void save(struct question *question, struct buffer *out)
{
	roof_totals_save(&((struct roofline *)question)->totals, out);
}

static void release(struct question *question)
{
	roof_totals_release(&((struct roofline *)question)->totals);
}

struct question *roofline_question(struct mltrace *session,
				   const struct mltrace_roofline_options *options)
{
	static const struct question_type type = { .tool = "roofstats",
						   .begin = begin,
						   .end = end,
						   .add_state = add_state,
						   .save = save,
						   .answer = answer,
						   .release = release };
	struct roofline *roofline = question_new(&type, sizeof(*roofline), session);
	struct error *error = &session->error;
	struct mltrace_roofline_options given;

	if (!roofline || options_copy(&given, sizeof(given), options, error) < 0 ||
	    given_peaks_parse(&roofline->totals.given, given.peak_tflops, given.peak_gb_per_s,
			      error) < 0 ||
	    grouping_choose(&roofline->grouping, tool, given.by ? given.by : "name,shape,dtype",
			    given.columns, error) < 0) {
		free(roofline);
		return NULL;
	}
	struct column_choice *choice = &roofline->grouping.choice;

	if (!choice->key_count && !columns_include(choice, MFU)) {
		choice->index[choice->count++] = MFU;
		choice->mask |= (uint64_t)1 << MFU;
	}
	roofline->grouping.options = (struct key_options){ .short_names = given.short_names,
							   .layer_depth = given.layer_depth };
	roofline->totals.grouping = &roofline->grouping;
	roofline->totals.rows = grouping_groups(&roofline->grouping, roof_row_type);
	return &roofline->question;
}

int mltrace_roofline(struct mltrace *handle, const struct mltrace_roofline_options *options,
		     struct mltrace_table **table)
{
	return ask_for_table(handle, roofline_question(handle, options), table);
}
