#include "analysis/compiles/phase_timeline.h"

#include "analysis/compiles/phase_clues.h"
#include "base/order.h"

enum landmark landmark_of_function(struct text name)
{
	/* Newer versions of py-spy put the enclosing scopes first. */
	if (text_ends(name, "_compile_inner"))
		return LANDMARK_FRAME;
	return text_ends(name, "_call_user_compiler") ? LANDMARK_BACKEND : LANDMARK_NONE;
}

static enum landmark landmark_of_phase(struct text name)
{
	if (text_is(name, "entire_frame_compile"))
		return LANDMARK_FRAME;
	return text_is(name, "backend_compile") ? LANDMARK_BACKEND : LANDMARK_NONE;
}

static int add_mark(struct timeline *timeline, struct timeline_mark mark)
{
	return array_push(&timeline->marks, mark) ? 0 : fail_memory(timeline->error);
}

static int keep_name(struct timeline *timeline, uint32_t in_log, uint32_t *kept)
{
	return names_intern(&timeline->names, names_text(timeline->clue_names, in_log), kept,
			    timeline->error);
}

static int add_phase(void *context, const struct phase *phase, uint32_t *tag)
{
	struct timeline *timeline = context;
	uint32_t pid = (uint32_t)phase->track->process->pid.number;
	enum landmark landmark = landmark_of_phase(names_text(timeline->clue_names, phase->name));
	struct timeline_phase kept =
		phase->parent == NO_TAG
			? (struct timeline_phase){ .compile_start = phase->start,
						   .deadline = phase->start + timeline->limit }
			: timeline->phases.items[phase->parent];
	wide_picos deadline = kept.deadline;
	/* Samples go on after the log of a killed process stops. */
	wide_picos end = phase->is_unfinished ? deadline : phase->start + phase->duration;

	if (keep_name(timeline, phase->frame, &kept.frame) < 0 ||
	    keep_name(timeline, phase->name, &kept.name) < 0)
		return -1;
	if (phase->parent == NO_TAG)
		kept.compile_end = end;
	*tag = (uint32_t)timeline->phases.count;
	if (!array_push(&timeline->phases, kept))
		return fail_memory(timeline->error);
	if (landmark &&
	    add_mark(timeline, (struct timeline_mark){ pid, landmark, end, phase->start }) < 0)
		return -1;
	if (end > deadline)
		end = deadline;
	if (!phase->is_selected || !phase->frame_passes || end <= phase->start)
		return 0;
	if (add_mark(timeline, (struct timeline_mark){ .pid = pid, .time = phase->start }) < 0 ||
	    add_mark(timeline, (struct timeline_mark){ .pid = pid, .time = end }) < 0)
		return -1;
	return cover_add(&timeline->cover,
			 (struct interval){ phase->start, (picos)(end - phase->start), pid, *tag },
			 timeline->bulk);
}

int phase_timeline_add(struct timeline *timeline, struct trace *trace)
{
	struct phase_sink sink = { timeline, timeline->frames, add_phase, NULL };
	struct needs needs = { 0 };
	struct clues clues = { 0 };
	struct store store;

	timeline->error = trace->error;
	timeline->bulk = trace->bulk;
	timeline->clue_names = &clues.names;
	clues_add_needs(&needs);
	needs.stored_kinds = needs.kinds;

	bool failed = store_load(&store, trace, &needs) < 0 ||
		      clues_add_store(&clues, &store) < 0 || phases_find(trace, &clues, &sink) < 0;

	clues_release(&clues);
	store_release(&store);
	return -failed;
}

static int compare_marks(const void *first, const void *second)
{
	const struct timeline_mark *a = first;
	const struct timeline_mark *b = second;

	if (a->pid != b->pid)
		return ORDER(a->pid, b->pid);
	return a->landmark != b->landmark ? ORDER(a->landmark, b->landmark)
					  : ORDER(a->time, b->time);
}

int timeline_seal(struct timeline *timeline, struct error *error)
{
	if (timeline->marks.count)
		qsort(timeline->marks.items, timeline->marks.count, sizeof(struct timeline_mark),
		      compare_marks);
	return cover_seal(&timeline->cover, (struct bulk){ timeline->bulk.budget, error });
}

void timeline_release(struct timeline *timeline)
{
	if (timeline->frames)
		pattern_free(timeline->frames);
	names_release(&timeline->names);
	array_release(&timeline->phases);
	cover_release(&timeline->cover);
	array_release(&timeline->marks);
}

/* The first of this sort after a moment, or NULL. */
static const struct timeline_mark *next_mark(const struct timeline *timeline, uint32_t pid,
					     enum landmark landmark, wide_picos time)
{
	const struct timeline_mark key = { pid, landmark, time, 0 };
	const struct timeline_mark *marks = timeline->marks.items;
	size_t low = 0;

	for (size_t high = timeline->marks.count; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (compare_marks(&marks[middle], &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < timeline->marks.count && marks[low].pid == pid &&
			       marks[low].landmark == landmark
		       ? &marks[low]
		       : NULL;
}

const struct timeline_phase *timeline_at(const struct timeline *timeline, uint32_t pid,
					 wide_picos time, wide_picos *until)
{
	const struct timeline_mark *next = next_mark(timeline, pid, LANDMARK_NONE, time);
	uint32_t found = cover_find(&timeline->cover, pid, time, 0);

	if (next && next->time < *until)
		*until = next->time;
	return found == NOT_COVERED ? NULL : &timeline->phases.items[found];
}

wide_picos timeline_lag(const struct timeline *timeline, uint32_t pid, enum landmark landmark,
			wide_picos start, picos duration)
{
	const struct timeline_mark *phase = next_mark(timeline, pid, landmark, start);
	wide_picos lag = phase ? phase->start - start : 0;

	/* A sample that was stamped late, after its phase, says nothing about the next one. */
	return lag > 0 && lag < duration / 2 ? lag : 0;
}
