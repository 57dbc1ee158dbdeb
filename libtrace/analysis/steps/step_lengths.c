#include "analysis/steps/step_lengths.h"

struct extent {
	wide_picos start;
	wide_picos end;
};

/* Work in a row that lies in one step. */
struct stretch_of_work {
	struct extent extent;
	uint32_t step;
};

/* Of one section. */
struct stretches {
	ARRAY(struct stretch_of_work) list;
};

struct search {
	const struct store *store;
	struct extent *work; /* by step */
};

static void widen(struct extent *extent, wide_picos start, wide_picos end)
{
	extent->start = earlier(extent->start, start);
	extent->end = later(extent->end, end);
}

static int search_section(void *context, void *part, uint32_t from, uint32_t to)
{
	const struct store *store = ((struct search *)context)->store;
	struct stretches *stretches = part;

	stretches->list.count = 0;
	if (!store_section_has(store, from, KINDS_DEVICE))
		return 0;
	for (const struct span *span = store->spans.items + from; span < store->spans.items + to;
	     span++) {
		struct stretch_of_work *last =
			stretches->list.count ? &stretches->list.items[stretches->list.count - 1]
					      : NULL;

		if (!span_is(span, KINDS_DEVICE) || span->step == NO_STEP || !span_is_timed(span) ||
		    span->is_aggregate)
			continue;
		if (last && last->step == span->step)
			widen(&last->extent, span->start, span_end(span));
		else if (!bulk_push(store->trace->bulk, &stretches->list,
				    (struct stretch_of_work){ { span->start, span_end(span) },
							      span->step }))
			return -1;
	}
	return 0;
}

static int commit_section(void *context, void *part)
{
	const struct stretches *stretches = part;

	for (size_t i = 0; i < stretches->list.count; i++) {
		const struct stretch_of_work *stretch = &stretches->list.items[i];

		widen(&((struct search *)context)->work[stretch->step], stretch->extent.start,
		      stretch->extent.end);
	}
	return 0;
}

static void release_section(void *part)
{
	bulk_release(&((struct stretches *)part)->list);
}

static int find_work(const struct store *store, struct extent *work)
{
	for (size_t i = 0; i < store->steps.count; i++)
		work[i] = (struct extent){ NEVER, LONG_AGO };
	return store_sweep(store, (struct sweep){ .context = &(struct search){ store, work },
						  .work = search_section,
						  .part_size = sizeof(struct stretches),
						  .commit = commit_section,
						  .release = release_section });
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

	if ((lengths && work ? find_work(store, work) : fail_memory(store->trace->error)) < 0) {
		free(lengths);
		free(work);
		return NULL;
	}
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
