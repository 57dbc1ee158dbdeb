/*
 * Totals by key. A question says what its rows hold, and merging, regrouping, saving and loading
 * follow from that. Every figure is an integer, so that totals merge exactly and in any grouping.
 */
#ifndef RESULT_GROUPS_H
#define RESULT_GROUPS_H

#include "base/names.h"
#include "result/distribution.h"
#include "trace/trace.h"

#define GROUP_KEYS_MAX 24
#define ROW_SIZE_MAX 512

/* A figure's type, and how two become one. Saved states hold these numbers. */
enum rule {
	RULE_COUNT,        /* uint64_t, summed */
	RULE_SUM,          /* wide_picos, of time or anything else */
	RULE_MOST,         /* uint64_t */
	RULE_BITS,         /* uint64_t, joined */
	RULE_FIRST_TEXT,   /* uint64_t: 0, or 1 more than a text of the groups */
	RULE_DISTRIBUTION, /* struct distribution, with its histogram; one to a row at most */
	RULES,
};

struct measure {
	const char *name; /* in saved states, so it can never change */
	size_t offset;
	enum rule rule;
};

#define MEASURE(type, member, name, rule)                                                          \
	{                                                                                          \
		name, offsetof(type, member), RULE_##rule                                          \
	}

/* A row starts as zeros. */
struct row_type {
	size_t size;
	const struct measure *measures;
	size_t measure_count;
};

/* A key's value is a number, or that of a text of the groups; NO_NUMBER is null. */
struct group_key {
	const char *name; /* as for a measure */
	bool is_text;
};

/* Set the first three, and zero the rest. Rows are numbered as they were first met. */
struct groups {
	struct row_type type;
	size_t key_count;
	struct group_key keys[GROUP_KEYS_MAX]; /* only for saving, loading and regrouping */

	size_t count;
	ARRAY(int64_t) cells; /* for each row, its keys and then its figures */
	/* A row is found in one of two ways. A lone key that is a small number leads to it, plus 1.
	 */
	ARRAY(uint32_t) direct;
	size_t hashed; /* the rest */
	struct group_slot *slots;
	size_t slot_count;
	uint64_t seed;
	struct names texts;
	struct histograms histograms;
};

/* Finds or adds the row with a value for each key. */
int groups_row(struct groups *groups, const int64_t *key, uint32_t *row, struct error *error);
bool groups_find(const struct groups *groups, const int64_t *key, uint32_t *row);
/* Forgets the rows, but keeps their memory. */
void groups_clear(struct groups *groups);
void groups_release(struct groups *groups);

/* A row moves when another is added. */
static inline int64_t *groups_key(const struct groups *groups, size_t row)
{
	return groups->cells.items +
	       row * (groups->key_count + groups->type.size / sizeof(int64_t));
}

static inline void *groups_figures(const struct groups *groups, size_t row)
{
	return groups_key(groups, row) + groups->key_count;
}

/* Empty text is null. */
int groups_number(struct groups *groups, struct text text, int64_t *value, struct error *error);

static inline struct text groups_text(const struct groups *groups, int64_t value)
{
	return value == NO_NUMBER ? TEXT("") : names_text(&groups->texts, (uint32_t)value);
}

/* The place of a key among the groups' own, or -1. */
int groups_place(const struct groups *groups, const char *name);

/* Merges one row's figures into another's. Texts and histograms are left to the caller. */
void figures_merge(const struct row_type *type, void *into, const void *from);
/* Likewise, but ready for the entries of `from`'s histogram to be added. */
int groups_add(struct groups *groups, uint32_t row, const void *from, struct error *error);

/* Gives a row of `from` the keys that it has in `into`. */
typedef int key_mapper(void *context, const int64_t *from, int64_t *into);

/* Both have the same type of row, with no texts in it. With a NULL `map`, the keys stay as they
 * are. */
int groups_merge(struct groups *into, const struct groups *from, key_mapper *map, void *context,
		 struct error *error);

#endif
