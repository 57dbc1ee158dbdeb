/* XStats, as arguments and as facts. */
#ifndef READ_XPLANE_STATS_H
#define READ_XPLANE_STATS_H

#include "base/xplane_tags.h"
#include "read/xplane/plane.h"
#include "read/xplane/programs.h"

/* 1, 0 if the stat has no value, or -1 if it is broken. */
int stat_decode(const struct plane *plane, struct text stat, struct arg *arg);

/* Adds the stat's mark, if it has one, and the facts that it bears on. False if it is broken. */
bool stat_add_traits(const struct plane *plane, struct text stat, unsigned *marks, uint64_t *facts);

static inline bool stat_is_category(const struct arg *arg)
{
	return arg->type == ARG_STRING && text_is(arg->key, "cat");
}

/*
 * Nearly every stat of an event is short, and begins with a key of one byte, at[3]. This is the
 * size of such a field, and 0 for anything else. WIRE_SLACK bytes must be readable past `end`.
 */
static inline size_t small_stat_size(const unsigned char *at, const char *end)
{
	uint32_t head = (uint32_t)load_word((const char *)at);
	size_t size = 2 + (size_t)at[1];

	return (head & 0x80FF80FF) == (XEVENT_STAT | XSTAT_METADATA_ID << 16) && size >= 4 &&
			       (ptrdiff_t)size <= end - (const char *)at
		       ? size
		       : 0;
}

/* What an event's `source` points to. */
struct event_source {
	const struct entry *entry;
	struct text stats; /* the event from its first stat on */
	uint64_t facts;    /* that those bear on */
	/* The op that its program gives it, unless a copy has recorded that; else NULL. */
	struct instruction *op;
};

int xplane_read_facts(struct facts *facts, const struct event *event, uint64_t wanted);
int xplane_each_arg(const struct event *event, arg_visitor *visit, void *context);

#endif
