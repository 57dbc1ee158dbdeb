#include "analysis/memory/memory_lists.h"

#include "result/saved_groups.h"
#include "spans/scopes.h"

#define FIGURE(member, rule) MEASURE(struct holding, member, #member, rule)
#define SHARED_SIZE UINT64_MAX

static const struct measure holding_measures[] = {
	FIGURE(blocks, COUNT), FIGURE(bytes, SUM),  FIGURE(requested, SUM),
	FIGURE(scratch, SUM),  FIGURE(steps, MOST),
};

static const struct group_key pool_keys[POOL_KEYS] = {
	{ "rank", false },
	{ "pool", true },
	{ "file", true },
	{ "peak_bytes", false },
	{ "start_bytes", false },
	{ "end_bytes", false },
	{ "reserved_bytes", false },
	{ "capacity_bytes", false },
	{ "peak_ns", false },
	{ "step", false },
	{ OP_KEY, true },
	{ "rise_bytes", false },
	{ "refused_bytes", false },
	{ "steps", false },
	{ "traits", false },
};

static const struct group_key moment_keys[] = {
	{ "place", false },          { "time_ns", false }, { "bytes", false },
	{ "reserved_bytes", false }, { "step", false },    { OP_KEY, true },
};

struct lister {
	struct memory_lists *lists;
	const struct store *store;
	struct error *error;
	struct history history;
	struct keying keying;
	uint32_t *outermost_ops; /* for each span, plus 1; else its innermost annotation */
	struct map
		programs; /* by the size of their blocks: the first part, plus 1, or SHARED_SIZE */
	const struct pool *pool; /* the one at hand */
};

void memory_lists_init(struct memory_lists *lists, enum mltrace_memory_view view,
		       const struct grouping *grouping, size_t points)
{
	struct groups *details = &lists->details;
	bool is_timeline = view == MLTRACE_MEMORY_TIMELINE;

	*lists = (struct memory_lists){
		view,
		grouping,
		points,
		{ .key_count = POOL_KEYS },
		grouping_groups(grouping,
				is_timeline ? (struct row_type){ 0 }
					    : (struct row_type){ sizeof(struct holding),
								 holding_measures,
								 COUNT_OF(holding_measures) }),
		NULL
	};
	memcpy(lists->pools.keys, pool_keys, sizeof(pool_keys));
	for (size_t i = 0; i < POOL_IDENTITY; i++)
		details->keys[details->key_count++] = pool_keys[i];
	for (size_t i = 0; i < COUNT_OF(moment_keys) && is_timeline; i++)
		details->keys[details->key_count++] = moment_keys[i];
	if (!is_timeline)
		details->keys[details->key_count++] = (struct group_key){ REMARK_KEY, true };
}

static int find_outermost_ops(void *context, void *part, uint32_t from, uint32_t to)
{
	const struct lister *lister = context;
	const struct span *spans = lister->store->spans.items;

	(void)part;
	if (!store_section_has(lister->store, from, KINDS_HOST | KIND_BIT(KIND_INSTANT)))
		return 0;
	for (uint32_t i = from; i < to; i++) {
		uint32_t outer =
			spans[i].parent == NO_SPAN ? 0 : lister->outermost_ops[spans[i].parent];
		bool can_own = span_is(&spans[i], KIND_BIT(KIND_OP) | KIND_BIT(KIND_ANNOTATION)) &&
			       !store_has(lister->store, &spans[i], FACT(MEMORY_CHANGE));

		/* XLA's inner annotations are its own plumbing. */
		bool is_owned = outer && (spans[outer - 1].kind == KIND_OP ||
					  (spans[i].flags & EVENT_XLA && spans[i].kind != KIND_OP));

		lister->outermost_ops[i] = can_own && !is_owned ? i + 1 : outer;
	}
	return 0;
}

static const struct span *op_around(const struct lister *lister, size_t place)
{
	uint32_t op = lister->outermost_ops[lister->history.changes.items[place].span];

	return op ? &lister->store->spans.items[op - 1] : NULL;
}

/* `scope` is XLA's path to the owner, or NO_TEXT. */
static int spell_op(const struct lister *lister, size_t place, uint32_t scope,
		    struct groups *groups, int64_t *value)
{
	const struct span *op = op_around(lister, place);

	return groups_number(groups,
			     store_text(lister->store, scope != NO_TEXT ? scope
						       : op             ? op->name
									: NO_NUMBER),
			     value, lister->error);
}

