#include "analysis/steps/stragglers.h"

#include <inttypes.h>

#include "trace/session.h"

/* What is known of a series once every member is in. */
struct turnout {
	uint64_t members; /* see matching_count_members() */
	uint64_t selected;
	wide_picos transfer;
	/* The attendance that came last to the first meeting, if its recording opens with that. */
	const struct attendance *newcomer;
	wide_picos late_start; /* the waiting there that its later start explains */
};

struct judge {
	const struct matching *matching;
	struct turnout *turnouts;
	struct stragglers *result;
	wide_picos clock_skew; /* the least by which the ends of any meeting differ */
};

static bool is_matched(const struct turnout *turnout)
{
	return turnout->members > 1;
}

static const struct meeting *meetings_of(const struct matching *matching, size_t series)
{
	return matching->meetings.items + matching->series.items[series].first;
}

static bool list_members(struct judge *judge, const uint32_t *counts)
{
	const struct attendance *all = judge->matching->attendances.items;
	struct stragglers *result = judge->result;

	for (size_t i = 0; i < judge->matching->attendances.count; i++) {
		struct turnout *turnout = &judge->turnouts[all[i].series];
		const struct meeting *first = meetings_of(judge->matching, all[i].series);

		turnout->members = counts[all[i].series];
		if (all[i].opens_recording && all[i].recorded &&
		    !member_compare(&first->last, &all[i].member))
			turnout->newcomer = &all[i];
		result->ranks += !i || all[i - 1].member.rank != all[i].member.rank;
		if ((!i || member_compare(&all[i - 1].member, &all[i].member)) &&
		    !array_push(&result->members, (struct straggler){ .member = all[i].member }))
			return false;
	}
	return true;
}

/* A meeting ends for all at once, which tells by how much their recordings began apart. */
static void measure_late_starts(struct judge *judge)
{
	for (size_t i = 0; i < judge->matching->attendances.count; i++) {
		const struct attendance *other = &judge->matching->attendances.items[i];
		struct turnout *turnout = &judge->turnouts[other->series];
		const struct attendance *newcomer = turnout->newcomer;

		if (newcomer)
			turnout->late_start +=
				later(earlier(other->first_stay - newcomer->first_stay,
					      other->recorded - newcomer->recorded),
				      0);
	}
}

static wide_picos width(const struct spread *spread)
{
	return spread->latest - spread->earliest;
}

static void measure_clock_skew(struct judge *judge)
{
	judge->clock_skew = NEVER;
	for (size_t i = 0; i < judge->matching->series.count; i++)
		for (size_t at = 0; at < judge->matching->series.items[i].count; at++)
			if (judge->turnouts[i].members > 2)
				judge->clock_skew =
					earlier(judge->clock_skew,
						width(&meetings_of(judge->matching, i)[at].ends));
}

/* Clocks that differ move a meeting's starts as they move its ends, and all meetings alike. */
static bool ends_apart(const struct judge *judge, const struct meeting *meeting, wide_picos slack)
{
	wide_picos ends = width(&meeting->ends);

	return ends > slack &&
	       (width(&meeting->starts) < ends / 2 || ends - judge->clock_skew > slack);
}

static int compare_with_straggler(const void *member, const void *straggler)
{
	return member_compare(member, &((const struct straggler *)straggler)->member);
}

static struct straggler *find_member(struct stragglers *result, const struct member_id *member)
{
	if (!result->members.items)
		return NULL;
	return bsearch(member, result->members.items, result->members.count,
		       sizeof(struct straggler), compare_with_straggler);
}

static void blame(struct judge *judge, size_t number)
{
	const struct series *series = &judge->matching->series.items[number];
	struct turnout *turnout = &judge->turnouts[number];
	struct stragglers *result = judge->result;

	for (size_t at = 0; at < series->count; at++) {
		const struct meeting *meeting = &meetings_of(judge->matching, number)[at];
		wide_picos wait = meeting->total - (wide_picos)meeting->shortest * turnout->members;
		struct straggler *last = find_member(result, &meeting->last);

		if (!meeting->is_selected)
			continue;
		turnout->selected++;
		turnout->transfer += meeting->shortest;
		if (!is_matched(turnout) || !last || wait <= 0)
			continue;
		if (!at && turnout->late_start > wait / 2) {
			result->excused += wait;
			continue;
		}
		last->caused_wait += wait;
		last->last_count++;
		result->blamed += wait;
		if (series->lacks_group && turnout->members > 2 &&
		    ends_apart(judge, meeting, wait / (turnout->members - 1) / 2))
			result->doubted += wait;
	}
}

static void credit(struct judge *judge)
{
	const struct matching *matching = judge->matching;

	for (size_t i = 0; i < matching->attendances.count; i++) {
		const struct attendance *attendance = &matching->attendances.items[i];
		const struct turnout *turnout = &judge->turnouts[attendance->series];
		struct straggler *member = find_member(judge->result, &attendance->member);

		if (is_matched(turnout)) {
			member->matched += turnout->selected;
			member->total += attendance->total;
			member->transfer += turnout->transfer;
		} else {
			member->unmatched += turnout->selected;
		}
	}
	for (size_t i = 0; i < matching->absences.count; i++) {
		const struct absence *absence = &matching->absences.items[i];
		struct straggler *member = find_member(judge->result, &absence->member);

		if (member && is_matched(&judge->turnouts[absence->series]) &&
		    !meetings_of(matching, absence->series)[absence->place].is_selected)
			member->total -= absence->duration;
	}
}

static void drop_unselected(struct stragglers *result)
{
	struct straggler *members = result->members.items;
	size_t kept = 0;

	for (size_t i = 0; i < result->members.count; i++)
		if (members[i].matched || members[i].unmatched)
			members[kept++] = members[i];
	result->members.count = kept;
}

int stragglers_find(struct stragglers *result, struct collectives *collectives, struct error *error)
{
	struct matching *matching = collectives_matching(collectives);
	struct judge judge = { .matching = matching, .result = result };

	if (!matching->attendances.count)
		return 0;
	judge.turnouts = calloc(matching->series.count, sizeof(*judge.turnouts));

	uint32_t *counts = matching_count_members(matching);
	bool has_room = counts && judge.turnouts && list_members(&judge, counts);

	if (has_room) {
		measure_late_starts(&judge);
		measure_clock_skew(&judge);
		for (size_t i = 0; i < matching->series.count; i++)
			blame(&judge, i);
		credit(&judge);
		drop_unselected(result);
	}
	free(counts);
	free(judge.turnouts);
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

int stragglers_warn(struct collectives *collectives, struct mltrace *session)
{
	struct stragglers found = { 0 };
	int status = stragglers_find(&found, collectives, &session->error);

	if (!status && found.ranks > 1 && (int64_t)found.ranks < collectives->world_size)
		status = session_warn(
			session,
			"these are %zu of the job's %" PRId64
			" ranks: waiting for the rest counts as transfer, and the slowest may be among them",
			found.ranks, collectives->world_size);
	if (!status && found.doubted > found.blamed / 4)
		status = session_warn(
			session,
			"the traces name no process groups, and the matched collectives do not end together, so they may be of different groups and the waiting false; give the ranks of one group");
	array_release(&found.members);
	return status;
}
