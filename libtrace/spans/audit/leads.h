/* A quick test of whether any work may start long before its launch, in four bytes an id. */
#ifndef SPANS_AUDIT_LEADS_H
#define SPANS_AUDIT_LEADS_H

#include "base/map.h"
#include "spans/span.h"

/* The profiler aligns a device's clock with the host's to far less than this. */
#define LEAD_MIN (10000 * PICOS_PER_US)
#define LEAD_BLOCK 256

/* For each of some ids in a row: 0, or a coarse time; that of work is negative. */
struct lead_block {
	int32_t times[LEAD_BLOCK];
};

/* All zeros is empty. */
struct leads {
	bool is_in_doubt;
	wide_picos origin;
	uint64_t count;
	ARRAY(struct lead_block) blocks;
	struct map places; /* of the blocks, plus 1 */
	uint64_t last_key;
	uint64_t last_place;
};

/* Takes a launch or device work, with its correlation id. */
int leads_add(struct leads *leads, const struct span *span, int64_t id, struct bulk bulk);
void leads_release(struct leads *leads);

#endif
