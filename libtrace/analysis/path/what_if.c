#include "analysis/path/what_if.h"

#include <inttypes.h>

#include "base/platform.h"

#define FACTOR_DECIMALS 6
#define FACTOR_MAX (1000 * UNCHANGED)

static const struct {
	const char *word;
	bool has_operand; /* after a colon */
	bool has_factor;  /* after an equals sign */
} forms[WHAT_IF_KINDS] = {
	[IF_HOST] = { "host", false, true },       [IF_OVERHEAD] = { "overhead", false, true },
	[IF_COMPUTE] = { "compute", false, true }, [IF_COMM] = { "comm", false, true },
	[IF_COPY] = { "copy", false, true },       [IF_INPUT] = { "input", false, true },
	[IF_NAME] = { "name", true, true },        [IF_ROOF] = { "roof", true, false },
	[IF_SYNC] = { "sync", true, false },       [IF_RANK] = { "rank", true, false },
};

static bool take_factor(struct text *rest, int64_t *factor)
{
	const char *sign = find_last_byte(rest->data, '=', rest->size);
	wide_picos value = 0;

	if (!sign ||
	    picos_parse(text_between(sign + 1, text_end(*rest)), FACTOR_DECIMALS, &value) !=
		    text_end(*rest) ||
	    value < 0 || value > FACTOR_MAX)
		return false;
	*factor = (int64_t)value;
	*rest = text_between(rest->data, sign);
	return true;
}

static int take_operand(struct what_if *change, struct text operand, struct error *error)
{
	struct buffer source = { 0 };

	if (change->kind == IF_RANK)
		return text_to_i64(operand, &change->rank)
			       ? 0
			       : fail_usage(error,
					    "--what-if: give a rank by its number, as in rank:3");
	buffer_add_text(&source, operand);

	const char *string = buffer_string(&source);
	int status = source.failed ? fail_memory(error)
				   : pattern_compile(&change->pattern, string, "--what-if", error);

	buffer_release(&source);
	return status;
}

int what_if_parse(struct what_if *change, const char *spelt, struct error *error)
{
	size_t length = strcspn(spelt, ":=");
	struct text rest = text_of(spelt + length);

	*change = (struct what_if){ 0 };
	while (change->kind < WHAT_IF_KINDS &&
	       !text_is((struct text){ spelt, length }, forms[change->kind].word))
		change->kind++;
	if (change->kind == WHAT_IF_KINDS ||
	    (forms[change->kind].has_factor && !take_factor(&rest, &change->factor)) ||
	    (forms[change->kind].has_operand ? !text_starts(rest, ":") : rest.size))
		return fail_usage(
			error,
			"--what-if '%s': give host, overhead, input, compute, comm, copy or name:RE with =FACTOR, from 0 to 1000; or roof:RE, sync:RE or rank:N",
			spelt);
	return rest.size ? take_operand(change, text_from(rest, 1), error) : 0;
}

void what_if_spell(struct buffer *out, const struct what_if *change, struct text name)
{
	buffer_add_string(out, forms[change->kind].word);
	if (change->kind == IF_RANK) {
		buffer_printf(out, ":%" PRId64, change->rank);
	} else if (forms[change->kind].has_operand) {
		buffer_add_string(out, ":^");
		for (size_t i = 0; i < name.size; i++) {
			unsigned char byte = (unsigned char)name.data[i];

			if (byte < ' ' || byte == 0x7F)
				buffer_printf(out, "\\x%02x", byte);
			else
				buffer_printf(out, "%s%c",
					      strchr("\\^$.|?*+()[]{}", byte) ? "\\" : "", byte);
		}
		buffer_add_byte(out, '$');
	}
	if (forms[change->kind].has_factor)
		buffer_add_string(out, change->factor ? "=0.5" : "=0");
}
