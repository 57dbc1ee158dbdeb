#include "analysis/steps/step_lengths.h"

struct extent {
	wide_picos start;
	wide_picos end;
};

static void find_work(const struct store *store, struct extent *work)
{
	for (size_t i = 0; i < store->steps.count; i++)
		work[i] = (struct extent){ NEVER, LONG_AGO };
	for (size_t i = 0; i < store->spans.count; i++) {
		const struct span *span = &store->spans.items[i];

		if (span->step == NO_STEP || !(KIND_BIT(span->kind) & KINDS_DEVICE) ||
		    (span->flags & EVENT_UNTIMED) || span->aggregate)
			continue;
		work[span->step].start = earlier(work[span->step].start, span->start);
		work[span->step].end = later(work[span->step].end, span_end(span));
	}
}

static const struct span *timed_marker(const struct store *store, const struct step *step)
{
	const struct span *marker = step->span == NO_SPAN ? NULL : &store->spans.items[step->span];

	return marker && !(marker->flags & EVENT_UNTIMED) ? marker : NULL;
}

static bool follows_directly(const struct store *store, size_t index)
{
	if (!index)
		return false;

	const struct step *step = &store->steps.items[index];
	const struct span *marker = timed_marker(store, step);
	const struct span *before = timed_marker(store, step - 1);

	return marker && before && step[-1].number < step->number &&
	       step[-1].number + 1 == step->number &&
	       store_track(store, marker)->process == store_track(store, before)->process;
}

struct step_length *step_lengths_find(const struct store *store)
{
	struct step_length *lengths = calloc(store->steps.count + 1, sizeof(*lengths));
	struct extent *work = calloc(store->steps.count + 1, sizeof(*work));
	wide_picos reach = LONG_AGO;

	if (!lengths || !work) {
		free(lengths);
		free(work);
		fail_memory(store->trace->error);
		return NULL;
	}
	find_work(store, work);
	for (size_t i = 0; i < store->steps.count; i++) {
		const struct step *step = &store->steps.items[i];
		const struct span *marker = timed_marker(store, step);
		wide_picos end =
			later(work[i].end, marker ? marker->start + step->length : LONG_AGO);

		if (marker && follows_directly(store, i) && end > reach)
			lengths[i] = (struct step_length){ end - reach, true,
							   later(marker->start - reach, 0) };
		else
			lengths[i].length = later(step->length, work[i].end - work[i].start);
		reach = end;
	}
	free(work);
	return lengths;
}
