/* A saved state's sums are taken only if some durations have them. */
#include "result/distribution.h"

#include "check.h"
#include "dice.h"

static void check_real_durations(struct dice *dice)
{
	struct distribution times = { 0 };
	picos first = (picos)dice_bits(dice, 62);
	bool is_uniform = dice_one_in(dice, 2);

	for (uint64_t left = dice_below(dice, 100); left; left--)
		distribution_count(&times, is_uniform ? first : (picos)dice_bits(dice, 62), 1);
	CHECK(distribution_is_possible(&times));
	CHECK(distribution_stddev(&times) <= times.max);
}

static void check_false_squares(void)
{
	struct distribution times = { 0 };

	distribution_count(&times, 1000, 1);
	distribution_count(&times, 3000, 1);
	CHECK_INT(distribution_stddev(&times), 1414);
	times.square_carries = 1;
	CHECK(!distribution_is_possible(&times));
	times.square_carries = 0;
	times.squares = 7999999;
	CHECK(!distribution_is_possible(&times));
	times.squares = 12000001;
	CHECK(!distribution_is_possible(&times));
}

static void check_squares_false_within_rounding(void)
{
	struct distribution times = { 0 };

	distribution_count(&times, DURATION_MAX / 2, 2);
	times.squares--;
	CHECK_INT(distribution_stddev(&times), 0);
}

int main(void)
{
	struct dice dice = { 1 };

	for (int i = 0; i < 20000; i++)
		check_real_durations(&dice);
	check_false_squares();
	check_squares_false_within_rounding();
	return 0;
}
