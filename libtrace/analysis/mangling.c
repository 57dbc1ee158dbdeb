#include "analysis/mangling.h"

#include "base/array.h"

/*
 * A goal is a letter, and the first of its rules that fits replaces it with others. In a rule's
 * beginnings, '#' is any digit, '?' any small letter, '*' any letter, and what follows '^' stays
 * unread.
 *
 *	t type     a argument   e expression   n name     q unqualified name
 *	T A X P    types, arguments, expressions, or the parts of a name, up to an 'E'
 *	o template arguments, if any    b ABI tags, if any    d discriminator, if any
 *	s identifier    u all up to a '_'    v all up to an 'E'
 */
static const struct rule {
	char goal;
	const char *beginnings; /* between spaces; "^" always fits */
	const char *goals;
} rules[] = {
	{ 't', "r V K P R O C G Dp Do Dx", "t" },
	{ 't', "^N ^S ^# ^Z ^Ut ^Ul", "n" },
	{ 't', "u", "so" },
	{ 't', "?", "" },
	{ 't', "U", "sot" },
	{ 't', "FY F", "T" },
	{ 't', "A^_ A^# Dv^#", "ut" },
	{ 't', "A Dv_ Dv", "eut" },
	{ 't', "M", "tt" },
	{ 't', "Ts Tu Te Dk", "n" },
	{ 't', "Ty", "" },
	{ 't', "Tn Tp", "t" },
	{ 't', "T", "uo" },
	{ 't', "Dt DT", "ev" },
	{ 't', "DF16b DF32x DF64x", "" },
	{ 't', "DF DB DU", "u" },
	{ 't', "DO", "evt" },
	{ 't', "Dw", "Tt" },
	{ 't', "D?", "" },
	{ 'A', "E", "" },
	{ 'A', "^", "aA" },
	{ 'a', "^L", "e" },
	{ 'a', "X", "ev" },
	{ 'a', "J I", "A" },
	{ 'a', "Tn", "ta" },
	{ 'a', "Tk", "na" },
	{ 'a', "Ty Tp", "a" },
	{ 'a', "Q", "e" },
	{ 'a', "^", "t" },
	{ 'P', "E", "" },
	{ 'P', "^#", "sbP" },
	{ 'P', "I", "AP" },
	{ 'P', "S? V K R O M H", "P" },
	{ 'P', "S T", "uP" },
	{ 'P', "Dt DT", "evP" },
	{ 'P', "^", "qP" },
	{ 'o', "I", "A" },
	{ 'o', "^", "" },
	{ 'b', "B", "sb" },
	{ 'b', "^", "" },
	{ 'n', "N", "P" },
	{ 'n', "St", "qo" },
	{ 'n', "S?", "bo" },
	{ 'n', "S", "uo" },
	{ 'n', "Z", "nTl" },
	{ 'n', "^", "qo" },
	{ 'q', "^#", "sb" },
	{ 'q', "L", "sdb" },
	{ 'q', "CI# cv", "tb" },
	{ 'q', "Ut", "ub" },
	{ 'q', "Ul", "Tub" },
	{ 'q', "li", "s" },
	{ 'q', "C# D# ?*", "b" },
	{ 'T', "E RE OE", "" },
	{ 'T', "^", "tT" },
	/* What lies in a function. */
	{ 'l', "s^_ s^E", "d" },
	{ 'l', "d^_ d^#", "un" },
	{ 'l', "^", "nd" },
	{ 'd', "__^#", "u" },
	{ 'd', "_# ^", "" },
	{ 'e', "L_Z LZ", "nT" },
	{ 'e', "L", "tv" },
	{ 'e', "fpT tr", "" },
	{ 'e', "T fp fL#", "u" },
	{ 'e', "sr^#", "soR" },
	{ 'e', "sr", "te" },
	{ 'e', "^#", "so" },
	{ 'e', "on", "qo" },
	{ 'e', "pp_ mm_ pp mm ps ng ad de co nt dl da aw sp sZ sz az nx te tw gs", "e" },
	{ 'e', "st at ti dn", "t" },
	{ 'e', "sc dc cc rc", "te" },
	{ 'e', "sP", "A" },
	{ 'e', "cl il", "X" },
	{ 'e', "tl", "tX" },
	{ 'e', "cv", "tc" },
	{ 'e', "nw na", "ytz" },
	{ 'e', "u^#", "sA" },
	{ 'e', "fl fr", "qe" },
	{ 'e', "fL fR", "qee" },
	{ 'e', "qu dX", "eee" },
	{ 'e', "?*", "ee" },
	{ 'X', "E", "" },
	{ 'X', "^", "eX" },
	/* The further scopes of a dependent name. GCC writes no 'E' before the last. */
	{ 'R', "E^# E^on E^dn", "e" },
	{ 'R', "^#", "soR" },
	{ 'R', "^", "" },
	/* What a conversion converts. */
	{ 'c', "_", "X" },
	{ 'c', "^", "e" },
	/* The placement and the initializer of `new`. */
	{ 'y', "_", "" },
	{ 'y', "^", "ey" },
	{ 'z', "E", "" },
	{ 'z', "pi il", "X" },
};

