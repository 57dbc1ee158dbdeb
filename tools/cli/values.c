/* Reading the value of one option. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/state.h"

static _Noreturn void refuse(struct cli *cli, const struct cli_option *option, const char *value,
			     const char *wanted)
{
	cli_exit(cli, CLI_EXIT_USAGE, "--%s '%s': give %s", option->name, value, wanted);
}

static uint64_t read_whole(struct cli *cli, const struct cli_option *option, const char *value,
			   uint64_t most)
{
	char *end;

	errno = 0;

	uint64_t number = strtoull(value, &end, 10);

	if (!isdigit((unsigned char)*value) || *end)
		refuse(cli, option, value, "a whole number");
	if (errno || number > most)
		refuse(cli, option, value, "a smaller number");
	return number;
}

/* Returns what follows the number, or NULL if there is none that is finite and unsigned. */
static const char *read_decimal(const char *value, double *number)
{
	char *end;

	*number = strtod(value, &end);
	return (isdigit((unsigned char)*value) || *value == '.') && isfinite(*number) ? end : NULL;
}

static double read_real(struct cli *cli, const struct cli_option *option, const char *value)
{
	double number;
	const char *rest = read_decimal(value, &number);

	if (!rest || (*rest && strcmp(rest, "%") != 0))
		refuse(cli, option, value, "a number that is not negative");
	return number;
}

static uint64_t read_bytes(struct cli *cli, const struct cli_option *option, const char *value)
{
	static const char prefixes[] = "KMGT";
	double number;
	const char *unit = read_decimal(value, &number);
	const char *prefix = unit && *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;

	if (prefix) {
		bool is_binary = *++unit == 'i';

		number *= pow(is_binary ? 1024 : 1000, (double)(prefix - prefixes + 1));
		unit += is_binary;
	}
	if (!unit || (*unit && strcasecmp(unit, "B") != 0) || number < 1 || number > 1e18)
		refuse(cli, option, value, "a size, such as 200M or 1.5GiB");
	return (uint64_t)llround(number);
}

static const char *read_choice(struct cli *cli, const struct cli_option *option, const char *value)
{
	for (const char *word = option->value; *word; word += *word == '|') {
		size_t size = strcspn(word, "|");

		if (size == strlen(value) && !strncmp(word, value, size))
			return value;
		word += size;
	}
	refuse(cli, option, value, cli_join(cli, "one of", " ", option->value));
}

/* In groups, so that neither a flag such as (?i) nor the numbering for \1 reaches the other. */
static const char *either(struct cli *cli, const char *first, const char *second)
{
	if (!first)
		return second;
	return cli_join(cli, "(?|(?:", cli_join(cli, first, ")|(?:", second), "))");
}

static void append(struct cli *cli, struct cli_list *list, const char *value)
{
	if (!list->count)
		list->items = cli_allocate(cli, cli->state->argument_count * sizeof(*list->items));
	list->items[list->count++] = value;
}

/* Whether a value, had it come alone, would have left something else in the target. */
static bool differs(struct cli *cli, const struct cli_option *option, const char *value)
{
	if (option->text || option->choice)
		return strcmp(value, option->text ? *option->text : *option->choice) != 0;
	if (option->number || option->count)
		return read_whole(cli, option, value, SIZE_MAX) !=
		       (option->number ? *option->number : *option->count);
	if (option->bytes)
		return read_bytes(cli, option, value) != *option->bytes;
	return option->real && read_real(cli, option, value) != *option->real;
}

void cli_set_option(struct cli *cli, size_t index, const char *value)
{
	const struct cli_option *option = &cli->state->options[index];
	const char *earlier = cli->state->given[index];
	bool repeated = earlier;

	if (repeated && !option->last_wins && differs(cli, option, value))
		cli_exit(cli, CLI_EXIT_USAGE, "--%s takes one value, and got both '%s' and '%s'",
			 option->name, earlier, value);
	cli->state->given[index] = value;
	if (option->flag)
		*option->flag = true;
	else if (option->text)
		*option->text = value;
	else if (option->choice)
		*option->choice = read_choice(cli, option, value);
	else if (option->commas && !*value)
		refuse(cli, option, value, "a list between commas");
	else if (option->commas)
		*option->commas = cli_join(cli, repeated ? *option->commas : NULL, ",", value);
	else if (option->pattern)
		*option->pattern = either(cli, repeated ? *option->pattern : NULL, value);
	else if (option->list)
		append(cli, option->list, value);
	else if (option->number)
		*option->number = (unsigned)read_whole(cli, option, value, INT_MAX);
	else if (option->count)
		*option->count = read_whole(cli, option, value, SIZE_MAX);
	else if (option->bytes)
		*option->bytes = read_bytes(cli, option, value);
	else if (option->real)
		*option->real = read_real(cli, option, value);
}
