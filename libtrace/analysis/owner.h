/* The op that an event is credited to, for `--by op`. */
#ifndef ANALYSIS_OWNER_H
#define ANALYSIS_OWNER_H

#include "spans/store.h"
#include "trace/details.h"

#define UNATTRIBUTED "(unattributed)"

/* XLA's kernels name their own op, in these details. */
#define OWNER_DETAILS (DETAIL_BIT(DETAIL_SCOPE) | DETAIL_BIT(DETAIL_HLO_OP))

/*
 * For each span: the nearest op at or outward of it, else the nearest annotation, else NO_SPAN.
 * The caller frees the list. NULL is a failure.
 */
uint32_t *owners_find(const struct store *store);

/* The op that an event names in its OWNER_DETAILS; empty if it names none. */
struct text owner_from_details(const struct details *details, const struct event *event);

/* The name of a span's owner, or UNATTRIBUTED. `span` may be NO_SPAN. */
struct text owner_name(const struct store *store, const uint32_t *owners, uint32_t span);

#endif
