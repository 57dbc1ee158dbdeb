#include "analysis/owner.h"

/* Fills `nearest` with the nearest span of a kind, for each span. */
static int find_nearest(const struct store *store, enum kind kind, uint32_t *nearest)
{
	for (uint32_t i = 0; i < store->spans.count; i++)
		nearest[i] = store->spans.items[i].kind == kind ? i : NO_SPAN;
	return store_inherit(store, nearest);
}

uint32_t *owners_find(const struct store *store)
{
	size_t count = store->spans.count;
	uint32_t *owners = calloc(count + 1, sizeof(*owners));
	uint32_t *annotations = calloc(count + 1, sizeof(*annotations));

	if (!owners || !annotations) {
		fail_memory(store->trace->error);
	} else if (find_nearest(store, KIND_OP, owners) == 0 &&
		   find_nearest(store, KIND_ANNOTATION, annotations) == 0) {
		for (size_t i = 0; i < count; i++)
			if (owners[i] == NO_SPAN)
				owners[i] = annotations[i];
		free(annotations);
		return owners;
	}
	free(annotations);
	free(owners);
	return NULL;
}

struct text owner_from_details(const struct details *details, const struct event *event)
{
	if (details_have(details, DETAIL_SCOPE))
		return buffer_text(&details->scope);
	if (details_have(details, DETAIL_HLO_OP))
		return buffer_text(&details->hlo_op);
	/* A TPU's event is the HLO op. */
	return event->flags & EVENT_NESTS ? event->name : TEXT("");
}

struct text owner_name(const struct store *store, const uint32_t *owners, uint32_t span)
{
	if (span == NO_SPAN || owners[span] == NO_SPAN)
		return TEXT(UNATTRIBUTED);
	return store_name(store, &store->spans.items[owners[span]]);
}
