#include "analysis/steps/collectives.h"

#include <inttypes.h>

#include "base/order.h"

#define NO_GROUP UINT32_MAX
/* Numbered collectives form series of at most this many, so a ragged end loses only a few. */
#define SEQUENCE_BLOCK 16

/* One member's stay in one collective. All before `order` tells its series. */
struct stay {
	struct member_id member;
	int64_t step;
	int64_t block;
	uint32_t name;
	uint32_t group;
	wide_picos order;
	uint32_t span;
	int64_t sequence;
};

struct matcher {
	struct collectives *collectives;
	const struct device_work *work;
	struct error *error;
	ARRAY(struct stay) stays;
	ARRAY(struct meeting) meetings;
	struct buffer key;
};

static int compare_members(const struct member_id *a, const struct member_id *b)
{
	return a->rank != b->rank ? ORDER(a->rank, b->rank) : ORDER(a->device, b->device);
}

static int compare_series(const struct stay *a, const struct stay *b)
{
	int order = compare_members(&a->member, &b->member);

	if (!order)
		order = a->step != b->step ? ORDER(a->step, b->step) : ORDER(a->block, b->block);
	if (!order)
		order = a->name != b->name ? ORDER(a->name, b->name) : ORDER(a->group, b->group);
	return order;
}

static int compare_stays(const void *left, const void *right)
{
	const struct stay *a = left;
	const struct stay *b = right;
	int order = compare_series(a, b);

	if (order)
		return order;
	return a->order != b->order ? ORDER(a->order, b->order) : ORDER(a->span, b->span);
}

/* A send and its receive have two peers of their own, whatever the group. */
static bool is_point_to_point(struct text group)
{
	for (struct text word; text_split(&group, '\n', &word);)
		if (text_is(word, "send") || text_is(word, "recv"))
			return true;
	return false;
}

static int add_stay(struct matcher *matcher, struct member_id member, uint32_t index,
		    uint32_t launch)
{
	const struct device_work *work = matcher->work;
	const struct span *spans = work->store.spans.items;
	const struct span *span = &spans[index];
	const struct membership *membership = device_work_membership(work, span);
	struct stay stay = {
		.member = member,
		.step = span->step == NO_STEP ? NO_NUMBER
					      : work->store.steps.items[span->step].number,
		.name = span->name,
		.group = membership ? membership->group : NO_GROUP,
		.order = spans[launch == NO_SPAN ? index : launch].start,
		.span = index,
		.sequence = membership ? membership->sequence : NO_NUMBER,
	};

	if (membership && is_point_to_point(names_text(&work->groups, membership->group)))
		return 0;
	/* It was launched before the recording began. */
	if (span->launched && launch == NO_SPAN)
		stay.order = span->start - 2 * INSTANT_MAX;
	stay.block = stay.sequence / SEQUENCE_BLOCK;
	return array_push(&matcher->stays, stay) ? 0 : fail_memory(matcher->error);
}

static int list_device_stays(struct matcher *matcher)
{
	const struct device_work *work = matcher->work;

	for (size_t i = 0; i < work->pieces.count; i++) {
		const struct piece *piece = &work->pieces.items[i];
		const struct device *device = &work->devices.items[piece->device];

		if (piece->role == ROLE_COMM && !piece->is_rest &&
		    add_stay(matcher, (struct member_id){ device->rank, device->number },
			     piece->span, piece->launch) < 0)
			return -1;
	}
	return 0;
}

/* Gloo has no kernels: its collectives are spans on its own threads. */
static int list_host_stays(struct matcher *matcher)
{
	const struct store *store = &matcher->work->store;

	for (uint32_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];
		struct text name = store_name(store, span);

		if (!span->selected || (span->flags & EVENT_UNTIMED) ||
		    !text_starts(name, "gloo:") ||
		    is_point_to_point(text_from(name, strlen("gloo:"))))
			continue;

		int64_t rank = trace_rank(store->trace, store_track(store, span)->process);

		if (add_stay(matcher, (struct member_id){ rank, NO_NUMBER }, i, NO_SPAN) < 0)
			return -1;
	}
	return 0;
}

static int add_series(struct matcher *matcher, const struct stay *stays, size_t count)
{
	const struct device_work *work = matcher->work;
	struct attendance attendance = { .member = stays->member };
	struct buffer *key = &matcher->key;

	if (!array_reserve(&matcher->meetings, count))
		return fail_memory(matcher->error);
	for (size_t i = 0; i < count; i++) {
		picos duration = work->store.spans.items[stays[i].span].duration;

		matcher->meetings.items[i] = (struct meeting){ duration, duration, stays->member };
		attendance.total += duration;
	}
	key->size = 0;
	buffer_printf(key, "%zu %" PRId64 " %" PRId64 "\n", count, stays->step, stays->sequence);
	if (stays->group != NO_GROUP)
		buffer_add_text(key, names_text(&work->groups, stays->group));
	buffer_add_text(key, names_text(&work->store.names, stays->name));
	if (key->failed)
		return fail_memory(matcher->error);
	if (collectives_merge_series(matcher->collectives, buffer_text(key),
				     matcher->meetings.items, count, &attendance.series,
				     matcher->error) < 0)
		return -1;
	return array_push(&matcher->collectives->attendances, attendance)
		       ? 0
		       : fail_memory(matcher->error);
}

