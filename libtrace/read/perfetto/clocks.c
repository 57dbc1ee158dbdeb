#include "read/perfetto/clocks.h"

#include "base/order.h"
#include "base/perfetto_tags.h"
#include "base/wire.h"
#include "trace/trace.h"

/* How many snapshots may lie between a clock and the trace's. */
enum {
	STEPS_MAX = 3
};

static uint32_t primary_of(const struct clocks *clocks)
{
	return clocks->primary ? clocks->primary : CLOCK_BOOTTIME_ID;
}

bool clocks_scale(const struct clocks *clocks, uint32_t clock, uint64_t count,
		  struct reading *reading)
{
	const uint64_t *unit = clocks->units.count ? map_find(&clocks->units, clock) : NULL;

	reading->clock = clock;
	return !__builtin_mul_overflow(count, unit ? *unit : 1, &reading->time);
}

int clocks_add_snapshot(struct clocks *clocks, struct text snapshot, struct error *error)
{
	struct wire wire = wire_over(snapshot);
	struct text clock;

	if (!clocks->primary)
		clocks->primary =
			(uint32_t)wire_number(snapshot, VARINT_TAG(SNAPSHOT_PRIMARY_CLOCK));
	while (wire_next_member(&wire, BYTES_TAG(SNAPSHOT_CLOCKS), &clock)) {
		uint32_t id = (uint32_t)wire_number(clock, VARINT_TAG(SNAPSHOT_CLOCK_ID));
		uint64_t unit = wire_number(clock, VARINT_TAG(SNAPSHOT_CLOCK_UNIT));
		uint64_t *kept_unit = unit > 1 && !clock_is_local(id)
					      ? map_insert(&clocks->units, id)
					      : &(uint64_t){ 0 };
		struct reading reading;

		if (!kept_unit)
			return fail_memory(error);
		*kept_unit = unit;
		if (id && !clock_is_local(id) &&
		    clocks_scale(clocks, id,
				 wire_number(clock, VARINT_TAG(SNAPSHOT_CLOCK_TIMESTAMP)),
				 &reading) &&
		    !array_push(&clocks->readings, reading))
			return fail_memory(error);
	}
	return array_push(&clocks->readings, (struct reading){ 0 }) ? 0 : fail_memory(error);
}

static int compare_readings(const void *left, const void *right)
{
	const struct reading *a = left;
	const struct reading *b = right;

	return a->clock != b->clock ? ORDER(a->clock, b->clock) : ORDER(a->time, b->time);
}

static int compare_links(const void *left, const void *right)
{
	const struct clock_link *a = left;
	const struct clock_link *b = right;
	int order = compare_readings(&a->from, &b->from);

	return order ? order : ORDER(a->offset, b->offset);
}

/* Among the first `count` links: the clock's last at or before the time, else its first; or NULL.
 */
static const struct clock_link *find_link(const struct clocks *clocks, size_t count,
					  struct reading reading)
{
	const struct clock_link *links = clocks->links.items;
	size_t low = 0;

	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (compare_readings(&links[middle].from, &reading) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low && links[low - 1].from.clock == reading.clock)
		return &links[low - 1];
	return low < count && links[low].from.clock == reading.clock ? &links[low] : NULL;
}

/* False, with the time as it is, if the first `count` links do not reach the clock. */
static bool convert(const struct clocks *clocks, size_t count, struct reading reading,
		    int64_t *time)
{
	const struct clock_link *link =
		reading.clock == primary_of(clocks) ? NULL : find_link(clocks, count, reading);

	if (!link || __builtin_add_overflow(reading.time, link->offset, time))
		*time = reading.time;
	return link || reading.clock == primary_of(clocks);
}

static bool link_snapshot(struct clocks *clocks, size_t known, const struct reading *first)
{
	const struct reading *anchor = first;
	int64_t time;
	int64_t offset;

	while (anchor->clock && anchor->clock != primary_of(clocks))
		anchor++;
	if (!anchor->clock)
		for (anchor = first; anchor->clock && !convert(clocks, known, *anchor, &time);)
			anchor++;
	if (!anchor->clock)
		return true;
	convert(clocks, known, *anchor, &time);
	for (const struct reading *reading = first; reading->clock; reading++)
		if (!convert(clocks, known, *reading, &offset) &&
		    !__builtin_sub_overflow(time, reading->time, &offset) &&
		    !array_push(&clocks->links, (struct clock_link){ *reading, offset }))
			return false;
	return true;
}

int clocks_link(struct clocks *clocks, struct error *error)
{
	for (int step = 0; step < STEPS_MAX; step++) {
		size_t known = clocks->links.count;

		for (size_t i = 0; i < clocks->readings.count; i++)
			if ((!i || !clocks->readings.items[i - 1].clock) &&
			    !link_snapshot(clocks, known, &clocks->readings.items[i]))
				return fail_memory(error);
		if (clocks->links.count == known)
			break;
		qsort(clocks->links.items, clocks->links.count, sizeof(struct clock_link),
		      compare_links);
	}
	return 0;
}

int64_t clocks_convert(const struct clocks *clocks, struct reading reading)
{
	int64_t time;

	convert(clocks, clocks->links.count, reading, &time);
	return time;
}

int64_t clocks_base_ns(const struct clocks *clocks)
{
	const struct clock_link *link = find_link(clocks, clocks->links.count,
						  (struct reading){ CLOCK_REALTIME_ID, INT64_MIN });

	return link && link->offset < 0 && link->offset > INT64_MIN ? -link->offset : NO_NUMBER;
}

void clocks_release(struct clocks *clocks)
{
	map_release(&clocks->units);
	array_release(&clocks->readings);
	array_release(&clocks->links);
}
