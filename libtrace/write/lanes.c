#include "write/lanes.h"

#include <math.h>

#include "base/map.h"
#include "base/sort.h"
#include "base/sorter.h"
#include "base/spool.h"

/* Perfetto drops what lies deeper than 512, and an instant may come on top. */
#define DEPTH_LIMIT 500

/* Between these two ties come the slices that start at the same time, longest first. */
#define FLOW_TO_NEXT INT64_MIN
#define FLOW_TO_ENCLOSING INT64_MAX

struct __attribute__((packed)) place {
	uint64_t offset;
	uint32_t track;
};

struct lane {
	ARRAY(struct extent) open; /* the innermost last */
};

struct lanes {
	enum lanes_rule rule;
	struct trace *trace;
	struct error *error;
	struct sorter *by_time; /* slices and flow events, each with its place; NULL if order is
				   expected */
	struct map groups;      /* then: those that have begun */
	bool is_out_of_order;
	ARRAY(struct seat) seats;

	/* The track being swept. */
	struct sort_key last;
	ARRAY(struct lane) lanes;
	size_t used;
	struct spool waiting; /* the places of flow events that bind to the next slice */
};

/* Perfetto reads microseconds as a double, which decides the way that an exact half goes. */
static wide_picos round_as_json(wide_picos time)
{
	if (time > 0 && time < (picos)1 << 53 && (picos)time % PICOS_PER_NS == PICOS_PER_NS / 2)
		return llround((double)time / 1e6 * 1e3);
	return picos_round_ns(time);
}

struct extent lanes_extent(enum lanes_rule rule, wide_picos start, picos duration)
{
	if (rule == LANES_JSON)
		return (struct extent){ round_as_json(start), (int64_t)round_as_json(duration) };

	wide_picos first = picos_round_ns(start);

	return (struct extent){ first, (int64_t)(picos_round_ns(start + duration) - first) };
}

static uint64_t id_as_json(int64_t id)
{
	return id < 0 || id > UINT32_MAX ? 0 : (uint64_t)id;
}

/* In JSON, Perfetto reads an id out of range as 0 and a tid of 0 as the pid, so tracks can merge.
 */
static uint64_t group_of(const struct lanes *lanes, const struct track *track)
{
	int64_t pid = track->process->pid.number;
	int64_t tid = track->tid.number;

	if (lanes->rule != LANES_JSON || pid == NO_NUMBER || tid == NO_NUMBER)
		return (uint64_t)UINT32_MAX << 32 | track->index;
	return id_as_json(pid) << 32 | id_as_json(id_as_json(tid) ? tid : pid);
}

static int keep_seat(struct lanes *lanes, struct place place, const struct seat *seat)
{
	struct seat kept = *seat;

	if (!seat->lane && lanes->rule != LANES_NATIVE)
		return 0;
	kept.offset = place.offset;
	kept.track = place.track;
	return bulk_push(lanes->trace->bulk, &lanes->seats, kept) ? 0 : -1;
}

static wide_picos end_of(const struct extent *extent)
{
	return extent->start + extent->length;
}

/* Closes the slices that end before `time`, and gives the innermost of the rest, or NULL. */
static const struct extent *innermost_from(struct lane *lane, wide_picos time)
{
	while (lane->open.count && end_of(&lane->open.items[lane->open.count - 1]) < time)
		lane->open.count--;
	return lane->open.count ? &lane->open.items[lane->open.count - 1] : NULL;
}

static bool fits(struct lane *lane, const struct extent *slice)
{
	const struct extent *around = innermost_from(lane, slice->start + 1);

	return !around || (end_of(around) >= end_of(slice) && lane->open.count < DEPTH_LIMIT);
}

static int bind_waiting(struct lanes *lanes, const struct seat *seat)
{
	struct place place;

	for (uint64_t at = 0; at < lanes->waiting.size; at += sizeof(place))
		if (spool_read(&lanes->waiting, at, &place, sizeof(place), lanes->error) < 0 ||
		    keep_seat(lanes, place, seat) < 0)
			return -1;
	if (lanes->waiting.size)
		spool_release(&lanes->waiting);
	return 0;
}

static int seat_slice(struct lanes *lanes, struct place place, struct extent slice)
{
	uint32_t lane = 0;

	while (lane < lanes->used && !fits(&lanes->lanes.items[lane], &slice))
		lane++;
	if (lane == LANES_LIMIT)
		return fail(
			lanes->error,
			"a track needs more than %d lanes for its overlapping slices, which is the limit; write JSON without lanes",
			LANES_LIMIT);
	if (!array_extend(&lanes->lanes, lane + 1))
		return fail_memory(lanes->error);
	if (lane == lanes->used)
		lanes->lanes.items[lanes->used++].open.count = 0;
	if (!array_push(&lanes->lanes.items[lane].open, slice))
		return fail_memory(lanes->error);
	if (lane && keep_seat(lanes, place, &(struct seat){ .lane = lane }) < 0)
		return -1;
	return bind_waiting(lanes,
			    &(struct seat){ .lane = lane, .is_bound = true, .slice = slice });
}

