/* Where a trace stands in its job, and among the inputs. */
#ifndef TRACE_ORIGIN_H
#define TRACE_ORIGIN_H

#include <stdbool.h>
#include <stdint.h>

struct origin {
	int64_t spare_rank;     /* what it goes by if it records no rank */
	int64_t world_size;     /* how many ranks its job has, or 0; known once a pass is over */
	int64_t numbered_ranks; /* how many its processes take from the spare one on, or 0 */
	bool has_own_ranks;     /* a saved state that did not need the spare one */
	bool is_listed;         /* it is in a directory or an archive */
	uint64_t file_hash;     /* of its name, size and first bytes, once a pass is over */
};

#endif
