#include "spans/audit/leads.h"

#include "base/bulk.h"

/* A unit of coarse time is about a millisecond, and the origin lies halfway. */
#define UNIT_BITS 30
#define MIDDLE (1 << 30)

static int find_block(struct leads *leads, uint64_t key, struct bulk bulk)
{
	uint64_t *place = map_insert(&leads->places, key);

	if (!place)
		return fail_memory(bulk.error);
	if (!*place && !bulk_push(bulk, &leads->blocks, (struct lead_block){ { 0 } }))
		return -1;
	if (!*place)
		*place = leads->blocks.count;
	leads->last_key = key;
	leads->last_place = *place;
	/* Ids that are scattered would take a block each. */
	leads->is_in_doubt |= leads->blocks.count > 1000 + leads->count / 16;
	return 0;
}

int leads_add(struct leads *leads, const struct span *span, int64_t id, struct bulk bulk)
{
	uint64_t key = (uint64_t)id / LEAD_BLOCK;

	if (!leads->count++)
		leads->origin = span->start - ((wide_picos)MIDDLE << UNIT_BITS);

	wide_picos coarse = (span->start - leads->origin) >> UNIT_BITS;

	leads->is_in_doubt |= coarse <= 0 || coarse > INT32_MAX;
	if (leads->is_in_doubt)
		return 0;
	if ((key != leads->last_key || !leads->last_place) && find_block(leads, key, bulk) < 0)
		return -1;

	int32_t *known =
		&leads->blocks.items[leads->last_place - 1].times[(uint64_t)id % LEAD_BLOCK];
	int32_t time = (int32_t)coarse;
	bool is_launch = span->kind == KIND_LAUNCH;

	if (is_launch ? *known < 0 : *known > 0)
		leads->is_in_doubt =
			(is_launch ? time + *known : *known - time) >= LEAD_MIN >> UNIT_BITS;
	if (is_launch ? *known <= 0 : !*known || *known < -time)
		*known = is_launch ? time : -time;
	return 0;
}

void leads_release(struct leads *leads)
{
	bulk_release(&leads->blocks);
	map_release(&leads->places);
}