/* Of the slices around it in any lane, a flow event means the one that began last. */
static int seat_flow(struct lanes *lanes, struct place place, wide_picos time)
{
	struct seat seat = { 0 };

	for (uint32_t lane = 0; lane < lanes->used; lane++) {
		const struct extent *around = innermost_from(&lanes->lanes.items[lane], time);

		if (around && (!seat.is_bound || around->start > seat.slice.start))
			seat = (struct seat){ .lane = lane, .is_bound = true, .slice = *around };
	}
	return seat.is_bound ? keep_seat(lanes, place, &seat) : 0;
}

static int seat_next(struct lanes *lanes, struct sort_key key, struct place place)
{
	if (key.group != lanes->last.group) {
		lanes->used = 0;
		spool_release(&lanes->waiting);
	}
	lanes->last = key;
	if (key.tie == FLOW_TO_NEXT)
		return spool_append(&lanes->waiting, &place, sizeof(place), lanes->error);
	if (key.tie == FLOW_TO_ENCLOSING)
		return seat_flow(lanes, place, key.time);
	return seat_slice(lanes, place, (struct extent){ key.time, -key.tie });
}

static int seat_if_in_order(struct lanes *lanes, struct sort_key key, struct place place)
{
	if (lanes->groups.count && key.group == lanes->last.group) {
		lanes->is_out_of_order |= sort_key_precedes(key, lanes->last);
	} else {
		lanes->is_out_of_order |= map_find(&lanes->groups, key.group) != NULL;
		if (!map_insert(&lanes->groups, key.group))
			return fail_memory(lanes->error);
	}
	return lanes->is_out_of_order ? 0 : seat_next(lanes, key, place);
}

int lanes_add(struct lanes *lanes, const struct span *span, bool binds_next)
{
	if (!span_is_timed(span) || (span->is_point && span->kind != KIND_FLOW))
		return 0;

	struct place place = { span->offset, span->track };
	struct extent extent = lanes_extent(lanes->rule, span->start, span->duration);
	struct sort_key key = { group_of(lanes, lanes->trace->tracks.items[span->track]),
				extent.start, -extent.length };

	if (span->is_point)
		key.tie = binds_next ? FLOW_TO_NEXT : FLOW_TO_ENCLOSING;
	if (!lanes->by_time)
		return seat_if_in_order(lanes, key, place);
	return sorter_add(lanes->by_time, key, &place, sizeof(place), lanes->error);
}

static int sweep(struct lanes *lanes)
{
	struct sort_key key;
	struct text payload;
	struct place place;
	int status;

	while ((status = sorter_next(lanes->by_time, &key, &payload, lanes->error)) > 0) {
		memcpy(&place, payload.data, sizeof(place));
		if (seat_next(lanes, key, place) < 0)
			return -1;
	}
	return status;
}

static bool comes_earlier(const void *a, const void *b, const void *context)
{
	(void)context;
	return ((const struct seat *)a)->offset < ((const struct seat *)b)->offset;
}

int lanes_assign(struct lanes *lanes)
{
	if (lanes->is_out_of_order)
		return 1;
	if (lanes->by_time && sweep(lanes) < 0)
		return -1;
	sorter_free(lanes->by_time);
	lanes->by_time = NULL;
	return sort_array(lanes->trace->bulk, &lanes->seats, comes_earlier, NULL);
}

const struct seat *lanes_seats(const struct lanes *lanes, size_t *count)
{
	*count = lanes ? lanes->seats.count : 0;
	return lanes ? lanes->seats.items : NULL;
}

const struct seat *lanes_seat(const struct lanes *lanes, uint64_t offset, size_t *hint)
{
	static const struct seat on_own_track;
	struct sorting by_offset = { .item_size = sizeof(struct seat), .precedes = comes_earlier };
	size_t count;
	const struct seat *seats = lanes_seats(lanes, &count);
	size_t place = *hint;

	if ((place && seats[place - 1].offset >= offset) ||
	    (place < count && seats[place].offset < offset))
		*hint = place =
			sorted_place(by_offset, seats, count, &(struct seat){ .offset = offset });

	return place < count && seats[place].offset == offset ? &seats[place] : &on_own_track;
}

struct lanes *lanes_new(enum lanes_rule rule, struct trace *trace, bool expects_order)
{
	struct lanes *lanes = malloc(sizeof(*lanes));

	if (lanes)
		*lanes =
			(struct lanes){ .rule = rule,
					.trace = trace,
					.error = trace->error,
					.by_time = expects_order ? NULL : sorter_new(SORT_MEMORY) };
	if (lanes && (lanes->by_time || expects_order))
		return lanes;
	lanes_free(lanes);
	fail_memory(trace->error);
	return NULL;
}

void lanes_free(struct lanes *lanes)
{
	if (!lanes)
		return;
	for (size_t i = 0; i < lanes->lanes.count; i++)
		array_release(&lanes->lanes.items[i].open);
	array_release(&lanes->lanes);
	spool_release(&lanes->waiting);
	sorter_free(lanes->by_time);
	map_release(&lanes->groups);
	bulk_release(&lanes->seats);
	free(lanes);
}