static int spell_identity(const struct lister *lister, struct groups *groups, int64_t *key)
{
	key[POOL_RANK] = lister->pool->rank;
	key[POOL_PEAK] = lister->history.changes.items[lister->pool->peak].level;
	if (groups_number(groups, store_text(lister->store, lister->pool->name), &key[POOL_NAME],
			  lister->error) < 0)
		return -1;
	return groups_number(groups, text_of(lister->store->trace->path), &key[POOL_FILE],
			     lister->error);
}

static int64_t step_at(const struct lister *lister, size_t place)
{
	return store_step_number(lister->store, change_span(&lister->history, place)->step);
}

static int64_t time_at(const struct lister *lister, size_t place)
{
	wide_picos time =
		picos_round_ns(lister->history.changes.items[place].time - lister->store->earliest);

	return time >= 0 && time <= INT64_MAX ? (int64_t)time : NO_NUMBER;
}

static int list_pool(const struct lister *lister)
{
	const struct pool *pool = lister->pool;
	struct groups *pools = &lister->lists->pools;
	int64_t key[POOL_KEYS] = {
		[POOL_START] = pool->start,
		[POOL_END] = pool->last,
		[POOL_RESERVED] = pool->reserved,
		[POOL_CAPACITY] = pool->capacity,
		[POOL_PEAK_TIME] = time_at(lister, pool->peak),
		[POOL_STEP] = step_at(lister, pool->peak),
		[POOL_RISE] = pool->least_rise,
		[POOL_REFUSED] = pool->refused,
		[POOL_STEPS] = (int64_t)pool->steps,
		[POOL_TRAITS] = (pool->has_levels ? 0 : POOL_IS_RELATIVE) |
				(pool->has_blocks ? 0 : POOL_LACKS_BLOCKS) |
				(pool->lost_events ? POOL_LOST_EVENTS : 0),
	};
	uint32_t row;

	if (spell_identity(lister, pools, key) < 0 ||
	    spell_op(lister, pool->peak, change_record(&lister->history, pool->peak).owner, pools,
		     &key[POOL_OP]) < 0)
		return -1;
	return groups_row(pools, key, &row, lister->error);
}

static int list_moment(const struct lister *lister, size_t place)
{
	struct groups *details = &lister->lists->details;
	int64_t key[POOL_IDENTITY + COUNT_OF(moment_keys)] = {
		[POOL_IDENTITY] = (int64_t)(place - lister->pool->first),
		time_at(lister, place),
		lister->history.changes.items[place].level,
		change_reserved(&lister->history, place),
		step_at(lister, place)
	};
	uint32_t row;

	if (spell_identity(lister, details, key) < 0 ||
	    spell_op(lister, place, change_record(&lister->history, place).owner, details,
		     &key[COUNT_OF(key) - 1]) < 0)
		return -1;
	return groups_row(details, key, &row, lister->error);
}

/* Too many changes are thinned to the highest in each of equal intervals. */
static int list_timeline(const struct lister *lister)
{
	const struct pool *pool = lister->pool;
	const struct change *changes = lister->history.changes.items;
	size_t first = pool->first, last = pool->end - 1;

	while (!changes[first].is_selected)
		first++;
	while (!changes[last].is_selected)
		last--;

	wide_picos width = (changes[last].time - changes[first].time) / lister->lists->points + 1;
	wide_picos until = changes[first].time + width;
	size_t highest = first;

	for (size_t i = first + 1; i <= last; i++) {
		if (!changes[i].is_selected)
			continue;
		if (changes[i].time >= until || pool->selected <= lister->lists->points) {
			if (list_moment(lister, highest) < 0)
				return -1;
			until = changes[i].time + width -
				(changes[i].time - changes[first].time) % width;
			highest = i;
		}
		highest = changes[i].level > changes[highest].level ? i : highest;
	}
	return list_moment(lister, highest);
}

/* The row of the block at `place`, or with a `remark` the row of no block. NULL is a failure. */
static struct holding *holding_of(const struct lister *lister, size_t place, uint32_t scope,
				  struct text remark)
{
	const struct grouping *grouping = lister->lists->grouping;
	struct groups *details = &lister->lists->details;
	int64_t key[GROUP_KEYS_MAX];
	uint32_t row;

