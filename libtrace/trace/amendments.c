#include "trace/amendments.h"

#include "trace/trace.h"

/* Kineto draws an annotation from a nanosecond before its first kernel to one after its last. */
#define ANNOTATION_MARGIN (2 * PICOS_PER_NS)

struct amendment *amendments_at(struct amendments *amendments, uint64_t offset, struct error *error)
{
	uint64_t *place = map_insert(&amendments->by_offset, offset);

	if (!place || (!*place && !array_push(&amendments->items, (struct amendment){ 0 }))) {
		fail_memory(error);
		return NULL;
	}
	if (!*place)
		*place = amendments->items.count;
	return &amendments->items.items[*place - 1];
}

const struct amendment *amendments_find(const struct amendments *amendments, uint64_t offset)
{
	const uint64_t *place = map_find(&amendments->by_offset, offset);

	return place && *place ? &amendments->items.items[*place - 1] : NULL;
}

struct interval amendments_around(const struct amendments *amendments,
				  const struct amendment *amendment, uint32_t track,
				  wide_picos time)
{
	return (struct interval){ time - ANNOTATION_MARGIN, 2 * ANNOTATION_MARGIN, track,
				  (uint32_t)(amendment - amendments->items.items) };
}

static void follow_moved_work(const struct amendments *amendments, struct event *event)
{
	uint32_t item = cover_find(&amendments->moved, event->track->index, event->start, 0);

	if (item == NOT_COVERED)
		return;

	wide_picos shift = amendments->items.items[item].shift;

	event->start += shift;
	/* An annotation that also covers later work ends where it should. */
	if (event->duration > shift)
		event->duration -= (picos)shift;
	event->flags |= EVENT_RETIMED;
}

static void follow_cut_work(const struct amendments *amendments, struct event *event)
{
	uint32_t item = cover_find(&amendments->cut, event->track->index, event_end(event), 0);

	if (item == NOT_COVERED || amendments->items.items[item].cut > event->duration)
		return;
	event->duration -= amendments->items.items[item].cut;
	event->flags |= EVENT_RETIMED;
}

void amendments_apply(const struct amendments *amendments, struct event *event)
{
	if (event->kind == KIND_FLOW || event->kind == KIND_DERIVED) {
		follow_moved_work(amendments, event);
		follow_cut_work(amendments, event);
		return;
	}

	const struct amendment *amendment = amendments_find(amendments, event->offset);

	if (!amendment || event->phase != 'X' || amendment->cut > event->duration)
		return;
	event->start += amendment->shift;
	event->duration -= amendment->cut;
	event->flags |= amendment->flags;
}

void amendments_release(struct amendments *amendments)
{
	array_release(&amendments->items);
	map_release(&amendments->by_offset);
	cover_release(&amendments->moved);
	cover_release(&amendments->cut);
}
