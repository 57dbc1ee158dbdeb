#include "edit/filter/worth.h"

#include "base/sort.h"

/* Work of one length is told apart by less than a nanosecond, so that it goes with its launches. */
#define TIE_BREAKS 499

static bool is_worth_more(const void *a, const void *b, const void *of_span)
{
	const picos *worths = of_span;

	return worths[*(const uint32_t *)a] > worths[*(const uint32_t *)b];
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

static int weigh(struct worths *worths, uint32_t *work, bool *is_raised)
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
	if (sort_runs((struct sorting){ worths->store.trace->bulk, sizeof(*work), is_worth_more,
					worths->of_span },
		      work, count) < 0)
		return -1;
	raise_carriers(worths, work, count, is_raised);
	return 0;
}

int worths_find(struct worths *worths, struct trace *trace)
{
	struct store *store = &worths->store;

	if (store_load(store, trace, &(struct needs){ .again = true }) < 0 ||
	    store_index_offsets(store) < 0)
		return -1;

	uint32_t *work = store_new_array(store, sizeof(*work));
	bool *is_raised = store_new_array(store, sizeof(*is_raised));

	worths->of_span = store_new_array(store, sizeof(*worths->of_span));

	int status = work && is_raised && worths->of_span ? weigh(worths, work, is_raised) : -1;

	bulk_free(work);
	bulk_free(is_raised);
	return status;
}

picos worth_of(const struct worths *worths, const struct event *event)
{
	uint32_t span = worths->of_span && event->phase == 'X'
				? store_find(&worths->store, event->offset)
				: NO_SPAN;

	return span == NO_SPAN ? event->duration : worths->of_span[span];
}

void worths_release(struct worths *worths)
{
	store_release(&worths->store);
	bulk_free(worths->of_span);
}
