/*
 * What each host thread was doing at each moment, in one word: the outermost op, else the runtime
 * call, else the innermost annotation, else the innermost Python frame.
 */
#ifndef ANALYSIS_HOST_ACTIVITY_H
#define ANALYSIS_HOST_ACTIVITY_H

#include "spans/inherited.h"
#include "spans/store.h"

#define NO_NAME UINT32_MAX

struct stretch {
	wide_picos start;
	picos duration;
	uint32_t track;
	uint32_t span;
};

struct host_share {
	uint32_t name; /* NO_NAME for time in which nothing was recorded */
	wide_picos time;
};

enum {
	HOST_LAYERS = 2
};

struct host_activity {
	const struct span *spans;
	/* Ops, calls and annotations, then Python frames: each by track, then time, and disjoint.
	 */
	ARRAY(struct stretch) layers[HOST_LAYERS];
	size_t hints[2 * HOST_LAYERS]; /* where the last searches ended: for a track, and for its
					  fallback */
	struct inherited origins;      /* the track on which a chain of causes begins */
				       /* The answer to the last question. */
	ARRAY(struct host_share) shares;
	uint32_t *places; /* by name: its place in `shares`, from 1 */
	size_t name_count;
};

/* An op that `inside` matches, if that is not NULL, counts as an annotation. Release the activity
 * even if this fails. */
int host_activity_init(struct host_activity *activity, const struct store *store,
		       const struct pattern *inside);
void host_activity_release(struct host_activity *activity);

/* The span that names a moment, or NO_SPAN. It lowers `until` to when that stops being so. See
 * below for `fallback`. */
uint32_t host_activity_at(struct host_activity *activity, uint32_t track, uint32_t fallback,
			  wide_picos time, wide_picos *until);

/*
 * Fills `shares` with what a track did from `start` to `end`. Where it did nothing, it may have
 * been waiting for `fallback`, whose doings count instead. False if memory is short.
 */
bool host_activity_split(struct host_activity *activity, uint32_t track, uint32_t fallback,
			 wide_picos start, wide_picos end);

#endif
