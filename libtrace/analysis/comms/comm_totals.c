#include "analysis/comms/comm_totals.h"

#include "analysis/steps/collective_state.h"
#include "result/saved_groups.h"
#include "spans/instructions.h"

/* How far outward from a kernel the call that describes it may be. */
#define CALL_REACH 6
#define FIGURE(member, rule) MEASURE(struct stay_sums, member, #member, rule)

static const struct measure measures[] = {
	FIGURE(stays, COUNT), FIGURE(time, SUM),        FIGURE(bytes, MOST),
	FIGURE(ranks, MOST),  FIGURE(collective, MOST), FIGURE(traits, BITS),
};

const struct row_type stay_row_type = { sizeof(struct stay_sums), measures, COUNT_OF(measures) };

struct adder {
	struct comm_totals *totals;
	const struct store *store;
	struct error *error;
	struct keying keying;
	struct buffer scratch;
};

void comm_totals_init(struct comm_totals *totals, const struct grouping *grouping)
{
	static const struct group_key turns[TURN_KEYS] = { { "series_by_size", true },
							   { "place_by_size", false },
							   { "series_by_order", true },
							   { "place_by_order", false } };

	*totals = (struct comm_totals){ .grouping = grouping,
					.stays = grouping_groups(grouping, stay_row_type) };
	memcpy(totals->stays.keys + grouping->count, turns, sizeof(turns));
	totals->stays.key_count += TURN_KEYS;
}

void comm_totals_add_needs(const struct comm_totals *totals, const struct trace *trace,
			   struct needs *needs)
{
	device_work_add_needs(needs);
	collectives_add_needs(needs);
	needs->reads_setting = true;
	needs_add_facts(needs, KINDS_HOST | KIND_BIT(KIND_KERNEL), FACT(TRANSFER));
	needs_add_facts(needs, KIND_BIT(KIND_KERNEL), FACTS_OF_INSTRUCTION);
	grouping_add_needs(totals->grouping, trace, KINDS_HOST | KIND_BIT(KIND_KERNEL), needs);
}

/* By the nearest record that knows the group's size, else the nearest of any, else the name. */
static struct transfer transfer_of(struct adder *adder, uint32_t index)
{
	const struct store *store = adder->store;
	const struct span *work = &store->spans.items[index];
	const struct program_op *op = instruction_of(store, work, &adder->scratch);
	struct transfer found = { .bytes = -1, .group = NO_TEXT };

	if (op && op->transfer.collective)
		return op->transfer;
	for (int depth = 0; depth <= CALL_REACH && index != NO_SPAN && !found.ranks; depth++) {
		struct transfer said;

		if (store_record(store, &store->spans.items[index], FACT_TRANSFER, &said) &&
		    (said.ranks || found.bytes < 0))
			found = said;
		index = span_outer(&store->spans.items[index]);
	}
	if (!found.collective)
		found.collective = collective_named(store_name(store, work));
	return found;
}

static int spell_turn(struct adder *adder, const struct matching *matching, struct turn turn,
		      const struct span *span, int64_t *key)
{
	int64_t base_ns = adder->store->trace->base_ns;

	if (turn.series != NO_SERIES) {
		key[1] = turn.place;
		return groups_number(&adder->totals->stays,
				     names_text(&matching->keys, turn.series), key, adder->error);
	}
	key[0] = NO_NUMBER;
	key[1] = (int64_t)(picos_round_ns(span->start) + (base_ns == NO_NUMBER ? 0 : base_ns));
	return 0;
}

static struct text group_of(const struct store *store, const struct span *span,
			    const struct transfer *transfer)
{
	if (transfer->group != NO_TEXT)
		return store_text(store, transfer->group);
	return transfer->ranks || (span->flags & EVENT_XLA) ? TEXT("") : TEXT("all (assumed)");
}

static int add_stay(struct adder *adder, const struct placement *placement)
{
	struct comm_totals *totals = adder->totals;
	const struct grouping *grouping = totals->grouping;
	const struct span *span = &adder->store->spans.items[placement->span];
	struct transfer transfer = transfer_of(adder, placement->span);
	int64_t key[GROUP_KEYS_MAX];
	int64_t *turns = key + grouping->count;
	int64_t name, group;
	uint32_t row;

	if (adder->scratch.failed)
		return fail_memory(adder->error);
	for (size_t i = 0; i < grouping->count; i++)
		if (keying_value(&adder->keying, i, span, NO_TEXT, &totals->stays, &key[i]) < 0)
			return -1;
	if (groups_number(&totals->stays, collective_name(transfer.collective), &name,
			  adder->error) < 0 ||
	    groups_number(&totals->stays, group_of(adder->store, span, &transfer), &group,
			  adder->error) < 0 ||
	    spell_turn(adder, &totals->collectives.by_size, placement->by_size, span,
		       turns + TURN_BY_SIZE) < 0 ||
	    spell_turn(adder, &totals->collectives.by_order, placement->by_order, span,
		       turns + TURN_BY_ORDER) < 0)
		return -1;
	if (placement->by_size.series == NO_SERIES && placement->by_order.series != NO_SERIES)
		turns[TURN_BY_SIZE + 1] = NO_NUMBER;
	grouping_give(grouping, key, COMM_COLLECTIVE, name);
	grouping_give(grouping, key, COMM_GROUP, group);
	if (groups_row(&totals->stays, key, &row, adder->error) < 0)
		return -1;
	return groups_add(
		&totals->stays, row,
		&(struct stay_sums){ 1, span->duration, (uint64_t)transfer.bytes + 1,
				     (uint64_t)transfer.ranks, transfer.collective,
				     (transfer.is_one_share ? STAY_IS_ONE_SHARE : 0) |
					     (placement->is_selected ? STAY_IS_SELECTED : 0) },
		adder->error);
}

int comm_totals_add(struct comm_totals *totals, const struct store *store)
{
	struct adder adder = { .totals = totals, .store = store, .error = store->trace->error };
	struct placements placements = { 0 };
	struct device_work work;
	bool failed = device_work_list(&work, store, WORK_WITH_EXCHANGES) < 0 ||
		      collectives_add(&totals->collectives, &work, &placements) < 0 ||
		      keying_init(&adder.keying, totals->grouping, store->trace, store) < 0;

	for (size_t i = 0; i < placements.list.count && !failed; i++)
		failed = add_stay(&adder, &placements.list.items[i]) < 0;
	device_work_release(&work);
	array_release(&placements.list);
	keying_release(&adder.keying);
	buffer_release(&adder.scratch);
	return -failed;
}

void comm_totals_save(const struct comm_totals *totals, struct buffer *out)
{
	grouping_save(totals->grouping, out);
	collectives_save(out, &totals->collectives);
	groups_save(&totals->stays, out);
}

int comm_totals_add_state(struct comm_totals *totals, struct state_reader *reader)
{
	struct key_options saved = key_options_take(reader);

	if (collectives_add_state(&totals->collectives, reader) < 0 ||
	    groups_load(&totals->stays, reader, NULL) < 0)
		return -1;
	return grouping_check_saved(totals->grouping, saved, reader);
}

void comm_totals_release(struct comm_totals *totals)
{
	groups_release(&totals->stays);
	collectives_release(&totals->collectives);
}
