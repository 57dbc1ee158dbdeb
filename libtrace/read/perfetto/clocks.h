/* The clocks that all sequences share, and the way from each to the trace's own. */
#ifndef READ_PERFETTO_CLOCKS_H
#define READ_PERFETTO_CLOCKS_H

#include "base/array.h"
#include "base/error.h"
#include "base/map.h"
#include "base/text.h"

/* A time, in nanoseconds unless it says otherwise. */
struct reading {
	uint32_t clock;
	int64_t time;
};

/* A clock whose id lies here belongs to one sequence. */
static inline bool clock_is_local(uint64_t id)
{
	return id >= 64 && id < 128;
}

/* All zeros is empty. */
struct clocks {
	uint32_t primary;               /* 0 for the default */
	struct map units;               /* of those that do not count nanoseconds */
	ARRAY(struct reading) readings; /* of each snapshot, and then one of clock 0 */
	ARRAY(struct clock_link) links;
};

/* What to add to a clock's times from some time on. */
struct clock_link {
	struct reading from;
	int64_t offset;
};

int clocks_add_snapshot(struct clocks *clocks, struct text snapshot, struct error *error);
/* Once all snapshots are in. */
int clocks_link(struct clocks *clocks, struct error *error);

/* False if it overflows. */
bool clocks_scale(const struct clocks *clocks, uint32_t clock, uint64_t count,
		  struct reading *reading);
/* On the trace's clock. A time on a clock that no snapshot ties to it stays as it is. */
int64_t clocks_convert(const struct clocks *clocks, struct reading reading);
/* The Unix time of the trace's zero, or NO_NUMBER. */
int64_t clocks_base_ns(const struct clocks *clocks);

void clocks_release(struct clocks *clocks);

#endif
