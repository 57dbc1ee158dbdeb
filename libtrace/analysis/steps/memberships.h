/* What a trace's arguments say of the collective that a kernel or a call takes part in. */
#ifndef ANALYSIS_STEPS_MEMBERSHIPS_H
#define ANALYSIS_STEPS_MEMBERSHIPS_H

#include "trace/trace.h"

/* The texts are the same on every member. Each is a number in `texts`, and may be empty. */
struct membership {
	uint32_t group;
	uint32_t size;
	int64_t sequence; /* or NO_NUMBER */
};

/* All zeros is empty. */
struct memberships {
	ARRAY(struct membership) list;
	struct names texts;
	struct buffer group;
	struct buffer size;
};

/* Whether a host span of this name is a call of a collective, whose arguments may give its size. */
bool is_collective_call(struct text name);

/* Adds the event's membership, if it has one: 1, 0 or -1. */
int memberships_read(struct memberships *memberships, const struct event *event);
void memberships_release(struct memberships *memberships);

/* A send and its receive have two peers of their own, whatever the group. */
bool is_point_to_point(struct text group);

#endif
