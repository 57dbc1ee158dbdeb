/* Summaries of many durations. They are integers throughout, so merging is exact and associative.
 */
#ifndef RESULT_DISTRIBUTION_H
#define RESULT_DISTRIBUTION_H

#include "base/array.h"
#include "base/map.h"
#include "base/picos.h"

__extension__ typedef unsigned __int128 wide_natural __attribute__((aligned(8)));

/* All zeros is empty. */
struct distribution {
	uint64_t count;
	uint64_t measured; /* those with a duration; all that follows is about them */
	wide_picos total;
	picos min;
	picos max;
	wide_natural squares; /* their sum, modulo 2^128 */
	uint64_t square_carries;
};

/*
 * The histograms of many numbered distributions, in one sparse table. One whose durations are all
 * the same has no entries, which spares a table of many rare names most of its memory. All zeros is
 * empty.
 */
struct histograms {
	struct map counts; /* by histogram_key() */
};

static inline uint64_t histogram_key(uint32_t row, uint32_t bucket)
{
	return (uint64_t)row << 32 | bucket;
}

/* The bucket of DURATION_MAX. Saved states hold buckets, so their bounds can never change. */
#define BUCKET_MAX (55 << 8)

/* Adds `count` events that took `each`, and at most DURATION_MAX together, to no histogram. */
void distribution_count(struct distribution *distribution, picos each, uint64_t count);
/* Adds `count` events that took `cost` together. False if memory is short. */
bool distribution_add(struct distribution *distribution, struct histograms *histograms,
		      uint32_t row, picos cost, uint64_t count);
/* Of the summaries alone. */
void distribution_merge(struct distribution *into, const struct distribution *from);
/* Before that, if `into` has a histogram. The caller then adds any entries that `from` has. */
bool histograms_prepare_merge(struct histograms *histograms, uint32_t row,
			      const struct distribution *into, const struct distribution *from);

static inline bool distribution_is_uniform(const struct distribution *distribution)
{
	return distribution->min == distribution->max;
}

/* Whether any durations have these sums and bounds. Ask it of what comes from a file. */
bool distribution_is_possible(const struct distribution *distribution);
picos distribution_mean(const struct distribution *distribution);
/* Of a sample: it divides by one less than the count. */
picos distribution_stddev(const struct distribution *distribution);

/* Adds row r of `from` to row `rows[r]` of `into`. False if memory is short. */
bool histograms_merge(struct histograms *into, const struct histograms *from, const uint32_t *rows);

/* Histograms in order of row and then of duration. */
struct buckets {
	ARRAY(struct map_entry) list;
	size_t next;
};

bool buckets_list(struct buckets *buckets, const struct histograms *histograms);

/* By nearest rank, within 0.2%. Ask for rows in ascending order. */
picos buckets_quantile(struct buckets *buckets, uint32_t row,
		       const struct distribution *distribution, unsigned percent);

/* Asks for the memory that distribution_add() will need. */
void histograms_prefetch(const struct histograms *histograms, uint32_t row, picos cost);

#endif
