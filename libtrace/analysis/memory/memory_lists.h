/* What `memstats` keeps of each trace: a row for each pool, and the rows of one view of those. */
#ifndef ANALYSIS_MEMORY_MEMORY_LISTS_H
#define ANALYSIS_MEMORY_MEMORY_LISTS_H

#include <mltrace/memory.h>

#include "analysis/keys/keys.h"
#include "analysis/memory/history.h"

/* The keys that tell a pool of one trace from every other. All rows have them, after the user's. */
enum {
	POOL_RANK,
	POOL_NAME,
	POOL_FILE,
	POOL_PEAK,
	POOL_IDENTITY,
};

/* The other keys of a pool's own row, which has no figures. */
enum {
	POOL_START = POOL_IDENTITY,
	POOL_END,
	POOL_RESERVED,
	POOL_CAPACITY,
	POOL_PEAK_TIME,
	POOL_STEP,
	POOL_OP,
	POOL_RISE,
	POOL_REFUSED,
	POOL_STEPS,
	POOL_TRAITS,
	POOL_KEYS,
};

enum pool_traits {
	POOL_IS_RELATIVE = 1 << 0,
	POOL_LACKS_BLOCKS = 1 << 1,
	POOL_LOST_EVENTS = 1 << 2,
};

/* Of a row of owners. */
struct holding {
	uint64_t blocks;
	wide_picos bytes;
	wide_picos requested;
	wide_picos scratch;
	uint64_t steps;
	uint64_t last_step; /* plus 1, while its trace is added */
};

/* The key after the identity in a row of owners: what stands for the owner, if anything does. */
#define REMARK_KEY "remark"
#define OP_KEY "op"

struct memory_lists {
	enum mltrace_memory_view view;
	const struct grouping *grouping; /* of owners; else empty */
	size_t points;
	struct groups pools;
	struct groups
		details; /* owners, or the timeline. A key that is shown has its column's name. */
	struct memory_lists *follower; /* optional: it is added from the same history */
};

void memory_lists_init(struct memory_lists *lists, enum mltrace_memory_view view,
		       const struct grouping *grouping, size_t points);
int memory_lists_add(struct memory_lists *lists, const struct store *store);
void memory_lists_save(const struct memory_lists *lists, struct buffer *out);
int memory_lists_add_state(struct memory_lists *lists, struct state_reader *reader);
void memory_lists_release(struct memory_lists *lists);

#endif