int collectives_add(struct collectives *collectives, const struct device_work *work)
{
	struct matcher matcher = { .collectives = collectives,
				   .work = work,
				   .error = work->store.trace->error };
	int status = list_device_stays(&matcher) < 0 ? -1 : list_host_stays(&matcher);
	struct stay *stays = matcher.stays.items;

	if (stays)
		qsort(stays, matcher.stays.count, sizeof(*stays), compare_stays);
	for (size_t first = 0, end = 0; first < matcher.stays.count && !status; first = end) {
		while (end < matcher.stays.count && !compare_series(&stays[first], &stays[end]))
			end++;
		status = add_series(&matcher, stays + first, end - first);
	}
	array_release(&matcher.stays);
	array_release(&matcher.meetings);
	buffer_release(&matcher.key);
	return status;
}

static void merge_meeting(struct meeting *into, const struct meeting *from)
{
	into->total += from->total;
	if (from->shortest < into->shortest ||
	    (from->shortest == into->shortest && compare_members(&from->last, &into->last) < 0)) {
		into->shortest = from->shortest;
		into->last = from->last;
	}
}

int collectives_merge_series(struct collectives *collectives, struct text key,
			     const struct meeting *meetings, size_t count, uint32_t *series,
			     struct error *error)
{
	int is_new = names_intern(&collectives->keys, key, series, error);
	size_t first = collectives->meetings.count;

	if (is_new < 0)
		return -1;
	if (!is_new) {
		const struct series *known = &collectives->series.items[*series];

		for (size_t i = 0; i < count && i < known->count; i++)
			merge_meeting(&collectives->meetings.items[known->first + i], &meetings[i]);
		return 0;
	}
	if (!array_push(&collectives->series, (struct series){ first, count }) ||
	    !array_extend(&collectives->meetings, first + count))
		return fail_memory(error);
	memcpy(collectives->meetings.items + first, meetings, count * sizeof(*meetings));
	return 0;
}

void collectives_release(struct collectives *collectives)
{
	names_release(&collectives->keys);
	array_release(&collectives->series);
	array_release(&collectives->meetings);
	array_release(&collectives->attendances);
}

static int compare_attendances(const void *left, const void *right)
{
	const struct attendance *a = left;
	const struct attendance *b = right;
	int order = compare_members(&a->member, &b->member);

	return order ? order : ORDER(a->series, b->series);
}

/* What is known of a series once every member is in. */
struct turnout {
	uint64_t members;
	bool has_double; /* one member came twice, so the inputs are not one job */
	wide_picos transfer;
};

static bool is_matched(const struct turnout *turnout)
{
	return turnout->members > 1 && !turnout->has_double;
}

static bool count_members(const struct collectives *collectives, struct turnout *turnouts,
			  struct stragglers *result)
{
	const struct attendance *all = collectives->attendances.items;

	for (size_t i = 0; i < collectives->attendances.count; i++) {
		turnouts[all[i].series].members++;
		turnouts[all[i].series].has_double |=
			i && !compare_attendances(&all[i - 1], &all[i]);
		if ((!i || compare_members(&all[i - 1].member, &all[i].member)) &&
		    !array_push(&result->members, (struct straggler){ .member = all[i].member }))
			return false;
	}
	return true;
}

static int compare_with_straggler(const void *member, const void *straggler)
{
	return compare_members(member, &((const struct straggler *)straggler)->member);
}

static struct straggler *find_member(struct stragglers *result, const struct member_id *member)
{
	return bsearch(member, result->members.items, result->members.count,
		       sizeof(struct straggler), compare_with_straggler);
}

static void blame(const struct meeting *meetings, size_t count, struct turnout *turnout,
		  struct stragglers *result)
{
	for (const struct meeting *meeting = meetings; meeting < meetings + count; meeting++) {
		wide_picos wait = meeting->total - (wide_picos)meeting->shortest * turnout->members;
		struct straggler *last = find_member(result, &meeting->last);

		turnout->transfer += meeting->shortest;
		if (last && wait > 0) {
			last->caused_wait += wait;
			last->last_count++;
		}
	}
}

static void credit(const struct attendance *attendance, size_t count, const struct turnout *turnout,
		   struct straggler *member)
{
	if (is_matched(turnout)) {
		member->matched += count;
		member->total += attendance->total;
		member->transfer += turnout->transfer;
	} else {
		member->unmatched += count;
	}
}

int collectives_judge(struct collectives *collectives, struct stragglers *result,
		      struct error *error)
{
	const struct series *series = collectives->series.items;
	struct attendance *all = collectives->attendances.items;

	if (!collectives->attendances.count)
		return 0;
	qsort(all, collectives->attendances.count, sizeof(*all), compare_attendances);

	struct turnout *turnouts = calloc(collectives->series.count, sizeof(*turnouts));
	bool has_room = turnouts && count_members(collectives, turnouts, result);

	for (size_t i = 0; i < collectives->series.count && has_room; i++)
		if (is_matched(&turnouts[i]))
			blame(collectives->meetings.items + series[i].first, series[i].count,
			      &turnouts[i], result);
	for (size_t i = 0; i < collectives->attendances.count && has_room; i++)
		credit(&all[i], series[all[i].series].count, &turnouts[all[i].series],
		       find_member(result, &all[i].member));
	free(turnouts);
	return has_room ? 0 : fail_memory(error);
}

const struct straggler *stragglers_worst(const struct stragglers *stragglers)
{
	const struct straggler *worst = NULL;

	for (size_t i = 0; i < stragglers->members.count; i++)
		if (stragglers->members.items[i].caused_wait > (worst ? worst->caused_wait : 0))
			worst = &stragglers->members.items[i];
	return worst;
}
