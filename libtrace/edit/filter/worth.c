#include "edit/filter/worth.h"

#include "base/order.h"

/* Work of one length is told apart by less than a nanosecond, so that it goes with its launches. */
#define TIE_BREAKS 499

static int compare_worths(const void *left, const void *right, void *of_span)
{
	const picos *worths = of_span;

	return ORDER(worths[*(const uint32_t *)right], worths[*(const uint32_t *)left]);
}

/* From the most valuable work down, so that each span is raised once. */
static void raise_carriers(struct worths *worths, const uint32_t *work, size_t count,
			   bool *is_raised)
{
	const struct span *spans = worths->store.spans.items;

	for (size_t i = 0; i < count; i++) {
		picos needed = worths->of_span[work[i]] + 1;

		for (uint32_t at = span_outer(&spans[work[i]]); at != NO_SPAN && !is_raised[at];
		     at = span_outer(&spans[at])) {
			is_raised[at] = true;
			needed = needed > worths->of_span[at] ? needed : worths->of_span[at];
			worths->of_span[at] = needed;
		}
	}
}

static void weigh(struct worths *worths, uint32_t *work, bool *is_raised)
{
	size_t count = 0;

	for (uint32_t i = 0; i < worths->store.spans.count; i++) {
		const struct span *span = &worths->store.spans.items[i];
		bool is_marker = span->kind == KIND_STEP || (span->flags & EVENT_DEVICE_STEP);

		worths->of_span[i] = is_marker ? DURATION_MAX : span->duration;
		if ((KIND_BIT(span->kind) & KINDS_DEVICE) && span->selected &&
		    span_outer(span) != NO_SPAN) {
			worths->of_span[i] += 2 * (picos)(count % TIE_BREAKS);
			work[count++] = i;
		}
	}
	qsort_r(work, count, sizeof(*work), compare_worths, worths->of_span);
	raise_carriers(worths, work, count, is_raised);
}

int worths_find(struct worths *worths, struct trace *trace)
{
	if (store_load(&worths->store, trace, &(struct store_options){ .again = true }) < 0)
		return -1;

	size_t room = worths->store.spans.count + 1;
	uint32_t *work = calloc(room, sizeof(*work));
	bool *is_raised = calloc(room, sizeof(*is_raised));

	worths->of_span = work && is_raised ? calloc(room, sizeof(*worths->of_span)) : NULL;
	if (worths->of_span)
		weigh(worths, work, is_raised);
	free(work);
	free(is_raised);
	return worths->of_span ? 0 : fail_memory(trace->error);
}

picos worth_of(const struct worths *worths, const struct event *event)
{
	uint32_t span = worths->of_span && event->phase == 'X' ? store_locate(&worths->store, event)
							       : NO_SPAN;

	return span == NO_SPAN ? event->duration : worths->of_span[span];
}

void worths_release(struct worths *worths)
{
	store_release(&worths->store);
	free(worths->of_span);
}
