#include "trace/cover.h"

#include "base/order.h"

int cover_add(struct cover *cover, struct interval interval, struct error *error)
{
	if (cover->intervals.count >= NOT_COVERED || !array_push(&cover->intervals, interval))
		return fail_memory(error);
	return 0;
}

static int compare_intervals(const void *left, const void *right)
{
	const struct interval *a = left;
	const struct interval *b = right;

	if (a->group != b->group)
		return ORDER(a->group, b->group);
	if (a->start != b->start)
		return ORDER(a->start, b->start);
	if (a->duration != b->duration)
		return ORDER(b->duration, a->duration);
	return ORDER(a->value, b->value);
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

int cover_seal(struct cover *cover, struct error *error)
{
	size_t count = cover->intervals.count;

	if (!count)
		return 0;
	qsort(cover->intervals.items, count, sizeof(struct interval), compare_intervals);
	cover->furthest = calloc(count, sizeof(*cover->furthest));
	if (!cover->furthest)
		return fail_memory(error);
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
	array_release(&cover->intervals);
	free(cover->furthest);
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

uint32_t cover_find(const struct cover *cover, uint32_t group, wide_picos start, picos duration)
{
	wide_picos end = start + duration;
	size_t left = count_begun(cover, group, start);

	while (left && cover->intervals.items[left - 1].group == group) {
		if (nests_in(start, end, end_of(cover, left - 1)))
			return cover->intervals.items[left - 1].value;
		if (nests_in(start, end, end_of(cover, cover->furthest[left - 1])))
			left--;
		else
			left -= range_of(left);
	}
	return NOT_COVERED;
}
