/* What the readers of Nsight Systems' tables share. */
#ifndef READ_NSIGHT_NSIGHT_H
#define READ_NSIGHT_NSIGHT_H

#include "read/relay/relay.h"
#include "read/sqlite/strings.h"
#include "trace/cover.h"

#define CUPTI "CUPTI_ACTIVITY_KIND_"

enum nvtx_type {
	NVTX_MARK = 34,
	NVTX_THREAD_NAME = 39,
	NVTX_PUSH_POP = 59,
	NVTX_START_END = 60,
};

/* The ranges of XLA's around each launch, which tell what its kernels are. */
struct xla_ranges {
	struct names texts;
	struct cover covers[2]; /* of programs, and of thunks */
	struct map of_launch;   /* the number of each text, plus 1, in one half of a word */
};

struct nsight {
	struct database *database;
	struct relay *relay;
	struct strings strings;
	struct query threads;
	struct query processes;
	struct map workers; /* the owners that have device work */
	struct xla_ranges xla;
	bool has_machine;
	int64_t machine;    /* the first that was met */
	int64_t session_ns; /* its length, or NO_NUMBER */
};

/* A "globalTid" or "globalPid" has the thread in its lowest bits, then the process, then the
 * machine. */
static inline int64_t nsight_owner(int64_t global_id)
{
	return (int64_t)((uint64_t)global_id >> 24);
}

/* NULL is a failure. */
struct track *nsight_thread(struct nsight *nsight, int64_t global_tid);
/* Of a row of NVTX_EVENTS, which has the text or its id in these two cells. */
int nsight_range_text(struct nsight *nsight, const struct query *row, int column,
		      struct text *text);

int nsight_read_work(struct nsight *nsight);
/* After the work. */
int nsight_read_host(struct nsight *nsight);

int nsight_find_xla_ranges(struct nsight *nsight);
/* If XLA made this launch, says so of its kernel. */
void nsight_add_xla_args(const struct nsight *nsight, struct item *kernel, int64_t owner,
			 int64_t correlation);
void xla_ranges_release(struct xla_ranges *ranges);

#endif