	for (size_t i = 0; i < grouping->count; i++) {
		const struct key *one = &grouping->keys[i];
		/* Layers and steps can change inside an op; shapes and arguments are the op's own.
		 */
		const struct span *span = one->aids & (AID_MODEL | AID_STEPS | AID_MARKERS)
						  ? change_span(&lister->history, place)
						  : op_around(lister, place);

		key[i] = NO_NUMBER;
		if (!remark.size &&
		    (strcmp(one->column.name, OP_KEY)
			     ? keying_value(&lister->keying, i, span, scope, details, &key[i])
			     : spell_op(lister, place, scope, details, &key[i])) < 0)
			return NULL;
	}
	if (spell_identity(lister, details, key + grouping->count) < 0 ||
	    groups_number(details, remark, &key[grouping->count + POOL_IDENTITY], lister->error) <
		    0 ||
	    groups_row(details, key, &row, lister->error) < 0)
		return NULL;
	return groups_figures(details, row);
}

static int hold_block(const struct lister *lister, size_t place)
{
	const struct change *block = &lister->history.changes.items[place];
	struct memory_change record = change_record(&lister->history, place);
	struct holding *holding = holding_of(lister, place, record.owner, TEXT(""));
	const struct span *op = op_around(lister, place);
	uint64_t step = (uint64_t)change_span(&lister->history, place)->step + 1;

	if (!holding)
		return -1;
	holding->blocks++;
	holding->bytes += block->bytes;
	holding->requested += record.requested > 0 ? record.requested : 0;
	if (op && op->kind == KIND_OP && block->freed_by != NEVER_FREED &&
	    op == op_around(lister, block->freed_by))
		holding->scratch += block->bytes;
	holding->steps += step != holding->last_step;
	holding->last_step = step;
	return 0;
}

static int index_programs(struct lister *lister)
{
	const struct setting *setting = &lister->store->trace->setting;
	const struct block_part *parts = setting->block_parts.items;

	for (size_t i = 0; i < setting->block_parts.count; i++) {
		if (i && parts[i].program == parts[i - 1].program)
			continue;

		uint64_t *first = map_insert(&lister->programs, (uint64_t)parts[i].block_bytes);

		if (!first)
			return fail_memory(lister->error);
		if (!*first)
			*first = i + 1;
		else if (*first != SHARED_SIZE &&
			 !text_equal(program_name(store_text(lister->store, parts[i].program)),
				     program_name(
					     store_text(lister->store, parts[*first - 1].program))))
			*first = SHARED_SIZE;
	}
	return 0;
}

/* XLA takes one block for all of a program's temporaries. The first part of that, plus 1, or 0. */
static uint64_t program_of(const struct lister *lister, size_t place)
{
	struct memory_change record = change_record(&lister->history, place);
	const uint64_t *first = record.requested > 0 && record.owner == NO_TEXT
					? map_find(&lister->programs, (uint64_t)record.requested)
					: NULL;

	return first && *first != SHARED_SIZE ? *first : 0;
}

static int hold_program_block(const struct lister *lister, size_t place)
{
	const struct setting *setting = &lister->store->trace->setting;
	size_t first = program_of(lister, place) - 1;
	int64_t left = lister->history.changes.items[place].bytes;
	struct holding *holding;

	for (size_t i = first;
	     i < setting->block_parts.count &&
	     setting->block_parts.items[i].program == setting->block_parts.items[first].program;
	     i++) {
		const struct block_part *part = &setting->block_parts.items[i];

		if (part->bytes > left)
			break;
		if (!(holding = holding_of(lister, place, part->owner, TEXT(""))))
			return -1;
		holding->blocks++;
		holding->bytes += part->bytes;
		holding->requested += part->bytes;
		holding->scratch += part->bytes;
		left -= part->bytes;
	}
	if (!left)
		return 0;
	if (!(holding = holding_of(lister, place, NO_TEXT, TEXT("(unused in a program's block)"))))
		return -1;
	holding->bytes += left;
	return 0;
}

static bool is_live_at_peak(const struct lister *lister, size_t place)
{
	const struct change *change = &lister->history.changes.items[place];

	return change->is_block && change->freed_by > lister->pool->peak;
}

