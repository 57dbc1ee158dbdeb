#include "analysis/steps/collectives.h"

#include <inttypes.h>

#include "base/order.h"

/* Numbered collectives form series of at most this many, so a ragged end loses only a few. */
#define SEQUENCE_BLOCK 16
/* How far outward from a launch the call of its collective may be. */
#define CALL_REACH 4

/* One member's stay in one collective. All before `order` tells its series. */
struct stay {
	struct member_id member;
	int64_t step;
	int64_t block;
	uint32_t name;
	uint32_t group; /* these two are texts of the store, or NO_TEXT */
	uint32_t size;
	wide_picos order;
	uint32_t span;
	int64_t sequence;
	size_t placement;
	bool is_selected;
	bool is_first; /* of its member's */
};

struct matcher {
	const struct device_work *work;
	const struct store *store;
	struct error *error;
	struct collectives *collectives;
	struct placements *placements;
	struct map openings; /* by rank: the earliest host span that is no launch, plus 1 */
	ARRAY(struct stay) stays;
	bool has_sizes;
	ARRAY(struct meeting) meetings;
	struct buffer key;
};

int member_compare(const struct member_id *a, const struct member_id *b)
{
	return a->rank != b->rank ? ORDER(a->rank, b->rank) : ORDER(a->device, b->device);
}

static int compare_series(const struct stay *a, const struct stay *b)
{
	int order = member_compare(&a->member, &b->member);

	if (!order)
		order = a->step != b->step ? ORDER(a->step, b->step) : ORDER(a->block, b->block);
	if (!order)
		order = a->name != b->name ? ORDER(a->name, b->name) : ORDER(a->group, b->group);
	return order ? order : ORDER(a->size, b->size);
}

static int compare_turns(const struct stay *a, const struct stay *b)
{
	return a->order != b->order ? ORDER(a->order, b->order) : ORDER(a->span, b->span);
}

static int compare_stays(const void *left, const void *right)
{
	int order = compare_series(left, right);

	return order ? order : compare_turns(left, right);
}

static uint32_t text_of_fact(const struct store *store, const struct span *span, enum fact fact)
{
	return store_has(store, span, FACT_BIT(fact)) ? (uint32_t)store_fact(store, span, fact)
						      : NO_TEXT;
}

/* A send and its receive have two peers of their own, whatever the group. */
static bool is_point_to_point(struct text group)
{
	for (struct text word; text_split(&group, '\n', &word);)
		if (text_is(word, "send") || text_is(word, "recv"))
			return true;
	return false;
}

/* The size that a span gives, else the call that launched it. */
static uint32_t find_size(const struct matcher *matcher, uint32_t index)
{
	for (int depth = 0; depth <= CALL_REACH && index != NO_SPAN; depth++) {
		const struct span *span = &matcher->store->spans.items[index];

		if (store_has(matcher->store, span, FACT(COMM_SIZE)))
			return text_of_fact(matcher->store, span, FACT_COMM_SIZE);
		index = span_outer(span);
	}
	return NO_TEXT;
}

/* XLA's CPU devices are threads, and only the run says which. */
static int64_t device_of(const struct store *store, const struct span *span)
{
	return span->device < 0 ? store_fact(store, span, FACT_RUN_DEVICE) : span->device;
}

static int add_stay(struct matcher *matcher, struct exchange exchange)
{
	const struct store *store = matcher->store;
	const struct span *spans = store->spans.items;
	const struct span *span = &spans[exchange.span];
	struct stay stay = {
		.member = { span_rank(store, span), device_of(store, span) },
		.step = store_step_number(store, span->step),
		.name = span->name,
		.group = NO_TEXT,
		.size = find_size(matcher, exchange.span),
		.order = spans[exchange.launch == NO_SPAN ? exchange.span : exchange.launch].start,
		.span = exchange.span,
		.sequence = NO_NUMBER,
		.is_selected = exchange.is_selected,
	};

	if (matcher->placements) {
		stay.placement = matcher->placements->list.count;
		if (!array_push(&matcher->placements->list,
				(struct placement){ exchange.span,
						    { NO_SERIES, 0 },
						    { NO_SERIES, 0 },
						    exchange.is_selected }))
			return fail_memory(matcher->error);
	}
	if (is_point_to_point(span->kind == KIND_KERNEL
				      ? store_text(store, store_fact(store, span, FACT_COMM_GROUP))
				      : text_from(store_name(store, span), strlen("gloo:"))))
		return 0;
	if (span->kind == KIND_KERNEL) {
		stay.group = text_of_fact(store, span, FACT_COMM_GROUP);
		stay.sequence = store_fact(store, span, FACT_COMM_SEQUENCE);
	}
	/* It was launched before the recording began. */
	if (span_is_launched(store, span) && exchange.launch == NO_SPAN)
		stay.order = span->start - 2 * INSTANT_MAX;
	stay.block = stay.sequence / SEQUENCE_BLOCK;
	matcher->has_sizes |= stay.size != NO_TEXT;
	return array_push(&matcher->stays, stay) ? 0 : fail_memory(matcher->error);
}

