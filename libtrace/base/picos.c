#include "base/picos.h"

#include "base/array.h"
#include "base/platform.h"

static const int64_t powers_of_ten[] = { 1, 10, 100, 1000, 10000, 100000, 1000000 };

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/* All at once: neighbours are joined into twos, fours and then one number. */
static bool parse_eight_digits(const char *at, uint64_t *number)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	word = little_endian(word) ^ 0x3030303030303030;
	if ((word | (word + 0x0606060606060606)) & 0xF0F0F0F0F0F0F0F0)
		return false;
	word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
	word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
	*number = (word * 10000 + (word >> 32)) & 0xFFFFFFFF;
	return true;
}

static const char *skip_digits(const char *at, const char *end)
{
	while (at < end && is_digit(*at))
		at++;
	return at;
}

static const char *parse_exponent(const char *at, const char *end, int64_t *exponent)
{
	if (at == end || (*at != 'e' && *at != 'E'))
		return at;

	const char *digits = at + 1;
	bool negative = digits < end && *digits == '-';

	digits += digits < end && (*digits == '-' || *digits == '+');

	const char *after = skip_digits(digits, end);

	if (after == digits)
		return at;
	for (; digits < after && *exponent < INT32_MAX; digits++)
		*exponent = *exponent * 10 + (*digits - '0');
	if (negative)
		*exponent = -*exponent;
	return after;
}

/* The value of digits (a point among them is ignored) of which `whole` lie left of the unit. */
static wide_picos round_digits(struct text digits, int64_t whole)
{
	wide_picos value = 0;
	int first_dropped = 0;
	bool more_dropped = false;

	for (size_t i = 0; i < digits.size && value < INSTANT_MAX; i++) {
		int digit = digits.data[i] - '0';

		if (digits.data[i] == '.')
			continue;
		if (whole > 0)
			value = value * 10 + digit;
		else if (whole == 0)
			first_dropped = digit;
		else
			more_dropped |= digit != 0;
		whole--;
	}
	for (; whole > 0 && value && value < INSTANT_MAX; whole--)
		value *= 10;
	value += first_dropped > 5 || (first_dropped == 5 && (more_dropped || (value & 1)));
	return value < INSTANT_MAX ? value : INSTANT_MAX;
}

static const char *parse_any(struct text text, int scale, wide_picos *value)
{
	const char *end = text_end(text);
	bool negative = text_starts(text, "-");
	const char *first = text.data + negative;
	const char *point = skip_digits(first, end);
	bool has_point = point < end && *point == '.';
	const char *last = has_point ? skip_digits(point + 1, end) : point;
	int64_t exponent = 0;

	if (last - first == has_point)
		return NULL;

	const char *after = parse_exponent(last, end, &exponent);

	*value = round_digits(text_between(first, last), (point - first) + exponent + scale);
	if (negative)
		*value = -*value;
	return after;
}

const char *picos_parse(struct text text, int scale, wide_picos *value)
{
	const char *at = text.data;
	const char *end = text_end(text);
	uint64_t digits = 0;
	int decimals = 0;

	if (!text.size)
		return NULL;
	/* Nearly every time in a trace is up to 19 plain digits that need no rounding. */
	if (text.size >= 8 && parse_eight_digits(at, &digits))
		at += 8;
	for (; at < end && is_digit(*at); at++)
		digits = digits * 10 + (uint64_t)(*at - '0');
	if (at > text.data && at < end && *at == '.')
		for (at++; at < end && is_digit(*at) && decimals <= scale; at++, decimals++)
			digits = digits * 10 + (uint64_t)(*at - '0');
	if (at < end || text.size > 19U + (decimals > 0) || decimals > scale ||
	    scale - decimals >= (int)COUNT_OF(powers_of_ten))
		return parse_any(text, scale, value);
	*value = (wide_picos)digits * powers_of_ten[scale - decimals];
	return at;
}

bool picos_parse_with_unit(struct text text, wide_picos *value)
{
	static const struct {
		const char *name;
		int scale;
		int factor;
	} units[] = { { "ps", 0, 1 }, { "ns", 3, 1 }, { "us", 6, 1 },    { "µs", 6, 1 },
		      { "ms", 9, 1 }, { "s", 12, 1 }, { "min", 12, 60 }, { "h", 12, 3600 } };
	const char *after = picos_parse(text, 0, value);

	if (!after)
		return false;

	struct text unit = text_between(after, text_end(text));

	for (size_t i = 0; i < COUNT_OF(units); i++) {
		if (text_is(unit, units[i].name)) {
			picos_parse(text, units[i].scale, value);
			*value *= units[i].factor;
			return true;
		}
	}
	return text_is(text, "0");
}

wide_picos picos_round_ns(wide_picos time)
{
	time += PICOS_PER_NS / 2;
	if (time >= 0 && time <= INT64_MAX)
		return (int64_t)time / PICOS_PER_NS;
	return time / PICOS_PER_NS - (time % PICOS_PER_NS < 0);
}

void picos_write_us(struct buffer *buffer, wide_picos time)
{
	const uint64_t limb = 1000000000000000000;
	uint32_t fraction;

	if (time < 0) {
		buffer_add_byte(buffer, '-');
		time = -time;
	}
	if (time <= UINT64_MAX) {
		buffer_add_u64(buffer, (uint64_t)time / PICOS_PER_US);
		fraction = (uint32_t)((uint64_t)time % PICOS_PER_US);
	} else {
		wide_picos whole = time / PICOS_PER_US;

		if (whole <= UINT64_MAX)
			buffer_add_u64(buffer, (uint64_t)whole);
		else
			buffer_printf(buffer, "%llu%018llu", (unsigned long long)(whole / limb),
				      (unsigned long long)(whole % limb));
		fraction = (uint32_t)(time - whole * PICOS_PER_US);
	}
	if (!fraction)
		return;

	/* The second of the two leading zeros gives its place to the point. */
	uint64_t digits = eight_digits(fraction) >> 8;

	buffer_add_word(buffer, (digits | EACH_BYTE('0')) - ('0' - '.'),
			8 - (size_t)__builtin_clzll(digits) / 8);
}