static int list_at_peak(const struct lister *lister)
{
	const struct pool *pool = lister->pool;
	const struct change *changes = lister->history.changes.items;
	wide_picos rest = changes[pool->peak].level;
	size_t program = SIZE_MAX;

	/* Only its size tells a program's block. Results, which come before it, can have that size
	 * too. */
	for (size_t i = pool->first; i <= pool->peak && lister->programs.count; i++)
		if (is_live_at_peak(lister, i) && program_of(lister, i) &&
		    (program == SIZE_MAX || changes[i].bytes >= changes[program].bytes))
			program = i;
	for (size_t i = pool->first; i <= pool->peak; i++) {
		if (!is_live_at_peak(lister, i))
			continue;
		if ((i == program ? hold_program_block : hold_block)(lister, i) < 0)
			return -1;
		rest -= changes[i].bytes;
	}
	if (!rest)
		return 0;

	struct holding *holding =
		holding_of(lister, pool->peak, NO_TEXT,
			   rest < 0 ? TEXT("(freed with no record)") : TEXT("(before the trace)"));

	if (holding)
		holding->bytes += rest;
	return holding ? 0 : -1;
}

/* What the last step leaves has had no chance to be freed. */
static int list_growth(const struct lister *lister)
{
	const struct change *changes = lister->history.changes.items;

	for (size_t i = lister->pool->first; i < lister->pool->end && lister->pool->steps > 1; i++)
		if (changes[i].is_block && changes[i].is_selected &&
		    changes[i].freed_by == NEVER_FREED &&
		    change_span(&lister->history, i)->step < lister->pool->last_step &&
		    hold_block(lister, i) < 0)
			return -1;
	return 0;
}

static int list_view(const struct lister *lister)
{
	if (lister->lists->view == MLTRACE_MEMORY_TIMELINE)
		return list_timeline(lister);
	if (lister->lists->view == MLTRACE_MEMORY_POOLS || !lister->pool->has_blocks)
		return 0;
	return lister->lists->view == MLTRACE_MEMORY_AT_PEAK ? list_at_peak(lister)
							     : list_growth(lister);
}

static int list_pools(struct lister *lister)
{
	bool failed = keying_init(&lister->keying, lister->lists->grouping, lister->store->trace,
				  lister->store) < 0;

	for (size_t i = 0; i < lister->history.pools.count && !failed; i++) {
		lister->pool = &lister->history.pools.items[i];
		failed = lister->pool->selected && (list_pool(lister) < 0 || list_view(lister) < 0);
	}
	keying_release(&lister->keying);
	return -failed;
}

int memory_lists_add(struct memory_lists *lists, const struct store *store)
{
	struct lister lister = { .lists = lists, .store = store, .error = store->trace->error };
	bool failed = history_find(&lister.history, store) < 0;

	if (!failed && lister.history.pools.count)
		failed = !(lister.outermost_ops =
				   store_new_array(store, sizeof(*lister.outermost_ops))) ||
			 store_sweep(store, (struct sweep){ .context = &lister,
							    .work = find_outermost_ops }) < 0 ||
			 index_programs(&lister) < 0;
	for (; lister.lists && lister.outermost_ops && !failed;
	     lister.lists = lister.lists->follower)
		failed = list_pools(&lister) < 0;
	history_release(&lister.history);
	bulk_free(lister.outermost_ops);
	map_release(&lister.programs);
	return -failed;
}

void memory_lists_save(const struct memory_lists *lists, struct buffer *out)
{
	state_put_number(out, lists->view);
	state_put_number(out, lists->points);
	state_put_number(out, lists->grouping->count);
	grouping_save(lists->grouping, out);
	groups_save(&lists->pools, out);
	groups_save(&lists->details, out);
}

int memory_lists_add_state(struct memory_lists *lists, struct state_reader *reader)
{
	uint64_t view = state_take_number(reader, MLTRACE_MEMORY_GROWTH);
	uint64_t points = state_take_number(reader, SIZE_MAX);
	uint64_t keys = state_take_number(reader, GROUP_KEYS_MAX);
	struct key_options saved = key_options_take(reader);

	if (view != lists->view || points != lists->points || keys != lists->grouping->count)
		return state_refuse(reader, "for another table: give the same options again");
	if (groups_load(&lists->pools, reader, NULL) < 0 ||
	    groups_load(&lists->details, reader, NULL) < 0)
		return -1;
	return grouping_check_saved(lists->grouping, saved, reader);
}

void memory_lists_release(struct memory_lists *lists)
{
	groups_release(&lists->pools);
	groups_release(&lists->details);
}
