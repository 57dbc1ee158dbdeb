#include "result/distribution.h"

#include "base/order.h"

/* A bucket holds the durations that agree in their leading 1 and this many bits after it. */
#define PRECISION 8

static uint32_t bucket_of(picos duration)
{
	unsigned width = 64 - (unsigned)__builtin_clzll((uint64_t)duration | 1 << PRECISION);
	unsigned shift = width - PRECISION - 1;

	return (shift << PRECISION) + (uint32_t)(duration >> shift);
}

static picos middle_of(uint32_t bucket)
{
	if (bucket < 2 << PRECISION)
		return bucket;

	unsigned shift = (bucket >> PRECISION) - 1;

	return (picos)((2 * (uint64_t)(bucket - (shift << PRECISION)) + 1) << (shift - 1));
}

static void add_squares(struct distribution *distribution, wide_natural squares)
{
	distribution->squares += squares;
	distribution->square_carries += distribution->squares < squares;
}

static void widen(struct distribution *distribution, picos min, picos max)
{
	if (!distribution->measured || min < distribution->min)
		distribution->min = min;
	if (max > distribution->max)
		distribution->max = max;
}

void distribution_count(struct distribution *distribution, picos each, uint64_t count)
{
	widen(distribution, each, each);
	distribution->count += count;
	distribution->measured += count;
	distribution->total += (picos)((uint64_t)each * count);
	add_squares(distribution, (wide_natural)((uint64_t)each * count) * (uint64_t)each);
}

static inline bool add_to_bucket(struct histograms *histograms, uint32_t row, picos each,
				 uint64_t count)
{
	uint64_t *bucket = map_insert(&histograms->counts, histogram_key(row, bucket_of(each)));

	if (bucket)
		*bucket += count;
	return bucket;
}

void histograms_prefetch(const struct histograms *histograms, uint32_t row, picos cost)
{
	map_prefetch(&histograms->counts, histogram_key(row, bucket_of(cost)));
}

/* Gives a uniform distribution the entry that it has done without. */
static bool spell_out(struct histograms *histograms, uint32_t row,
		      const struct distribution *distribution)
{
	return !distribution_is_uniform(distribution) || !distribution->measured ||
	       add_to_bucket(histograms, row, distribution->min, distribution->measured);
}

static inline bool add_equal(struct distribution *distribution, struct histograms *histograms,
			     uint32_t row, picos each, uint64_t count)
{
	bool stays_uniform = distribution_is_uniform(distribution) &&
			     (!distribution->measured || each == distribution->min);

	if (!stays_uniform && (!spell_out(histograms, row, distribution) ||
			       !add_to_bucket(histograms, row, each, count)))
		return false;
	distribution_count(distribution, each, count);
	return true;
}

bool histograms_prepare_merge(struct histograms *histograms, uint32_t row,
			      const struct distribution *into, const struct distribution *from)
{
	if (!into->measured || !from->measured ||
	    (distribution_is_uniform(into) && distribution_is_uniform(from) &&
	     into->min == from->min))
		return true;
	return spell_out(histograms, row, into) && spell_out(histograms, row, from);
}

bool distribution_add(struct distribution *distribution, struct histograms *histograms,
		      uint32_t row, picos cost, uint64_t count)
{
	if (count == 1)
		return add_equal(distribution, histograms, row, cost, 1);

	/* An aggregate tells only its sum, which is shared out as evenly as can be. */
	picos each = (picos)((uint64_t)cost / count);
	uint64_t longer = (uint64_t)cost % count;

	return add_equal(distribution, histograms, row, each, count - longer) &&
	       (!longer || add_equal(distribution, histograms, row, each + 1, longer));
}

void distribution_merge(struct distribution *into, const struct distribution *from)
{
	if (from->measured)
		widen(into, from->min, from->max);
	into->count += from->count;
	into->measured += from->measured;
	into->total += from->total;
	into->square_carries += from->square_carries;
	add_squares(into, from->squares);
}

