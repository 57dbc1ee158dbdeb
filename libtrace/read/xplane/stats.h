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

/* Whether a stat of an event is short and begins with a small key, as nearly all do. */
static inline bool stat_is_small(const unsigned char *at, const unsigned char *end)
{
	return end - at >= 4 && at[0] == XEVENT_STAT && at[2] == XSTAT_METADATA_ID &&
	       (at[1] | at[3]) < 0x80 && at[1] >= 2 && at[1] <= end - at - 2;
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
