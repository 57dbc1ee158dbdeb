/*
 * The processes that wrote a log. Logs may have been joined, end to end or record by record, and
 * processes on different hosts or in containers may have the same pid.
 */
#ifndef READ_TORCH_TRACE_WRITERS_H
#define READ_TORCH_TRACE_WRITERS_H

#include "base/map.h"
#include "read/torch_trace/entry.h"
#include "trace/trace.h"

/* A phase that has begun. Its texts lie in `stacked`, from `at`: name, category, padded args. */
struct open_phase {
	struct record record;
	size_t at;
	uint64_t id_hash;
	bool may_have_ended;  /* among records that were lost since */
	wide_picos last_seen; /* before those */
};

struct writer {
	struct track *track;
	int64_t pid;
	int64_t rank; /* or NO_NUMBER */
	bool has_time;
	wide_picos now;      /* of its last event: a line's own time has no year and no zone */
	uint64_t first_hash; /* of its first phase's name and id */
	uint64_t damage_seen;
	ARRAY(struct open_phase) open;
	struct buffer stacked;
};

/* All zeros is empty. */
struct writers {
	ARRAY(struct writer) list;
	struct map latest; /* by pid, and by pid and rank: an index + 1 */
};

/* Who wrote an entry, until the next call. NULL is a failure. */
struct writer *writers_find(struct writers *writers, struct trace *trace,
			    const struct entry *entry);
/* After the last entry: ranks the processes as they would be ranked in files of their own. */
int writers_rank(const struct writers *writers, struct trace *trace);
void writers_release(struct writers *writers);

#endif