picos distribution_mean(const struct distribution *distribution)
{
	return distribution->measured ? (picos)(distribution->total / distribution->measured) : 0;
}

/* Rounded down. Loading the maths library for this would slow every start. */
static picos square_root(wide_natural square)
{
	uint64_t root = 0;

	for (uint64_t bit = 1ULL << 62; bit; bit >>= 1)
		if ((wide_natural)(root | bit) * (root | bit) <= square)
			root |= bit;
	return (picos)root;
}

static long double rounded_squares(const struct distribution *distribution)
{
	return 0x1p128L * distribution->square_carries + (long double)distribution->squares;
}

bool distribution_is_possible(const struct distribution *distribution)
{
	const long double slack = 1 + 1e-12L;
	long double total = (long double)distribution->total;
	long double squares = rounded_squares(distribution);

	return distribution->total >= (wide_picos)distribution->min * distribution->measured &&
	       distribution->total <= (wide_picos)distribution->max * distribution->measured &&
	       total * total <= squares * distribution->measured * slack &&
	       squares <= total * distribution->max * slack;
}

picos distribution_stddev(const struct distribution *distribution)
{
	uint64_t count = distribution->measured;

	if (count < 2)
		return 0;

	wide_natural total = (wide_natural)distribution->total;
	wide_natural mean = total / count;
	wide_natural left = total % count;
	wide_natural level;
	long double spread;

	/* Large sums cancel here, so it is done in integers unless they overflow. */
	if (distribution->square_carries || __builtin_mul_overflow(mean, total + left, &level))
		spread = rounded_squares(distribution) -
			 (long double)mean * (long double)(total + left);
	else
		spread = distribution->squares > level
				 ? (long double)(distribution->squares - level)
				 : 0;
	spread -= (long double)left * (long double)left / count;
	return square_root(spread > 0 ? (wide_natural)(spread / (count - 1)) : 0);
}

bool histograms_merge(struct histograms *into, const struct histograms *from, const uint32_t *rows)
{
	struct map_entry entry;

	for (size_t cursor = 0; map_next(&from->counts, &cursor, &entry);) {

		uint64_t *bucket = map_insert(
			&into->counts, histogram_key(rows[entry.key >> 32], (uint32_t)entry.key));

		if (!bucket)
			return false;
		*bucket += entry.value;
	}
	return true;
}

static int compare_keys(const void *a, const void *b)
{
	return ORDER(((const struct map_entry *)a)->key, ((const struct map_entry *)b)->key);
}

bool buckets_list(struct buckets *buckets, const struct histograms *histograms)
{
	struct map_entry entry;

	*buckets = (struct buckets){ 0 };
	for (size_t cursor = 0; map_next(&histograms->counts, &cursor, &entry);)
		if (!array_push(&buckets->list, entry))
			return false;
	if (buckets->list.count)
		qsort(buckets->list.items, buckets->list.count, sizeof(entry), compare_keys);
	return true;
}

picos buckets_quantile(struct buckets *buckets, uint32_t row,
		       const struct distribution *distribution, unsigned percent)
{
	const struct map_entry *list = buckets->list.items;
	uint64_t rank = (uint64_t)(((wide_natural)distribution->measured * percent + 99) / 100);

	if (rank <= 1 || distribution_is_uniform(distribution))
		return distribution->min;
	while (buckets->next < buckets->list.count && list[buckets->next].key >> 32 < row)
		buckets->next++;
	for (size_t at = buckets->next; rank < distribution->measured && at < buckets->list.count;
	     at++) {
		if (list[at].value < rank) {
			rank -= list[at].value;
			continue;
		}

		picos middle = middle_of((uint32_t)list[at].key);

		return middle < distribution->min   ? distribution->min
		       : middle > distribution->max ? distribution->max
						    : middle;
	}
	return distribution->max;
}
