/*
 * A profiler that misses a return ends the frame when the recording stops. Such a frame had ended
 * when its caller did, or called the next function. The ids of callers are believed only then:
 * PyTorch gives some wrong ones in healthy traces.
 */
#include "base/sorter.h"
#include "spans/audit/checks.h"

/* Starts and durations may each be cut to whole microseconds. */
#define TICK PICOS_PER_US
/* How many unclosed frames, one inside another, a new call can end. */
#define UNCLOSED_REACH 64

static const struct cause cause_unclosed = {
	SEVERITY_FLAW, "cut a Python frame that outlives its call, as its return was not recorded"
};

static struct open_frame *innermost(const struct track_watch *track)
{
	return track->frames.count ? &track->frames.items[track->frames.count - 1] : NULL;
}

static int close_innermost(struct audit *audit, struct track_watch *track)
{
	const struct open_frame *frame = &track->frames.items[--track->frames.count];

	if (frame->entry.duration < frame->recorded && !array_push(&audit->cut_frames, *frame))
		return fail_memory(audit->trace->error);
	return 0;
}

static int close_ended(struct audit *audit, struct track_watch *track, const struct log_entry *next)
{
	while (track->frames.count) {
		wide_picos end = entry_end(&innermost(track)->entry);

		if (end > next->start + (entry_end(next) > end ? TICK : 0))
			break;
		if (close_innermost(audit, track) < 0)
			return -1;
	}
	return 0;
}

static int close_siblings(struct audit *audit, struct track_watch *track,
			  const struct log_entry *next)
{
	size_t count = track->frames.count;
	size_t depth = 1;

	for (; depth <= count && depth <= UNCLOSED_REACH; depth++) {
		const struct open_frame *frame = &track->frames.items[count - depth];

		if (!frame->is_unclosed || next->id == NO_NUMBER)
			return 0;
		if (frame->entry.id == next->id)
			break;
	}
	while (depth <= count && depth <= UNCLOSED_REACH && track->frames.count > count - depth) {
		struct log_entry *open = &innermost(track)->entry;

		open->duration = (picos)(next->start - open->start);
		if (close_innermost(audit, track) < 0)
			return -1;
	}
	return 0;
}

static int open_frame(struct audit *audit, struct track_watch *track, const struct log_entry *entry)
{
	struct open_frame frame = { *entry, entry->duration, false };

	if (close_siblings(audit, track, entry) < 0)
		return -1;
	if (track->frames.count) {
		wide_picos end = entry_end(&innermost(track)->entry);

		frame.is_unclosed = entry_end(entry) >= end;
		if (entry_end(entry) > end + TICK)
			frame.entry.duration = (picos)(end - entry->start);
	}
	return array_push(&track->frames, frame) ? 0 : fail_memory(audit->trace->error);
}

static bool is_in_order(const struct track_watch *track, const struct log_entry *entry)
{
	const struct open_frame *last = innermost(track);

	return !last || entry->start > last->entry.start ||
	       (entry->start == last->entry.start && entry->duration <= last->recorded);
}

int frames_see(struct audit *audit, const struct span *frame, int64_t caller)
{
	struct track_watch *track = &audit->tracks.items[frame->track];
	struct log_entry entry = { .start = frame->start,
				   .duration = frame->duration,
				   .place = frame->track,
				   .type = ENTRY_FRAME,
				   .offset = frame->offset,
				   .id = caller };

	audit->has_unordered_frames |= !is_in_order(track, &entry);
	if (!audit->has_unordered_frames && close_ended(audit, track, &entry) < 0)
		return -1;

	if (!audit->has_unordered_frames && open_frame(audit, track, &entry) < 0)
		return -1;
	return audit_log_add(&audit->log, &entry, audit->trace->error);
}

struct sorting {
	struct sorter *sorter;
	struct error *error;
};

static int sort_if_frame(void *context, const struct log_entry *entry)
{
	const struct sorting *sorting = context;
	struct sort_key key = { entry->place, entry->start, -entry->duration };

	if (entry->type != ENTRY_FRAME)
		return 0;
	return sorter_add(sorting->sorter, key, entry, sizeof(*entry), sorting->error);
}

static int judge_again_in_order(struct audit *audit)
{
	struct sorting sorting = { sorter_new(SORT_MEMORY), audit->trace->error };
	struct sort_key key;
	struct text payload;
	int status = sorting.sorter
			     ? audit_log_replay(&audit->log, sort_if_frame, &sorting, sorting.error)
			     : fail_memory(sorting.error);

	audit->cut_frames.count = 0;
	for (size_t i = 0; i < audit->tracks.count; i++)
		audit->tracks.items[i].frames.count = 0;
	while (!status &&
	       (status = sorter_next(sorting.sorter, &key, &payload, sorting.error)) > 0) {
		struct track_watch *track = &audit->tracks.items[key.group];
		struct log_entry entry;

		memcpy(&entry, payload.data, sizeof(entry));
		status = close_ended(audit, track, &entry) < 0 ? -1
							       : open_frame(audit, track, &entry);
	}
	sorter_free(sorting.sorter);
	return status;
}

int frames_cut(struct audit *audit)
{
	if (audit->has_unordered_frames && judge_again_in_order(audit) < 0)
		return -1;
	for (size_t i = 0; i < audit->tracks.count; i++)
		while (audit->tracks.items[i].frames.count)
			if (close_innermost(audit, &audit->tracks.items[i]) < 0)
				return -1;
	for (size_t i = 0; i < audit->cut_frames.count; i++) {
		const struct open_frame *frame = &audit->cut_frames.items[i];
		struct amendment *amendment = audit_retime(audit, &frame->entry);

		if (!amendment)
			return -1;
		amendment->cut = frame->recorded - frame->entry.duration;
		trace_note(audit->trace, &cause_unclosed, frame->entry.offset, TEXT(""));
	}
	return 0;
}
