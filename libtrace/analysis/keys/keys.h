/*
 * The keys that --by takes, in every tool. To add one, add an entry to the table in keys.c.
 *
 * A key is worked out in two steps. For each span it gives a raw number, cheaply and on any thread.
 * Once a trace is summed by those, each raw number is spelt out as the value that people see.
 */
#ifndef ANALYSIS_KEYS_KEYS_H
#define ANALYSIS_KEYS_KEYS_H

#include "analysis/keys/model.h"
#include "analysis/keys/python_stacks.h"
#include "result/groups.h"
#include "result/state.h"
#include "result/table.h"

/* What the rows of a table add up. */
enum subject_of_rows {
	ROWS_OF_WORK = 1 << 0,    /* kernels, or any other events, each for itself */
	ROWS_OF_CALLS = 1 << 1,   /* the host's calls */
	ROWS_OF_CHANGES = 1 << 2, /* work, in two runs */
};

/* All zeros is the defaults. */
struct key_options {
	bool short_names;
	unsigned stack_depth;
	size_t layer_depth;
};

#define STACK_DEPTH_USUAL 5

/* What keys share that is worked out once for a trace. */
enum key_aids {
	AID_STEPS = 1 << 0,
	AID_MARKERS = 1 << 1,
	AID_OWNERS = 1 << 2,
	AID_PROGRAMS = 1 << 3,
	AID_STACKS = 1 << 4,
	AID_MODEL = 1 << 5,
};

struct grouping;

/* The keys of one trace. All zeros may be released. */
struct keying {
	const struct grouping *grouping;
	struct trace *trace;
	const struct store *store; /* NULL if no key needs links, and nothing else does */
	bool names_launches;       /* a stand-in goes by its name as a launch */

	struct inherited ops; /* these two are the nearest of their kind outward */
	struct inherited annotations;
	struct cover programs; /* by process: each run, with its name */
	struct inherited creditors;
	struct python_stacks stacks;
	struct model model;
};

struct key {
	struct mltrace_column column;
	unsigned subjects;    /* enum subject_of_rows */
	uint64_t facts;       /* of the spans that are counted */
	uint64_t outer_facts; /* of their launches and ops */
	unsigned aids;
	/* The raw number; NO_NUMBER is null. `facts` is the list that has the span's. */
	int64_t (*of)(const struct keying *keying, const struct key *key, const int64_t *facts,
		      const struct span *span);
	/* Optional: the same for something that XLA's path to an op, a text of the trace, stands
	 * for. */
	int64_t (*of_scope)(const struct keying *keying, const struct span *span, uint32_t scope);
	/* Optional: the value of a text key. Without it, the raw number is that of a text of the
	 * trace. */
	int (*spell)(const struct keying *keying, int64_t raw, struct buffer *out);
	/* Optional: the value of a key that is a number. Without it, that is the raw one. */
	int64_t (*number)(const struct keying *keying, int64_t raw);
	bool is_verbatim;      /* no two raw numbers are spelt alike, unless names are shortened */
	const char *null_text; /* what stands for null, if anything does */
	const char *advice;    /* for a table in which it is always null */
};

/* The key for that subject at some place in the table; NULL past the last. */
const struct key *key_at(unsigned subject, size_t index);

/* The keys that a user chose, and the columns that go with them. It must not move. */
struct grouping {
	struct key_options options;
	struct key keys[GROUP_KEYS_MAX];
	size_t count;
	struct text arg_keys[ARG_KEYS_MAX];
	char arg_names[ARG_KEYS_MAX][256];
	struct mltrace_column columns[TABLE_COLUMNS_MAX];
	struct column_choice
		choice; /* key i is its column i, but for those that grouping_add() added */
};

/*
 * A tool's own list of columns. The keys in it are those of the table that have their names; the
 * table's other keys for the subject follow the list.
 */
struct tool_columns {
	const struct mltrace_column *own;
	size_t count;
	unsigned subject;
	/* Optional, and ended by zeros: the keys whose values the tool gives itself. */
	const struct key *given;
};

#define GIVEN_KEY(key_name, ...)                                                                   \
	{                                                                                          \
		.column.name = key_name, .subjects = 0, __VA_ARGS__                                \
	}

/* A `spell` for the names of kernels, which heeds --short. */
int key_spell_kernel(const struct keying *keying, int64_t raw, struct buffer *out);

/* For mltrace_*_column(). */
const struct mltrace_column *tool_column(struct tool_columns tool, size_t index);
/* As columns_choose(). It leaves `options` alone. */
int grouping_choose(struct grouping *grouping, struct tool_columns tool, const char *by,
		    const char *columns, struct error *error);
/* The place of a key, or -1. */
int grouping_place(const struct grouping *grouping, const char *name);
/* Adds a key that has no column, unless it is there. It gives its place. */
int grouping_add(struct grouping *grouping, unsigned subject, const char *name);
/* The same keys for rows of calls, where a call is its own op. False if one means nothing there. */
bool grouping_to_calls(struct grouping *calls, const struct grouping *work);
/* Takes out the first key, and its column. */
void grouping_drop_first(struct grouping *grouping);
/* Empty groups whose keys are these. */
struct groups grouping_groups(const struct grouping *grouping, struct row_type type);
/* Puts a row's keys into the last row of a table. */
void grouping_set_cells(const struct grouping *grouping, const struct groups *groups, size_t row,
			struct mltrace_table *table);
/* Warns of each key that is null in every row, if a setting of the profiler would help. */
int grouping_warn_of_nulls(const struct grouping *grouping, const struct groups *groups,
			   struct mltrace *session);

void grouping_save(const struct grouping *grouping, struct buffer *out);
struct key_options key_options_take(struct state_reader *reader);
/* Refuses a state whose options give the keys other values. */
int grouping_check_saved(const struct grouping *grouping, struct key_options saved,
			 struct state_reader *reader);

/* `kinds` are those of the spans that are counted. */
void grouping_add_needs(const struct grouping *grouping, const struct trace *trace, unsigned kinds,
			struct needs *needs);
bool grouping_uses_steps(const struct grouping *grouping);
/* Release the keying even if this fails. It may be set up again, with a store, if it had none. */
int keying_init(struct keying *keying, const struct grouping *grouping, struct trace *trace,
		const struct store *store);
void keying_release(struct keying *keying);

/* A raw number for each key. */
static inline void keying_read(const struct keying *keying, const int64_t *facts,
			       const struct span *span, int64_t *raw)
{
	const struct grouping *grouping = keying->grouping;

	for (size_t i = 0; i < grouping->count; i++)
		raw[i] = grouping->keys[i].of(keying, &grouping->keys[i], facts, span);
}

/* Sets a given key among a row's, if its column was chosen. */
static inline void grouping_give(const struct grouping *grouping, int64_t *key, size_t column,
				 int64_t value)
{
	for (size_t i = 0; i < grouping->choice.key_count; i++)
		if (grouping->choice.index[i] == column)
			key[i] = value;
}

/* Where rows are few: one key of a span, as its value in `totals`. `span` may be NULL, and `scope`
 * NO_TEXT. */
int keying_value(const struct keying *keying, size_t place, const struct span *span, uint32_t scope,
		 struct groups *totals, int64_t *value);
/* Adds a trace's groups, whose keys are raw, to totals from grouping_groups(). */
int keying_fold(const struct keying *keying, const struct groups *raw, struct groups *totals);

#endif
