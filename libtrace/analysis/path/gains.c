/* The table of `pathstats --gains`. */

#include "analysis/path/path_totals.h"
#include "analysis/steps/stragglers.h"

/* Of each kind, so many ops with the most to save on the path. */
#define LEVERS_TRIED 3

enum {
	CHANGE,
	STEP,
	NEW,
	GAIN,
	SHARE,
	ESTIMATE,
	ON_PATH,
	MEANING,
	NAME,
};

const struct mltrace_column gain_columns[GAIN_COLUMNS] = {
	[CHANGE] = FIGURE_COLUMN("change", TEXT, NULL, 0, "as --what-if takes it"),
	[STEP] = FIGURE_COLUMN("step_ns", NANOSECONDS, NULL, 3, "the mean step, over all ranks"),
	[NEW] = FIGURE_COLUMN("new_ns", NANOSECONDS, NULL, 2, "the same, replayed with the change"),
	[GAIN] = FIGURE_COLUMN("gain_ns", NANOSECONDS, NULL, 0,
			       "the difference; those of several rows do not add up"),
	[SHARE] = FIGURE_COLUMN("gain_pct", PERCENT, "%", 0, "as a share of the step"),
	[ESTIMATE] = FIGURE_COLUMN(
		"estimate", TEXT, NULL, 0,
		"'at best' for a limit, 'about' for a forecast, 'if' where nothing says that it can be done"),
	[ON_PATH] = FIGURE_COLUMN(
		"path_ns", NANOSECONDS, "on path", 4,
		"what the change removes from the present path, per step; for a rank, the wait for it"),
	[MEANING] = FIGURE_COLUMN("meaning", TEXT, NULL, 1, "the change in words"),
	[NAME] = FIGURE_COLUMN("name", TEXT, NULL, 5, "the op that it concerns, if any"),
};

/* The words go before and after a name. */
static const struct {
	const char *estimate;
	const char *before;
	const char *after;
} wordings[WHAT_IF_KINDS] = {
	[IF_HOST] = { "at best",
		      "No time on the host: fewer launches, and less Python between them", "" },
	[IF_OVERHEAD] = { "at best", "Fewer launches, and less Python between them", "" },
	[IF_COMPUTE] = { "if", "All kernels twice as fast", "" },
	[IF_COMM] = { "at best", "Communication hidden behind compute", "" },
	[IF_COPY] = { "at best", "Copies hidden behind compute, or avoided", "" },
	[IF_INPUT] = { "about", "An input pipeline that has each batch ready", "" },
	[IF_ROOF] = { "at best", "", " at its roofline" },
	[IF_SYNC] = { "about", "No waiting for the device in ", "" },
	[IF_RANK] = { "at best", "Rank ", " on time for its collectives" },
};

struct trial {
	struct mltrace_table *table;
	struct path_totals *totals;
};

static int try_change(const struct trial *trial, struct what_if change, const struct lever *lever,
		      wide_picos on_path)
{
	struct replayer *replayer = &trial->totals->replayer;
	struct text name = lever ? lever->name : TEXT("");
	struct buffer text = { 0 };

	if (replay(replayer, &change, 1, lever) < 0)
		return -1;

	struct mean_step mean = mean_step_of(replayer, &change, 1);

	if (!mean.count)
		return 0;
	table_add_row(trial->table);
	table_set_time(trial->table, STEP, mean.length);
	table_set_time(trial->table, NEW, mean.new_length);
	table_set_time(trial->table, GAIN, mean.length - mean.new_length);
	table_set_share(trial->table, SHARE, mean.length - mean.new_length, mean.length);
	table_set_text(trial->table, ESTIMATE, text_of(wordings[change.kind].estimate));
	table_set_time(trial->table, ON_PATH, on_path / trial->totals->all.count);
	if (name.size)
		table_set_text(trial->table, NAME, name);
	what_if_spell(&text, &change, name);
	table_set_text(trial->table, CHANGE, buffer_text(&text));
	text.size = 0;
	buffer_add_string(&text, wordings[change.kind].before);
	if (change.kind == IF_RANK)
		buffer_add_i64(&text, change.rank);
	buffer_add_text(&text, name);
	buffer_add_string(&text, wordings[change.kind].after);
	table_set_text(trial->table, MEANING, buffer_text(&text));

	bool failed = text.failed;

	buffer_release(&text);
	return failed ? fail_memory(replayer->graph.bulk.error) : 0;
}

