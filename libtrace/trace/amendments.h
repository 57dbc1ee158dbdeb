/* What audits have found wrong with a trace's events. Every later pass delivers them put right. */
#ifndef TRACE_AMENDMENTS_H
#define TRACE_AMENDMENTS_H

#include "base/map.h"
#include "trace/cover.h"
#include "trace/event.h"

struct amendment {
	wide_picos shift; /* of the start */
	picos cut;        /* off the duration */
	unsigned flags;   /* enum event_flags */
};

/* All zeros is empty. */
struct amendments {
	unsigned audited; /* enum audit_checks */
	uint64_t retimed; /* how many events */
	ARRAY(struct amendment) items;
	struct map by_offset; /* an item's index, plus 1 */
	struct cover moved;   /* by track: where moved work was recorded, with its item */
	struct cover cut;     /* likewise, where cut work was said to end */
};

/* Finds or adds the amendment of the span at `offset`. NULL is a failure. */
struct amendment *amendments_at(struct amendments *amendments, uint64_t offset,
				struct error *error);

/* The amendment of the span at `offset`, or NULL. */
const struct amendment *amendments_find(const struct amendments *amendments, uint64_t offset);

/* For `moved` and `cut`: where a producer puts what it draws from one false time of some work. */
struct interval amendments_around(const struct amendments *amendments,
				  const struct amendment *amendment, uint32_t track,
				  wide_picos time);

/* Flows and annotations that a producer drew from the false times of work follow it. */
void amendments_apply(const struct amendments *amendments, struct event *event);
void amendments_release(struct amendments *amendments);

#endif
