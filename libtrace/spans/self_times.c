#include "spans/self_times.h"

#include "base/sorter.h"
#include "trace/trace.h"

struct open_kernel {
	wide_picos end;
	picos self_time;
	uint32_t tag;
	bool has_tag;
};

struct sweep {
	ARRAY(struct open_kernel) open;
	uint64_t track;
	self_time_visitor *visit;
	void *context;
};

int self_times_add(struct self_times *times, const int64_t *facts, const struct span *kernel,
		   const uint32_t *tag, struct error *error)
{
	struct sort_key key = { kernel->track, kernel->start, -kernel->duration };
	int64_t clock_duration = span_fact(facts, kernel, FACT_CLOCK_DURATION);

	if (span_has_any(facts, kernel, FACT(CLOCK_START)))
		key.time = span_fact(facts, kernel, FACT_CLOCK_START);
	if (clock_duration >= 0 && clock_duration <= DURATION_MAX)
		key.tie = -clock_duration;
	if (!times->sorter)
		times->sorter = sorter_new(SORT_MEMORY);
	if (!times->sorter)
		return fail_memory(error);
	return sorter_add(times->sorter, key, tag ? (const void *)tag : "", tag ? sizeof(*tag) : 0,
			  error);
}

static int close_innermost(struct sweep *sweep)
{
	const struct open_kernel *kernel = &sweep->open.items[--sweep->open.count];

	return kernel->has_tag ? sweep->visit(sweep->context, kernel->tag, kernel->self_time) : 0;
}

static int open_kernel(struct sweep *sweep, struct sort_key key, struct text tag,
		       struct error *error)
{
	picos duration = -key.tie;
	struct open_kernel kernel = { key.time + duration, duration, 0, tag.size };

	while (sweep->open.count) {
		struct open_kernel *outer = &sweep->open.items[sweep->open.count - 1];

		if (key.group == sweep->track && nests_in(key.time, kernel.end, outer->end)) {
			/* Children that overlap each other can add up to more than their parent. */
			outer->self_time -=
				duration < outer->self_time ? duration : outer->self_time;
			break;
		}
		if (close_innermost(sweep) < 0)
			return -1;
	}
	sweep->track = key.group;
	if (kernel.has_tag)
		memcpy(&kernel.tag, tag.data, sizeof(kernel.tag));
	return array_push(&sweep->open, kernel) ? 0 : fail_memory(error);
}

int self_times_finish(struct self_times *times, self_time_visitor *visit, void *context,
		      struct error *error)
{
	struct sweep sweep = { .visit = visit, .context = context };
	struct sort_key key;
	struct text tag;
	int status = 0;

	if (!times->sorter)
		return 0;
	while (status >= 0 && (status = sorter_next(times->sorter, &key, &tag, error)) > 0)
		status = open_kernel(&sweep, key, tag, error);
	while (status >= 0 && sweep.open.count)
		status = close_innermost(&sweep);
	array_release(&sweep.open);
	return status;
}

void self_times_release(struct self_times *times)
{
	if (times->sorter)
		sorter_free(times->sorter);
	times->sorter = NULL;
}
