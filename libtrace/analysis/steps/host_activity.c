#include "analysis/steps/host_activity.h"

struct open_span {
	wide_picos end;
	uint32_t span;
	bool is_final; /* what it encloses goes under its name */
};

/* Turns the nested spans of one layer into stretches. */
struct flattener {
	struct host_activity *activity;
	struct bulk bulk;
	const struct verdicts *inside;
	size_t layer;
	uint32_t track;
	wide_picos done;
	ARRAY(struct open_span) open;
};

static bool list_until(struct flattener *flattener, const struct open_span *open, wide_picos until)
{
	struct stretch stretch = { flattener->done, (picos)(until - flattener->done),
				   flattener->track, open->span };

	if (until <= flattener->done)
		return true;
	flattener->done = until;
	return bulk_push(flattener->bulk, &flattener->activity->layers[flattener->layer], stretch);
}

static bool advance(struct flattener *flattener, wide_picos time)
{
	for (; flattener->open.count; flattener->open.count--) {
		const struct open_span *open = &flattener->open.items[flattener->open.count - 1];

		if (!list_until(flattener, open, open->end < time ? open->end : time))
			return false;
		if (open->end > time)
			break;
	}
	flattener->done = time;
	return true;
}

static bool enter(struct flattener *flattener, const struct span *span)
{
	int looks_inside = flattener->inside->known ? verdict_of(flattener->inside, span->name) : 0;
	struct open_span open = { span_end(span), (uint32_t)(span - flattener->activity->spans),
				  (span->kind == KIND_OP || span->kind == KIND_LAUNCH) &&
					  !looks_inside };

	if (looks_inside < 0)
		return false;
	if (span->track != flattener->track && !advance(flattener, 2 * INSTANT_MAX))
		return false;
	flattener->track = span->track;
	if (flattener->open.count) {
		const struct open_span *outer = &flattener->open.items[flattener->open.count - 1];

		if (outer->is_final && open.end <= outer->end)
			return true;
	}
	return advance(flattener, span->start) &&
	       bulk_push(flattener->bulk, &flattener->open, open);
}

static bool flatten(struct host_activity *activity, const struct store *store,
		    const struct verdicts *inside, size_t layer, unsigned kinds)
{
	struct flattener flattener = {
		.activity = activity, .bulk = store->trace->bulk, .inside = inside, .layer = layer
	};
	bool has_room = true;

	for (size_t i = 0; i < store->spans.count && has_room; i++) {
		const struct span *span = &store->spans.items[i];
		bool is_marker = span->step != NO_STEP && store->steps.items[span->step].span == i;

		if ((KIND_BIT(span->kind) & kinds) && !(span->flags & EVENT_UNTIMED) && !is_marker)
			has_room = enter(&flattener, span);
	}
	has_room = has_room && advance(&flattener, 2 * INSTANT_MAX);
	bulk_release(&flattener.open);
	return has_room;
}

static uint32_t track_if_outermost(const void *context, const struct span *span, uint32_t index)
{
	(void)context;
	(void)index;
	return span_outer(span) == NO_SPAN ? span->track : INHERITS;
}

int host_activity_init(struct host_activity *activity, const struct store *store,
		       const struct pattern *inside)
{
	struct verdicts verdicts = { 0 };

	*activity = (struct host_activity){ .spans = store->spans.items,
					    .name_count = names_count(&store->trace->names.names) };
	activity->places = calloc(activity->name_count + 1, sizeof(*activity->places));
	if (!activity->places)
		return fail_memory(store->trace->error);

	bool failed = (inside && verdicts_init(&verdicts, store, judge_by_pattern, inside) < 0) ||
		      !flatten(activity, store, &verdicts, 0, KINDS_HOST & ~KIND_BIT(KIND_STEP)) ||
		      !flatten(activity, store, &verdicts, 1, KIND_BIT(KIND_PYTHON)) ||
		      inherited_init(&activity->origins, store, track_if_outermost, NULL) < 0;

	verdicts_release(&verdicts);
	return -failed;
}

void host_activity_release(struct host_activity *activity)
{
	for (size_t layer = 0; layer < HOST_LAYERS; layer++)
		bulk_release(&activity->layers[layer]);
	array_release(&activity->shares);
	free(activity->places);
	inherited_release(&activity->origins);
	activity->places = NULL;
}

static uint32_t *place_of(struct host_activity *activity, uint32_t name)
{
	return &activity->places[name == NO_NAME ? activity->name_count : name];
}

static bool credit(struct host_activity *activity, uint32_t name, wide_picos time)
{
	uint32_t *place = place_of(activity, name);

	if (!*place) {
		if (!array_push(&activity->shares, (struct host_share){ name, 0 }))
			return false;
		*place = (uint32_t)activity->shares.count;
	}
	activity->shares.items[*place - 1].time += time;
	return true;
}

static bool is_over(const struct stretch *stretch, uint32_t track, wide_picos time)
{
	return stretch->track != track ? stretch->track < track
				       : stretch->start + stretch->duration <= time;
}

/* The first stretch of a track that ends after `time`, or NULL. It is seldom far from the last. */
static const struct stretch *stretch_after(struct host_activity *activity, size_t source,
					   uint32_t track, wide_picos time)
{
	const struct stretch *stretches = activity->layers[source % HOST_LAYERS].items;
	size_t count = activity->layers[source % HOST_LAYERS].count;
	size_t low = activity->hints[source], high = low;

	for (size_t reach = 1; low && !is_over(&stretches[low - 1], track, time); reach *= 2) {
		high = low - 1;
		low -= reach < low ? reach : low;
	}
	for (size_t reach = 1; high < count && is_over(&stretches[high], track, time); reach *= 2) {
		low = high + 1;
		high = reach < count - high ? high + reach : count;
	}
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (is_over(&stretches[middle], track, time))
			low = middle + 1;
		else
			high = middle;
	}
	activity->hints[source] = low;
	return low < count && stretches[low].track == track ? &stretches[low] : NULL;
}

uint32_t host_activity_at(struct host_activity *activity, uint32_t track, uint32_t fallback,
			  wide_picos time, wide_picos *until)
{
	for (size_t source = 0; source < (track == fallback ? HOST_LAYERS : 2 * HOST_LAYERS);
	     source++) {
		const struct stretch *next = stretch_after(
			activity, source, source < HOST_LAYERS ? track : fallback, time);

		if (!next)
			continue;

		wide_picos change = next->start > time ? next->start : next->start + next->duration;

		if (change < *until)
			*until = change;
		if (next->start <= time)
			return next->span;
	}
	return NO_SPAN;
}

bool host_activity_split(struct host_activity *activity, uint32_t track, uint32_t fallback,
			 wide_picos start, wide_picos end)
{

	for (; activity->shares.count; activity->shares.count--)
		*place_of(activity, activity->shares.items[activity->shares.count - 1].name) = 0;
	while (start < end) {
		wide_picos until = end;
		uint32_t span = host_activity_at(activity, track, fallback, start, &until);

		if (!credit(activity, span == NO_SPAN ? NO_NAME : activity->spans[span].name,
			    until - start))
			return false;
		start = until;
	}
	return true;
}
