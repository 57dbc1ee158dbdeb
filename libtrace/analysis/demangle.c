/*
 * A symbol refers back to its own parts, so its full text can be exponentially long, and a general
 * demangler would spell it all. Only the name is spelt here, and the types in it are passed over.
 */
#include "analysis/demangle.h"

#include "analysis/mangling.h"

enum {
	SYMBOL_SIZE_MAX = 128 << 10,
	NAME_PARTS_MAX = 128,
};

struct demangler {
	struct mangled symbol;
	struct buffer *out;
	struct text last_identifier; /* which is what a constructor is called */
	size_t parts;
};

/* The spellings of what two letters stand for, each after those letters and before a space. */
#define OPERATORS                                                                                  \
	"cl() ix[] aS= eq== ne!= lt< gt> le<= ge>= ss<=> nt! aa&& oo|| pl+ ps+ mi- ng- ml* de* dv/ rm% an& ad& or| eo^ co~ ls<< rs>> pL+= mI-= mL*= dV/= rM%= aN&= oR|= eO^= lS<<= rS>>= pp++ mm-- cm, pt-> pm->* nwnew nanew[] dldelete dadelete[]"
#define STANDARD_NAMES "Saallocator Sbbasic_string Ssstring Siistream Soostream Sdiostream"

/* Empty if the next two letters are not in the list. */
static struct text take_listed(struct mangled *symbol, const char *list)
{
	struct text entry;

	for (struct text rest = text_of(list);
	     symbol->rest.size >= 2 && text_split(&rest, ' ', &entry);)
		if (!memcmp(entry.data, symbol->rest.data, 2)) {
			symbol->rest = text_from(symbol->rest, 2);
			return text_from(entry, 2);
		}
	return TEXT("");
}

/* The number of a lambda or a type with no name: "_" is the first, and "0_" the second. */
static bool add_ordinal(struct demangler *demangler, const char *what)
{
	uint64_t number;

	number = text_leading_u64(demangler->symbol.rest, &number) ? number + 2 : 1;
	while (mangled_take(&demangler->symbol, "#"))
		continue;
	buffer_printf(demangler->out, "{%s#%llu}", what, (unsigned long long)number);
	return mangled_take(&demangler->symbol, "_");
}

static bool add_unqualified(struct demangler *demangler)
{
	struct mangled *symbol = &demangler->symbol;
	struct buffer *out = demangler->out;
	struct text name;

	if (mangled_take(symbol, "L^# ^#")) {
		if (!mangled_take_identifier(symbol, &name))
			return false;
		demangler->last_identifier = name;
		buffer_add_text(out, text_starts(name, "_GLOBAL__N") ? TEXT("(anonymous namespace)")
								     : name);
		return true;
	}
	if (mangled_take(symbol, "Ut"))
		return add_ordinal(demangler, "unnamed type");
	if (mangled_take(symbol, "Ul"))
		return mangled_skip_types(symbol) && add_ordinal(demangler, "lambda()");
	if (text_starts(symbol->rest, "D"))
		buffer_add_byte(out, '~');
	if (mangled_take(symbol, "C# D#")) {
		buffer_add_text(out, demangler->last_identifier);
		return demangler->last_identifier.size;
	}
	name = take_listed(symbol, OPERATORS);
	buffer_add_string(out, name.size > 2 && name.data[0] >= 'a' ? "operator " : "operator");
	buffer_add_text(out, name);
	return name.size;
}

/* Adds the tags and any lone name in the arguments, and passes over the other arguments. */
static bool add_attachments(struct demangler *demangler)
{
	struct mangled *symbol = &demangler->symbol;
	struct text name;

	while (mangled_take(symbol, "B")) {
		if (!mangled_take_identifier(symbol, &name))
			return false;
		buffer_add_string(demangler->out, "[abi:");
		buffer_add_text(demangler->out, name);
		buffer_add_byte(demangler->out, ']');
	}
	if (!mangled_take(symbol, "I"))
		return true;

	struct text arguments = symbol->rest;

	if (mangled_take_identifier(symbol, &name) && mangled_take(symbol, "E")) {
		buffer_add_byte(demangler->out, '<');
		buffer_add_text(demangler->out, name);
		buffer_add_byte(demangler->out, '>');
		return true;
	}
	symbol->rest = arguments;
	return mangled_skip_arguments(symbol);
}

static bool add_part(struct demangler *demangler)
{
	struct text standard = take_listed(&demangler->symbol, STANDARD_NAMES);

	if (standard.size || mangled_take(&demangler->symbol, "St"))
		buffer_add_string(demangler->out, "std::");
	buffer_add_text(demangler->out, standard);
	if (standard.size)
		demangler->last_identifier = standard;
	return ++demangler->parts <= NAME_PARTS_MAX &&
	       (standard.size || add_unqualified(demangler)) && add_attachments(demangler);
}

/* NOLINTNEXTLINE(misc-no-recursion): NAME_PARTS_MAX bounds it */
static bool add_name(struct demangler *demangler)
{
	struct mangled *symbol = &demangler->symbol;

	if (mangled_take(symbol, "Z")) {
		if (++demangler->parts > NAME_PARTS_MAX || !add_name(demangler) ||
		    !mangled_skip_types(symbol))
			return false;
		buffer_add_string(demangler->out, "::");

		bool is_read = add_name(demangler);

		/* What tells apart the things of one name in a function. */
		mangled_take(symbol, "_# __##_");
		return is_read;
	}
	if (!mangled_take(symbol, "N"))
		return add_part(demangler);
	while (mangled_take(symbol, "V K R O"))
		continue;
	while (add_part(demangler)) {
		if (mangled_take(symbol, "E"))
			return true;
		mangled_take(symbol, "M");
		buffer_add_string(demangler->out, "::");
	}
	return false;
}

bool demangle_name(struct buffer *out, struct text symbol)
{
	struct demangler demangler = { .symbol.rest = symbol, .out = out };
	bool is_read = symbol.size <= SYMBOL_SIZE_MAX && mangled_take(&demangler.symbol, "_Z") &&
		       add_name(&demangler);

	out->failed |= demangler.symbol.goals.failed;
	buffer_release(&demangler.symbol.goals);
	return is_read;
}