static int note_opening(struct matcher *matcher, uint32_t index)
{
	const struct span *spans = matcher->store->spans.items;
	uint64_t *opening =
		map_insert(&matcher->openings, (uint64_t)span_rank(matcher->store, &spans[index]));

	if (!opening)
		return fail_memory(matcher->error);
	if (!*opening || spans[index].start < spans[*opening - 1].start)
		*opening = (uint64_t)index + 1;
	return 0;
}

static int list_stays(struct matcher *matcher)
{
	const struct store *store = matcher->store;
	uint32_t opened = NO_SPAN;

	for (size_t i = 0; i < matcher->work->exchanges.count; i++)
		if (add_stay(matcher, matcher->work->exchanges.items[i]) < 0)
			return -1;
	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];
		struct text name = store_name(store, span);

		if (!(KIND_BIT(span->kind) & KINDS_HOST) || (span->flags & EVENT_UNTIMED))
			continue;
		if (is_gloo_call(name)) {
			if (add_stay(matcher, (struct exchange){ i, NO_SPAN, span->selected }) < 0)
				return -1;
		} else if (span->kind != KIND_LAUNCH && span->track != opened) {
			opened = span->track;
			if (note_opening(matcher, i) < 0)
				return -1;
		}
	}
	return 0;
}

/* The stays are sorted. */
static void mark_first_stays(struct stay *stays, size_t count)
{
	struct stay *first = stays;

	for (struct stay *stay = stays; stay < stays + count; stay++) {
		if (member_compare(&first->member, &stay->member) != 0) {
			first->is_first = true;
			first = stay;
		} else if (compare_turns(stay, first) < 0) {
			first = stay;
		}
	}
	first->is_first = true;
}

static struct meeting meeting_of(const struct matcher *matcher, const struct stay *stay)
{
	const struct span *span = &matcher->store->spans.items[stay->span];
	int64_t base_ns = matcher->store->trace->base_ns;
	wide_picos start =
		span->start + (base_ns == NO_NUMBER ? 0 : (wide_picos)base_ns * PICOS_PER_NS);

	return (struct meeting){ .total = span->duration,
				 .starts = { start, start },
				 .ends = { start + span->duration, start + span->duration },
				 .shortest = span->duration,
				 .last = stay->member,
				 .is_selected = stay->is_selected };
}

static struct attendance attendance_of(const struct matcher *matcher, const struct stay *first)
{
	const struct span *spans = matcher->store->spans.items;
	const uint64_t *opening = map_find(&matcher->openings, (uint64_t)first->member.rank);

	return (struct attendance){
		.member = first->member,
		.opens_recording = first->is_first,
		.first_stay = spans[first->span].duration,
		.recorded =
			opening ? later(span_end(&spans[first->span]) - spans[*opening - 1].start,
					0)
				: 0,
	};
}

static void spell_key(struct matcher *matcher, const struct stay *first, size_t count)
{
	const struct names *texts = &matcher->store->trace->names.names;
	struct buffer *key = &matcher->key;

	key->size = 0;
	buffer_printf(key, "%zu %" PRId64 " %" PRId64 "\n", count, first->step, first->sequence);
	if (first->group != NO_TEXT)
		buffer_add_text(key, names_text(texts, first->group));
	buffer_add_text(key, names_text(texts, first->name));
	if (first->size != NO_TEXT) {
		buffer_add_byte(key, '\n');
		buffer_add_text(key, names_text(texts, first->size));
	}
}

static int add_series(struct matcher *matcher, struct matching *matching, const struct stay *stays,
		      size_t count)
{
	struct attendance attendance = attendance_of(matcher, stays);
	struct series series = { .count = count, .lacks_group = stays->group == NO_TEXT };

	spell_key(matcher, stays, count);
	if (matcher->key.failed || !array_reserve(&matcher->meetings, count))
		return fail_memory(matcher->error);

	struct meeting *meetings = matcher->meetings.items;

	for (size_t i = 0; i < count; i++) {
		meetings[i] = meeting_of(matcher, &stays[i]);
		attendance.total += meetings[i].total;
	}
	if (matching_merge_series(matching, buffer_text(&matcher->key), series, meetings,
				  &attendance.series, matcher->error) < 0)
		return -1;
	for (uint32_t i = 0; i < count && matcher->placements; i++) {
		struct placement *placement = &matcher->placements->list.items[stays[i].placement];

		*(matching == &matcher->collectives->by_size ? &placement->by_size
							     : &placement->by_order) =
			(struct turn){ attendance.series, i };
	}
	for (uint32_t i = 0; i < count; i++)
		if (!stays[i].is_selected &&
		    !array_push(&matching->absences,
				(struct absence){ stays->member, attendance.series, i,
						  meetings[i].shortest }))
			return fail_memory(matcher->error);
	return array_push(&matching->attendances, attendance) ? 0 : fail_memory(matcher->error);
}

