#include "read/chrome/plain.h"

#include "read/chrome/held.h"

#define RECENT_PLACINGS 64

static bool is_plain(const struct record *record)
{
	if (record->repairs || (record->faults & ~FAULT_NO_DURATION))
		return false;
	if (record->phase != 'X')
		return record->phase && record->phase != 'M' && record->phase != 'B' &&
		       record->phase != 'E';
	if (record->faults || record->duration < 0 || record->duration > DURATION_MAX ||
	    (!record->duration && !record->start))
		return false;
	if (record->known && !(record->known->flags & EVENT_XLA))
		return true;
	return !(record->marks & MARK_ROCPROF) && !text_is(record->name, DROPPED_EVENTS_MARKER) &&
	       !dialect_may_be_collective_task(record->name);
}

static bool is_placed_like(const struct record *a, const struct record *b)
{
	return a->known == b->known && a->phase == b->phase && track_id_equal(a->tid, b->tid) &&
	       track_id_equal(a->pid, b->pid);
}

void plain_judge(struct plain *plain, struct batch *batch)
{
	const struct record *recent[RECENT_PLACINGS] = { 0 };

	plain->placings.count = plain->bare_spans = 0;
	plain->is_plain = false;
	for (size_t i = 0; i < batch->records.count; i++) {
		struct record *record = &batch->records.items[i];
		uint64_t mixed = (uint64_t)record->pid.number * 7 + (uint64_t)record->tid.number +
				 (uintptr_t)record->known / 8 + (uint64_t)record->phase;
		const struct record **like = &recent[mixed % RECENT_PLACINGS];

		if (!is_plain(record))
			return;
		plain->bare_spans += record->phase == 'X' && !record->category.size;
		if (*like && is_placed_like(*like, record)) {
			record->placing = (*like)->placing;
			continue;
		}
		*like = record;
		record->placing = (uint32_t)plain->placings.count;
		if (!array_push(&plain->placings, (struct placing){ .first = record }))
			return;
	}
	plain->is_plain = true;
}

static bool can_go_ahead(const struct delivery *delivery, const struct record *record,
			 const struct track *track)
{
	const struct trace *trace = delivery->trace;

	if (record->phase != 'X')
		return true;
	if (record->known ? dialect_tells_producer(trace, record->known) : !trace->producer)
		return false;
	return !dialect_needs_names(trace, track, record->known, TEXT("")) &&
	       !held_has_any(delivery, track);
}

int plain_settle(struct plain *plain, struct delivery *delivery)
{
	for (size_t i = 0; i < plain->placings.count && plain->is_plain; i++) {
		struct placing *placing = &plain->placings.items[i];
		struct track *track =
			delivery_track(delivery, placing->first->pid, placing->first->tid);

		if (!track)
			return -1;
		placing->track = track->lane_of ? track->lane_of : track;
		plain->is_plain = can_go_ahead(delivery, placing->first, placing->track);
	}
	delivery->bare_spans += plain->is_plain ? plain->bare_spans : 0;
	return plain->is_plain;
}

int plain_deliver(const struct plain *plain, const struct batch *batch, struct delivery *delivery)
{
	delivery->tellings = batch->tellings.items;
	for (size_t i = 0; i < batch->records.count; i++) {
		const struct record *record = &batch->records.items[i];
		struct track *track = plain->placings.items[record->placing].track;

		if ((record->phase == 'X' ? deliver_span(delivery, record, track, NULL)
					  : deliver_other(delivery, record, track)) < 0)
			return -1;
	}
	return 0;
}
