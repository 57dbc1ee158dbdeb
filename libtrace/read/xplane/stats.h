/* XStats, as arguments. */
#ifndef READ_XPLANE_STATS_H
#define READ_XPLANE_STATS_H

#include "read/xplane/plane.h"

/* 1, 0 if the stat has no value, or -1 if it is broken. */
int stat_decode(const struct plane *plane, struct text stat, struct arg *arg);

/* Adds the stat's mark, if it has one. False if it is broken. */
bool stat_add_mark(const struct plane *plane, struct text stat, unsigned *marks);

static inline bool stat_is_category(const struct arg *arg)
{
	return arg->type == ARG_STRING && text_is(arg->key, "cat");
}

int xplane_each_arg(const struct event *event, arg_visitor *visit, void *context);

#endif