static int match(struct matcher *matcher, struct matching *matching)
{
	struct stay *stays = matcher->stays.items;
	size_t count = matcher->stays.count;

	qsort(stays, count, sizeof(*stays), compare_stays);
	mark_first_stays(stays, count);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !compare_series(&stays[first], &stays[end]))
			end++;
		if (add_series(matcher, matching, stays + first, end - first) < 0)
			return -1;
	}
	return 0;
}

static int match_both_ways(struct matcher *matcher, struct collectives *collectives)
{
	collectives->lacks_sizes |= !matcher->has_sizes;
	if (!collectives->lacks_sizes && match(matcher, &collectives->by_size) < 0)
		return -1;
	for (size_t i = 0; i < matcher->stays.count; i++)
		matcher->stays.items[i].size = NO_TEXT;
	return match(matcher, &collectives->by_order);
}

void collectives_add_needs(struct needs *needs)
{
	needs_add_facts(needs, KINDS_HOST | KIND_BIT(KIND_KERNEL), FACTS_COMM);
	needs_add_facts(needs, KIND_BIT(KIND_KERNEL), FACT(RUN_DEVICE));
}

int collectives_add(struct collectives *collectives, const struct device_work *work,
		    struct placements *placements)
{
	const struct trace *trace = work->store->trace;
	struct matcher matcher = { .work = work,
				   .store = work->store,
				   .error = trace->error,
				   .collectives = collectives,
				   .placements = placements };
	int status = list_stays(&matcher);

	if (trace->origin.world_size > collectives->world_size)
		collectives->world_size = trace->origin.world_size;
	if (!status && matcher.stays.count)
		status = match_both_ways(&matcher, collectives);
	map_release(&matcher.openings);
	array_release(&matcher.stays);
	array_release(&matcher.meetings);
	buffer_release(&matcher.key);
	return status;
}

static void widen(struct spread *into, const struct spread *from)
{
	into->earliest = earlier(into->earliest, from->earliest);
	into->latest = later(into->latest, from->latest);
}

static void merge_meeting(struct meeting *into, const struct meeting *from)
{
	into->total += from->total;
	into->is_selected |= from->is_selected;
	widen(&into->starts, &from->starts);
	widen(&into->ends, &from->ends);
	if (from->shortest < into->shortest ||
	    (from->shortest == into->shortest && member_compare(&from->last, &into->last) < 0)) {
		into->shortest = from->shortest;
		into->last = from->last;
	}
}

int matching_merge_series(struct matching *matching, struct text key, struct series series,
			  const struct meeting *meetings, uint32_t *number, struct error *error)
{
	int is_new = names_intern(&matching->keys, key, number, error);

	if (is_new < 0)
		return -1;
	if (!is_new) {
		struct series *known = &matching->series.items[*number];

		known->lacks_group &= series.lacks_group;
		for (size_t i = 0; i < series.count && i < known->count; i++)
			merge_meeting(&matching->meetings.items[known->first + i], &meetings[i]);
		return 0;
	}
	series.first = matching->meetings.count;
	if (!array_push(&matching->series, series) ||
	    !array_extend(&matching->meetings, series.first + series.count))
		return fail_memory(error);
	memcpy(matching->meetings.items + series.first, meetings, series.count * sizeof(*meetings));
	return 0;
}

static int compare_attendances(const void *left, const void *right)
{
	const struct attendance *a = left;
	const struct attendance *b = right;
	int order = member_compare(&a->member, &b->member);

	return order ? order : ORDER(a->series, b->series);
}

uint32_t *matching_count_members(struct matching *matching)
{
	struct attendance *all = matching->attendances.items;
	size_t count = matching->attendances.count;
	uint32_t *members = calloc(matching->series.count + 1, sizeof(*members));

	if (!members || !count)
		return members;
	qsort(all, count, sizeof(*all), compare_attendances);
	for (size_t i = 0; i < count; i++)
		members[all[i].series]++;
	for (size_t i = 1; i < count; i++)
		if (!compare_attendances(&all[i - 1], &all[i]))
			members[all[i].series] = 0;
	return members;
}

static void matching_release(struct matching *matching)
{
	names_release(&matching->keys);
	array_release(&matching->series);
	array_release(&matching->meetings);
	array_release(&matching->attendances);
	array_release(&matching->absences);
}

void collectives_release(struct collectives *collectives)
{
	matching_release(&collectives->by_size);
	matching_release(&collectives->by_order);
}
