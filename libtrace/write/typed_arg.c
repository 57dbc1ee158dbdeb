#include "write/typed_arg.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

/* An integer too long for 64 bits would lose digits as a real, so it is not read as one. */
static bool parse_real(struct text json, double *real)
{
	char digits[64] = "";
	char *end;

	if (!json.size || json.size >= sizeof(digits) || !strchr("-0123456789", json.data[0]))
		return false;
	memcpy(digits, json.data, json.size);

	locale_t plain = strpbrk(digits, ".eE") ? newlocale(LC_ALL_MASK, "C", (locale_t)0) : NULL;

	if (!plain)
		return false;
	*real = strtod_l(digits, &end, plain);
	freelocale(plain);
	return !*end && isfinite(*real);
}

struct arg typed_arg(const struct arg *arg)
{
	struct arg typed = { .key = arg->key };

	if (arg->type != ARG_JSON)
		return *arg;
	if (text_to_i64(arg->text, &typed.integer))
		typed.type = ARG_INT;
	else if (text_to_u64(arg->text, &typed.natural))
		typed.type = ARG_UINT;
	else if (parse_real(arg->text, &typed.real))
		typed.type = ARG_DOUBLE;
	else
		return *arg;
	return typed;
}