static bool is_like(char pattern, char letter)
{
	switch (pattern) {
	case '#':
		return letter >= '0' && letter <= '9';
	case '?':
		return letter >= 'a' && letter <= 'z';
	case '*':
		return (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z';
	default:
		return pattern == letter;
	}
}

static bool take_like(struct text *rest, struct text pattern)
{
	size_t seen = 0;
	size_t taken = SIZE_MAX;

	for (size_t i = 0; i < pattern.size; i++)
		if (pattern.data[i] == '^')
			taken = seen;
		else if (seen == rest->size || !is_like(pattern.data[i], rest->data[seen++]))
			return false;
	*rest = text_from(*rest, taken < seen ? taken : seen);
	return true;
}

bool mangled_take(struct mangled *symbol, const char *letters)
{
	struct text pattern;

	for (struct text patterns = text_of(letters); text_split(&patterns, ' ', &pattern);)
		if (take_like(&symbol->rest, pattern))
			return true;
	return false;
}

bool mangled_take_identifier(struct mangled *symbol, struct text *identifier)
{
	uint64_t size;

	if (!text_leading_u64(symbol->rest, &size))
		return false;
	while (mangled_take(symbol, "#"))
		continue;
	*identifier = (struct text){ symbol->rest.data, (size_t)size };

	bool is_whole = size && size <= symbol->rest.size;

	symbol->rest = text_from(symbol->rest, identifier->size);
	return is_whole;
}

static bool reach(struct mangled *symbol, char goal)
{
	if (goal == 's')
		return mangled_take_identifier(symbol, &(struct text){ 0 });
	if (goal == 'u' || goal == 'v') {
		const char *last = text_find(symbol->rest, goal == 'u' ? "_" : "E");

		if (last)
			symbol->rest = text_between(last + 1, text_end(symbol->rest));
		return last;
	}
	for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
		if (rule->goal != goal || !mangled_take(symbol, rule->beginnings))
			continue;
		for (size_t i = strlen(rule->goals); i--;)
			buffer_add_byte(&symbol->goals, rule->goals[i]);
		return true;
	}
	return false;
}

/* The goals wait on a stack of their own, since a symbol may nest to any depth. */
static bool skip(struct mangled *symbol, char goal)
{
	struct buffer *goals = &symbol->goals;

	for (goals->size = 0; reach(symbol, goal) && !goals->failed;
	     goal = goals->data[--goals->size])
		if (!goals->size)
			return true;
	return false;
}

bool mangled_skip_arguments(struct mangled *symbol)
{
	return skip(symbol, 'A');
}

bool mangled_skip_types(struct mangled *symbol)
{
	return skip(symbol, 'T');
}
