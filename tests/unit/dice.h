/* Seeded random choices, the same on every machine. */
#ifndef TESTS_UNIT_DICE_H
#define TESTS_UNIT_DICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/array.h"

#define PICK(dice, array) ((array)[dice_below(dice, COUNT_OF(array))])

struct dice {
	uint64_t state;
};

/* SplitMix64. */
static inline uint64_t dice_roll(struct dice *dice)
{
	uint64_t bits = dice->state += 0x9E3779B97F4A7C15;

	bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
	bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
	return bits ^ bits >> 31;
}

static inline uint64_t dice_below(struct dice *dice, uint64_t limit)
{
	return dice_roll(dice) % limit;
}

static inline bool dice_one_in(struct dice *dice, uint64_t odds)
{
	return dice_below(dice, odds) == 0;
}

/* A number of at most `bits` bits, with every length equally likely. */
static inline uint64_t dice_bits(struct dice *dice, unsigned bits)
{
	uint64_t value = dice_roll(dice);

	return value >> (63 - dice_below(dice, bits));
}

/* The numbers from 0 to count - 1, in random order. */
static inline void dice_shuffle(struct dice *dice, size_t *order, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t other = dice_below(dice, i + 1);

		order[i] = other == i ? i : order[other];
		order[other] = i;
	}
}

#endif