/* The one with the most on the path after `last`, which may be NULL; or NULL. */
static const struct lever *next_lever(const struct savings *savings, enum what_if_kind kind,
				      const struct lever *last)
{
	const struct lever *best = NULL;

	for (size_t i = 0; i < savings->levers.count; i++) {
		const struct lever *lever = &savings->levers.items[i];
		bool is_after = !last || lever->on_path < last->on_path ||
				(lever->on_path == last->on_path && lever > last);

		if (lever->kind == kind && is_after && lever->on_path > (best ? best->on_path : 0))
			best = lever;
	}
	return best;
}

static int try_levers(const struct trial *trial, enum what_if_kind kind)
{
	const struct lever *lever = NULL;

	for (int i = 0; i < LEVERS_TRIED &&
			(lever = next_lever(&trial->totals->replayer.savings, kind, lever));
	     i++)
		if (try_change(trial, (struct what_if){ .kind = kind }, lever, lever->on_path) < 0)
			return -1;
	return 0;
}

static int try_straggler(const struct trial *trial)
{
	struct replayer *replayer = &trial->totals->replayer;
	struct stragglers found = { 0 };
	int status = replayer->meetings ? stragglers_find(&found, &replayer->collectives,
							  replayer->graph.bulk.error)
					: 0;
	const struct straggler *worst =
		status < 0 || found.ranks < 2 ? NULL : stragglers_worst(&found);

	if (worst)
		status = try_change(trial,
				    (struct what_if){ .kind = IF_RANK, .rank = worst->member.rank },
				    NULL, worst->caused_wait);
	array_release(&found.members);
	return status;
}

int gains_fill(struct mltrace_table *table, struct path_totals *totals)
{
	const struct trial trial = { table, totals };
	const wide_picos *parts = totals->all.parts;
	const struct lever *input = next_lever(&totals->replayer.savings, IF_INPUT, NULL);
	wide_picos host =
		parts[PATH_HOST] + parts[PATH_LAUNCH] + parts[PATH_SYNC] + parts[PATH_GAP];
	bool has_launches = totals->traits & GRAPH_HAS_LAUNCHES;
	const struct {
		bool applies;
		struct what_if change;
		wide_picos on_path;
	} standard[] = {
		{ has_launches, { .kind = IF_HOST }, host },
		{ has_launches && input,
		  { .kind = IF_OVERHEAD },
		  host - (input ? input->on_path : 0) },
		{ totals->traits & GRAPH_HAS_WORK,
		  { .kind = IF_COMPUTE, .factor = UNCHANGED / 2 },
		  parts[PATH_COMPUTE] / 2 },
		{ totals->traits & GRAPH_HAS_COMM, { .kind = IF_COMM }, parts[PATH_COMM] },
		{ parts[PATH_COPY] > 0, { .kind = IF_COPY }, parts[PATH_COPY] },
	};

	if (!totals->all.count)
		return 0;
	for (size_t i = 0; i < COUNT_OF(standard); i++)
		if (standard[i].applies &&
		    try_change(&trial, standard[i].change, NULL, standard[i].on_path) < 0)
			return -1;
	return try_levers(&trial, IF_INPUT) < 0 || try_levers(&trial, IF_SYNC) < 0 ||
			       try_levers(&trial, IF_ROOF) < 0
		       ? -1
		       : try_straggler(&trial);
}
