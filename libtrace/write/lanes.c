#include "write/lanes.h"

#include <math.h>

#include "base/sorter.h"
#include "base/spool.h"

#define SORT_MEMORY ((size_t)16 << 20)
/* Perfetto drops what lies deeper than 512, and an instant may come on top. */
#define DEPTH_LIMIT 500

/* Between these two ties come the slices that start at the same time, longest first. */
#define FLOW_TO_NEXT INT64_MIN
#define FLOW_TO_ENCLOSING INT64_MAX

struct lane {
	ARRAY(struct extent) open; /* the innermost last */
};

struct lanes {
	enum lanes_rule rule;
	struct error *error;
	uint64_t added; /* events, which are known by their place in the pass */
	uint64_t taken;
	struct sorter *by_time; /* slices and flow events, each with its place */
	struct sorter *seats;   /* by place; only those that are not all zeros */

	/* The track being swept. */
	ARRAY(struct lane) lanes;
	size_t used;
	struct spool waiting; /* the places of flow events that bind to the next slice */

	uint64_t upcoming_place;
	struct seat upcoming;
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

static int find_binding_point(void *context, const struct arg *arg)
{
	(void)context;
	return text_is(arg->key, "bp") && text_is(arg->text, "\"e\"");
}

int lanes_add(struct lanes *lanes, const struct event *event)
{
	uint64_t place = lanes->added++;

	if (event->flags & EVENT_UNTIMED || (event->phase != 'X' && event->kind != KIND_FLOW))
		return 0;

	struct extent extent = lanes_extent(lanes->rule, event->start, event->duration);
	struct sort_key key = { group_of(lanes, event->track), extent.start, -extent.length };

	if (event->phase != 'X') {
		int encloses =
			event->phase == 'f' ? event_each_extra(event, find_binding_point, NULL) : 1;

		if (encloses < 0)
			return fail_memory(lanes->error);
		key.tie = encloses ? FLOW_TO_ENCLOSING : FLOW_TO_NEXT;
	}
	return sorter_add(lanes->by_time, key, &place, sizeof(place), lanes->error);
}

static int keep_seat(struct lanes *lanes, uint64_t place, const struct seat *seat)
{
	return sorter_add(lanes->seats, (struct sort_key){ .group = place }, seat, sizeof(*seat),
			  lanes->error);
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
	for (uint64_t at = 0, place; at < lanes->waiting.size; at += sizeof(place))
		if (spool_read(&lanes->waiting, at, &place, sizeof(place), lanes->error) < 0 ||
		    keep_seat(lanes, place, seat) < 0)
			return -1;
	if (lanes->waiting.size)
		spool_release(&lanes->waiting);
	return 0;
}

static int seat_slice(struct lanes *lanes, uint64_t place, struct extent slice)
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
	return bind_waiting(lanes, &(struct seat){ lane, true, slice });
}

/* Of the slices around it in any lane, a flow event means the one that began last. */
static int seat_flow(struct lanes *lanes, uint64_t place, wide_picos time)
{
	struct seat seat = { 0 };

	for (uint32_t lane = 0; lane < lanes->used; lane++) {
		const struct extent *around = innermost_from(&lanes->lanes.items[lane], time);

		if (around && (!seat.is_bound || around->start > seat.slice.start))
			seat = (struct seat){ lane, true, *around };
	}
	return seat.is_bound ? keep_seat(lanes, place, &seat) : 0;
}

static int sweep(struct lanes *lanes)
{
	struct sort_key key;
	struct text payload;
	uint64_t group = 0;
	int status;

	while ((status = sorter_next(lanes->by_time, &key, &payload, lanes->error)) > 0) {
		uint64_t place;

		memcpy(&place, payload.data, sizeof(place));
		if (key.group != group) {
			group = key.group;
			lanes->used = 0;
			spool_release(&lanes->waiting);
		}
		if (key.tie == FLOW_TO_NEXT)
			status = spool_append(&lanes->waiting, &place, sizeof(place), lanes->error);
		else if (key.tie == FLOW_TO_ENCLOSING)
			status = seat_flow(lanes, place, key.time);
		else
			status = seat_slice(lanes, place, (struct extent){ key.time, -key.tie });
		if (status < 0)
			break;
	}
	return status;
}

static int load_upcoming(struct lanes *lanes)
{
	struct sort_key key;
	struct text payload;
	int status = sorter_next(lanes->seats, &key, &payload, lanes->error);

	lanes->upcoming_place = status > 0 ? key.group : UINT64_MAX;
	if (status > 0)
		memcpy(&lanes->upcoming, payload.data, sizeof(lanes->upcoming));
	return status < 0 ? -1 : 0;
}

int lanes_assign(struct lanes *lanes)
{
	if (sweep(lanes) < 0)
		return -1;
	sorter_free(lanes->by_time);
	lanes->by_time = NULL;
	return load_upcoming(lanes);
}

int lanes_next(struct lanes *lanes, struct seat *seat)
{
	bool is_listed = lanes->taken++ == lanes->upcoming_place;

	*seat = is_listed ? lanes->upcoming : (struct seat){ 0 };
	return is_listed ? load_upcoming(lanes) : 0;
}

struct lanes *lanes_new(enum lanes_rule rule, struct error *error)
{
	struct lanes *lanes = calloc(1, sizeof(*lanes));

	if (!lanes)
		return NULL;
	lanes->rule = rule;
	lanes->error = error;
	lanes->by_time = sorter_new(SORT_MEMORY);
	lanes->seats = sorter_new(SORT_MEMORY / 2);
	if (lanes->by_time && lanes->seats)
		return lanes;
	lanes_free(lanes);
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
	sorter_free(lanes->seats);
	free(lanes);
}
