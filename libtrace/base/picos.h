/* Time, in whole picoseconds. No time passes through a double. */
#ifndef BASE_PICOS_H
#define BASE_PICOS_H

#include "base/buffer.h"

/* The length of one event. Readers keep it from 0 to DURATION_MAX. */
typedef int64_t picos;

/*
 * A point on a file's clock, or a sum of lengths. Unix time in picoseconds needs 71 bits, and with
 * 128 no origin has to be guessed from an event that may be wrong. Aligned to 8, to pack well.
 */
__extension__ typedef __int128 wide_picos __attribute__((aligned(8)));

#define PICOS_PER_NS ((picos)1000)
#define PICOS_PER_US ((picos)1000000)
#define PICOS_PER_SECOND ((picos)1000000000000)
#define DURATION_MAX ((picos)1 << 62) /* 53 days */
/* Readers keep every start within this of zero, which leaves room to add and subtract. */
#define INSTANT_MAX ((wide_picos)1 << 90)
#define LONG_AGO (-2 * INSTANT_MAX)
#define NEVER (2 * INSTANT_MAX)

static inline wide_picos earlier(wide_picos a, wide_picos b)
{
	return a < b ? a : b;
}

static inline wide_picos later(wide_picos a, wide_picos b)
{
	return a > b ? a : b;
}

/*
 * Reads a decimal number, with optional sign, fraction and exponent, in units of 10^`scale` ps
 * (6 for microseconds), rounding half to even. Returns the first byte that it did not use, or NULL
 * if there is no number. A value beyond INSTANT_MAX comes back as that, with its sign.
 */
const char *picos_parse(struct text text, int scale, wide_picos *value);

/* A time that a user typed, such as "10us" or "1.5s". */
bool picos_parse_with_unit(struct text text, wide_picos *value);

/* To the nearest nanosecond, halves upward. */
wide_picos picos_round_ns(wide_picos time);

/* Microseconds, exactly and without trailing zeros: "12.5". */
void picos_write_us(struct buffer *buffer, wide_picos time);

#endif
