#include "trace/cover.h"

#include "base/sort.h"

int cover_add(struct cover *cover, struct interval interval, struct bulk bulk)
{
	if (cover->intervals.count >= NOT_COVERED)
		return fail_memory(bulk.error);
	return bulk_push(bulk, &cover->intervals, interval) ? 0 : -1;
}

static bool precedes(const void *left, const void *right, const void *context)
{
	const struct interval *a = left;
	const struct interval *b = right;

	(void)context;
	if (a->group != b->group)
		return a->group < b->group;
	if (a->start != b->start)
		return a->start < b->start;
	return a->duration != b->duration ? a->duration > b->duration : a->value < b->value;
}

static wide_picos end_of(const struct cover *cover, size_t index)
{
	return cover->intervals.items[index].start + cover->intervals.items[index].duration;
}

/* The length of the tree's range that ends with this many intervals. */
static size_t range_of(size_t count)
{
	return count & -count;
}

int cover_seal(struct cover *cover, struct bulk bulk)
{
	size_t count = cover->intervals.count;

	if (!count)
		return 0;
	if (sort_array(bulk, &cover->intervals, precedes, NULL) < 0 ||
	    !(cover->furthest = bulk_new(bulk, count, sizeof(*cover->furthest))))
		return -1;
	for (size_t i = 0; i < count; i++) {
		uint32_t furthest = (uint32_t)i;

		for (size_t back = 1; back < range_of(i + 1); back *= 2)
			if (end_of(cover, cover->furthest[i - back]) > end_of(cover, furthest))
				furthest = cover->furthest[i - back];
		cover->furthest[i] = furthest;
	}
	return 0;
}

void cover_release(struct cover *cover)
{
	bulk_release(&cover->intervals);
	bulk_free(cover->furthest);
	cover->furthest = NULL;
}

/* How many intervals are in earlier groups, or in this one and begun by `time`. */
static size_t count_begun(const struct cover *cover, uint32_t group, wide_picos time)
{
	size_t low = 0;
	size_t high = cover->intervals.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct interval *interval = &cover->intervals.items[middle];

		if (interval->group != group ? interval->group < group : interval->start <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Of the first `left` intervals, the innermost that holds the stretch; or NULL. */
static const struct interval *find_among(const struct cover *cover, size_t left, uint32_t group,
					 wide_picos start, wide_picos end)
{
	while (left && cover->intervals.items[left - 1].group == group) {
		if (nests_in(start, end, end_of(cover, left - 1)))
			return &cover->intervals.items[left - 1];
		if (nests_in(start, end, end_of(cover, cover->furthest[left - 1])))
			left--;
		else
			left -= range_of(left);
	}
	return NULL;
}

uint32_t cover_find(const struct cover *cover, uint32_t group, wide_picos start, picos duration)
{
	const struct interval *found =
		find_among(cover, count_begun(cover, group, start), group, start, start + duration);

	return found ? found->value : NOT_COVERED;
}

uint32_t cover_find_until(const struct cover *cover, uint32_t group, wide_picos time,
			  wide_picos *until)
{
	size_t begun = count_begun(cover, group, time);
	const struct interval *found = find_among(cover, begun, group, time, time);

	*until = found ? found->start + found->duration : NEVER;
	if (begun < cover->intervals.count && cover->intervals.items[begun].group == group)
		*until = earlier(*until, cover->intervals.items[begun].start);
	return found ? found->value : NOT_COVERED;
}
