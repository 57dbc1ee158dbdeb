#include "base/sorter.h"

#include "base/array.h"
#include "check.h"

enum shape {
	SHUFFLED,
	SORTED,
	NEARLY_SORTED,
	REVERSED,
	ALL_EQUAL,
	SHAPES
};

struct item {
	struct sort_key key;
	size_t index;
	size_t padding;
};

static struct sort_key make_key(enum shape shape, size_t index, unsigned short *seed)
{
	long random = nrand48(seed);

	switch (shape) {
	case SHUFFLED:
		return (struct sort_key){ random % 3 ? 1 : UINT64_MAX,
					  (random / 3 % 41 - 20) * ((wide_picos)1 << 62),
					  random / 123 % 5 - 2 };
	case SORTED:
		return (struct sort_key){ .time = index / 3 };
	case NEARLY_SORTED:
		return (struct sort_key){ .time = (wide_picos)index - random % 50 };
	case REVERSED:
		return (struct sort_key){ .time = -(wide_picos)(index / 2) };
	default:
		return (struct sort_key){ 0 };
	}
}

static int compare_items(const void *left, const void *right)
{
	const struct item *a = left;
	const struct item *b = right;

	if (a->key.group != b->key.group)
		return a->key.group < b->key.group ? -1 : 1;
	if (a->key.time != b->key.time)
		return a->key.time < b->key.time ? -1 : 1;
	if (a->key.tie != b->key.tie)
		return a->key.tie < b->key.tie ? -1 : 1;
	return (a->index > b->index) - (a->index < b->index);
}

static void make_payload(struct buffer *payload, const struct item *item)
{
	payload->size = 0;
	if (item->padding)
		buffer_printf(payload, "%*zu", (int)item->padding, item->index);
}

static void check(enum shape shape, size_t count, size_t memory)
{
	unsigned short seed[3] = { (unsigned short)shape, (unsigned short)count, 7 };
	struct item *items = calloc(count + 1, sizeof(*items));
	struct sorter *sorter = sorter_new(memory);
	struct buffer wanted = { 0 };
	struct error error;
	struct sort_key key;
	struct text payload;

	CHECK(items && sorter);
	for (size_t i = 0; i < count; i++) {
		items[i] = (struct item){ make_key(shape, i, seed), i,
					  i % 4001 == 9 ? 99999 : i % 29 };
		make_payload(&wanted, &items[i]);
		CHECK(sorter_add(sorter, items[i].key, wanted.data, wanted.size, &error) == 0);
	}
	qsort(items, count, sizeof(*items), compare_items);
	for (size_t i = 0; i < count; i++) {
		CHECK(sorter_next(sorter, &key, &payload, &error) == 1);
		CHECK(!compare_items(&(struct item){ key, items[i].index, 0 }, &items[i]));
		make_payload(&wanted, &items[i]);
		CHECK(text_equal(payload, buffer_text(&wanted)));
	}
	CHECK(sorter_next(sorter, &key, &payload, &error) == 0);
	CHECK(sorter_next(sorter, &key, &payload, &error) == 0);
	buffer_release(&wanted);
	sorter_free(sorter);
	free(items);
}

int main(void)
{
	/* One record to a run, several passes, one pass, and no run at all. */
	static const size_t budgets[] = { 0, 4000, 400000, SIZE_MAX };

	for (enum shape shape = 0; shape < SHAPES; shape++) {
		for (size_t i = 0; i < COUNT_OF(budgets); i++) {
			for (size_t count = 0; count < 20; count++)
				check(shape, count, budgets[i]);
			check(shape, 20011, budgets[i]);
		}
	}
	return 0;
}
